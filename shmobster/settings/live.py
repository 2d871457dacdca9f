"""The settings in force. A broken edit leaves the last good version of its file in place."""

from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.redactor import Redactor
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.settings.reading import read_model


class LiveSettings:
    config: Config

    def __init__(self, home: Home, redactor: Redactor) -> None:
        self.home = home
        self.spine = ""
        self.redactor = redactor
        self._stamps: dict[Path, object] = {}
        self._files: dict[Path, Policy] = {}
        self.policies: dict[str, Policy] = {}
        if problems := self.refresh():
            raise SettingsError("\n".join(problems))

    def policy(self, channel: str) -> Policy:
        """A channel with no file gets an empty directory of its own and nothing else."""
        if known := self.policies.get(channel):
            return known
        policy = Policy(id=channel, cwd=self.home.channel_state(channel) / "workspace")
        policy.cwd.mkdir(parents=True, exist_ok=True)
        return policy

    def policy_file(self, channel: str) -> Path | None:
        return next((path for path, policy in self._files.items() if policy.id == channel), None)

    def refresh(self) -> list[str]:
        """Apply the files that changed. Returns each new problem once."""
        problems = []
        paths = self.home.policy_files()
        self._files = {path: self._files[path] for path in paths if path in self._files}
        for path in filter(self._changed, [self.home.config_file, *paths]):
            try:
                if path == self.home.config_file:
                    self.config = read_model(Config, path, self.home.root)
                    self.redactor.learn(self.config.secrets())
                else:
                    self._files[path] = read_model(Policy, path, self.home.root)
                    self.redactor.learn(self._files[path].secrets())
            except SettingsError as error:
                problems.append(str(error))
        self.policies = {policy.id: policy for policy in self._files.values()}
        self.spine = "\n\n".join(path.read_text("utf-8-sig") for path in self.home.spine_files())
        return problems

    def _changed(self, path: Path) -> bool:
        stamp = path.stat().st_mtime_ns if path.exists() else 0
        changed = self._stamps.get(path) != stamp
        self._stamps[path] = stamp
        return changed
