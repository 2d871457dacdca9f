"""The settings in force. A broken edit leaves the last good version of its file in place.

A policy file with no good version closes its own channel, and no other.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from shmobster.errors import SettingsError
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.fields import slack_spelling
from shmobster.settings.home import Home, channel_named
from shmobster.settings.keys import load_keys
from shmobster.settings.policy import Policy
from shmobster.settings.reading import parse_model, read_bytes, read_model, salvage

Stamp = tuple[tuple[int, int, int], ...]


class LiveSettings:
    """The config, the spine and the policies, as last read."""

    config: Config

    def __init__(self, home: Home, redactor: Redactor) -> None:
        self.home, self.redactor = home, redactor
        self.spine = ""
        self.policies: dict[str, Policy] = {}
        self._files: dict[Path, Policy] = {}
        self._with_no_file: dict[str, Policy] = {}
        self._applied: dict[Path, Stamp] = {}
        self._problems: dict[Path, str] = {}
        self._told: dict[Path, str] = {}
        self._closing: dict[Path, str] = {}  # each file that has no good version, with its channel
        self._listing: tuple[Stamp, list[Path]] = ((), [])
        if not home.config_file.exists():
            raise SettingsError(f"{home.config_file} does not exist. `shmobster init` makes a home.")
        self.config = Config()
        self._apply_changes(0)
        if fatal := [problem for path, problem in self._problems.items() if path not in self._closing]:
            raise SettingsError("\n".join(fatal))

    @property
    def problems(self) -> list[str]:
        """What is wrong with each file that cannot be used as it is."""
        return list(self._problems.values())

    def is_closed(self, channel: str) -> bool:
        """Whether the channel's policy file is broken, with no good version to go on with."""
        return channel in self._closing.values()

    def policy(self, channel: str) -> Policy:
        """A channel with no file gets an empty directory of its own, and the default limits."""
        if known := self.policies.get(channel) or self._with_no_file.get(channel):
            return known
        policy = self._with_no_file[channel] = Policy.with_no_file(
            channel, self.home.channel_state(channel) / "workspace", self.config.defaults
        )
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
        self._apply_changes(quiet_seconds)
        new = [path for path, problem in self._problems.items() if self._told.get(path) != problem]
        self._told = dict(self._problems)
        closed, kept = "Its channel is closed until this is mended.", "The last good settings stay in force."
        return [f"{self._problems[path]}\n{closed if path in self._closing else kept}" for path in new]

    def _apply_changes(self, quiet_seconds: float) -> None:
        home = self.home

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

        apply(home.config_file, [home.config_file, home.keys_file, *self.config.rules], self._load_config)
        apply(home.root / "spine", home.spine_files(), self._load_spine)
        # A folder's stamp is too coarse to trust while it is fresh.
        if ripe(folder := _stamp([home.channels])) and (folder != self._listing[0] or not quiet_seconds):
            self._listing = folder, home.policy_files()
            for gone in (self._files.keys() | self._closing.keys()) - set(self._listing[1]):
                self._forget(gone)
                self._applied.pop(gone, None)
                self._problems.pop(gone, None)
        for path in self._listing[1]:
            apply(path, [path], self._load_policy)

    def _load_config(self, path: Path) -> None:
        load_keys(self.home)
        self.config = read_model(Config, path, self.home.root, redact=self.redactor.redact)
        self._with_no_file.clear()
        for file in self._files:  # each depends on the keys and the defaults
            self._applied.pop(file, None)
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
        content = b""
        try:
            content = read_bytes(path)
            policy = self.parse_policy(content, path)
            if (holder := self.policy_file(policy.id)) not in (None, path) and holder not in self._closing:
                raise SettingsError(
                    f"{path}: channel {policy.id} already has a policy in {holder}. Keep one of the two."
                )
        except SettingsError:
            if path not in self._files or path in self._closing:
                self._close(path, content)
            raise
        if holder not in (None, path):
            del self._files[holder]
        if policy != self._files.get(path) or path in self._closing:
            self._forget(path)
            self._files[path] = self.policies[policy.id] = policy
        self.redactor.learn(policy.telling_secrets())

    def _close(self, path: Path, content: bytes) -> None:
        """Close the channel of a broken file. What can be read of it still keeps its files from other channels."""
        found = salvage(content)
        named = slack_spelling(str(found.get("id") or channel_named(path.stem)))
        stand_in = None
        for keys in (("cwd",), ("cwd", "exclude"), ("cwd", "exclude", "credentials")):
            with suppress(ValidationError):
                data = {"id": named, "mode": "read-only"} | {key: found.get(key) for key in keys}
                stand_in = Policy.model_validate(data, context={"home": self.home.root})
        if stand_in != self._files.get(path):
            self._forget(path)
        self._closing[path] = named
        if stand_in and stand_in.cwd.is_dir() and named not in self.policies:
            self._files[path] = self.policies[named] = stand_in

    def _forget(self, path: Path) -> None:
        self._closing.pop(path, None)
        if policy := self._files.pop(path, None):
            del self.policies[policy.id]

    def _policy_checks(self) -> dict[str, object]:
        return {"redact": self.redactor.redact, "own_keys": self.config.own_keys(), "defaults": self.config.defaults}


def _stamp(paths: Iterable[Path]) -> Stamp:
    stamps = []
    for path in paths:
        try:
            found = path.stat()
            stamps.append((found.st_ctime_ns, found.st_size, found.st_ino))
        except OSError:
            stamps.append((0, 0, 0))
    return tuple(stamps)
