"""The settings in force. A broken edit leaves the last good version of its file in place."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.settings.reading import parse_model, read_model

Stamp = tuple[tuple[int, int, int], ...]


class LiveSettings:
    config: Config

    def __init__(self, home: Home, redactor: Redactor) -> None:
        self.home, self.redactor = home, redactor
        self.spine = ""
        self.policies: dict[str, Policy] = {}
        self._files: dict[Path, Policy] = {}
        self._defaults: dict[str, Policy] = {}
        self._applied: dict[Path, Stamp] = {}
        self._problems: dict[Path, str] = {}
        self._listing: tuple[Stamp, list[Path]] = ((), [])
        if not home.config_file.exists():
            raise SettingsError(f"{home.config_file} does not exist. `shmobster init` makes a home.")
        self.config = Config()
        if problems := self.refresh():
            raise SettingsError("\n".join(problems))

    def policy(self, channel: str) -> Policy:
        """A channel with no file gets an empty directory of its own and nothing else."""
        if known := self.policies.get(channel) or self._defaults.get(channel):
            return known
        policy = self._defaults[channel] = Policy(id=channel, cwd=self.home.channel_state(channel) / "workspace")
        self.home.state.mkdir(mode=0o700, exist_ok=True)
        policy.cwd.mkdir(parents=True, exist_ok=True)
        return policy

    def policy_file(self, channel: str) -> Path | None:
        return next((path for path, policy in self._files.items() if policy.id == channel), None)

    def parse_policy(self, content: bytes, path: Path) -> Policy:
        """Check a policy as it would be checked if it were saved at `path`."""
        return parse_model(Policy, content, path, self.home.root, **self._policy_checks())

    def refresh(self, quiet_seconds: float = 0) -> list[str]:
        """Apply the files that changed, and return each new problem once.

        A file changed within `quiet_seconds` waits: half a policy may allow more than the whole.
        """
        before, home = dict(self._problems), self.home

        def ripe(stamp: Stamp) -> bool:
            return all(not 0 <= time.time() - changed / 1e9 < quiet_seconds for changed, _, _ in stamp)

        def apply(name: Path, paths: Iterable[Path], load: Callable[[Path], None]) -> None:
            stamp = _stamp(paths)
            if self._applied.get(name) == stamp or not ripe(stamp):
                return
            try:
                load(name)
            except SettingsError as error:
                # It is tried again at each refresh, as the fix may be elsewhere: a new directory, say.
                self._problems[name] = str(error)
            else:
                self._applied[name] = stamp
                self._problems.pop(name, None)

        apply(home.config_file, [home.config_file, *self.config.rules], self._load_config)
        apply(home.root / "spine", home.spine_files(), self._load_spine)
        # A folder's stamp is too coarse to trust while it is fresh.
        if ripe(folder := _stamp([home.channels])) and (folder != self._listing[0] or not quiet_seconds):
            self._listing = folder, home.policy_files()
            for gone in self._files.keys() - set(self._listing[1]):
                del self.policies[self._files.pop(gone).id], self._applied[gone]
        for path in self._listing[1]:
            apply(path, [path], self._load_policy)
        return [problem for path, problem in self._problems.items() if before.get(path) != problem]

    def _load_config(self, path: Path) -> None:
        self.config = read_model(Config, path, self.home.root)
        self.redactor.learn(self.config.secrets())

    def _load_spine(self, _folder: Path) -> None:
        texts = []
        for path in self.home.spine_files():
            try:
                texts.append(path.read_text("utf-8-sig").strip())
            except (OSError, UnicodeError) as error:
                raise SettingsError(f"{path}: {error}. It must be readable UTF-8 text.") from error
        self.spine = "\n\n".join(texts)

    def _load_policy(self, path: Path) -> None:
        policy = read_model(Policy, path, self.home.root, **self._policy_checks())
        if policy.id in self.policies and (holder := self.policy_file(policy.id)) != path:
            raise SettingsError(f"{path}: channel {policy.id} already has a policy in {holder}. Keep one of the two.")
        if path in self._files:
            del self.policies[self._files[path].id]
        self._files[path] = self.policies[policy.id] = policy
        self.redactor.learn(policy.secrets())

    def _policy_checks(self) -> dict[str, object]:
        return {"redact": self.redactor.redact, "own_keys": self.config.own_keys()}


def _stamp(paths: Iterable[Path]) -> Stamp:
    stamps = []
    for path in paths:
        try:
            found = path.stat()
            stamps.append((found.st_ctime_ns, found.st_size, found.st_ino))
        except OSError:
            stamps.append((0, 0, 0))
    return tuple(stamps)
