"""Which parts of the disk are the bot's, and which are each channel's."""

import bisect
import os
import sys
from collections.abc import Iterable

from shmobster.errors import SandboxError
from shmobster.sandbox.aws import AWS_FILES
from shmobster.sandbox.files.paths import account_homes, links_in, parents, real, within
from shmobster.sandbox.files.toolchains import find_toolchains
from shmobster.sandbox.job import WORKSPACE
from shmobster.settings.config import Config
from shmobster.settings.home import PACKAGE, Home
from shmobster.settings.policy import Policy

_ACCOUNT_SECRETS = (".ssh", ".aws", ".gnupg", ".kube", ".docker", ".config/gh", ".config/gcloud", ".azure")
_KERNEL = ("/proc", "/sys", "/dev")
_SYSTEM = ("/etc", "/usr/bin", "/usr/lib", "/usr/local/bin", "/run", "/var/lib")


def credential_files(config: Config, policies: Iterable[Policy]) -> list[str]:
    sets = [
        one.credentials for group in (policies, config.agents.values(), config.mcp_servers.values()) for one in group
    ]
    return [real(credential.file) for credentials in sets for credential in credentials.values() if credential.file]


class ProtectedPaths:
    """Worked out once for each version of the settings."""

    def __init__(self, home: Home | None, config: Config, policies: Iterable[Policy]) -> None:
        policies = tuple(policies)
        self._home, self._homes = home, account_homes()
        self.channels: dict[str, list[Policy]] = {}
        for policy in policies:
            self.channels.setdefault(real(policy.cwd), []).append(policy)
        self.mounted = {real(path) for policy in policies for path in policy.mounts}
        self._code = [real(PACKAGE), *([real(sys.prefix)] if sys.prefix != sys.base_prefix else [])]
        self._own = [real(os.path.join(account, name)) for account in self._homes for name in _ACCOUNT_SECRETS]
        self._own += [real(path) for path in (config.yolt, *config.rules) if path]
        if home:
            kept = (home.config_file.parent, home.config_file, home.channels, home.state, home.root / "spine")
            self._own += map(real, (*kept, *home.policy_files()))
        self.toolchains = find_toolchains(self._is_private)
        aws = [real(os.environ[variable]) for variable, _ in AWS_FILES if variable in os.environ]
        secrets = [*credential_files(config, policies), *aws, *self.toolchains.hidden]
        self._secrets = sorted({*self._own, *self._code, *secrets, *([real(home.root)] if home else [])})
        self._directories = sorted(self.channels)

    def secrets_under(self, folder: str) -> list[str]:
        return _under(self._secrets, folder)

    def channels_under(self, folder: str) -> list[str]:
        return _under(self._directories, folder)

    def directory(self, policy: Policy) -> str:
        """The real `cwd`. Raises SandboxError if no command may be given it."""
        path = self._resolve(str(policy.cwd), "`cwd`", policy)
        if not os.path.isdir(path):
            raise SandboxError("This channel's `cwd` is not a directory. Create it, or correct the policy.")
        if any(within(system, path) for system in _SYSTEM) or any(within(f, path) for f in self.toolchains.folders):
            raise _refusal("`cwd`", "holds the machine's own programs or settings")
        if self._home and any(within(code, path) or within(path, code) for code in self._code):
            raise _refusal("`cwd`", "holds shmobster's installed code")
        return path

    def mount(self, path: str, policy: Policy) -> str:
        """The real place of an entry of `mounts`."""
        name = f"`mounts` entry {os.path.basename(path)!r}"
        source = self._resolve(path, name, policy)
        if source in self._secrets or source in ("/etc", "/run"):
            raise _refusal(name, "holds credentials or shmobster's own files")
        if within(path, WORKSPACE) and not within(source, real(policy.cwd)):
            raise _refusal(name, f"would lie inside {WORKSPACE}, where commands see their own directory")
        return source

    def can_be_redirected(self, path: str, directory: str) -> bool:
        """Whether the way to `path` follows a link in `directory`, or in another channel's."""
        return any(
            folder == directory or folder in self.channels for link in links_in(path) for folder in parents(link)
        )

    def _resolve(self, path: str, name: str, policy: Policy) -> str:
        source = real(path)
        if source != path and self.can_be_redirected(path, str(policy.cwd)):
            raise _refusal(name, "leads through a symbolic link that a command could point elsewhere")
        if any(within(account, source) for account in self._homes):
            raise _refusal(name, "holds the whole home directory of the bot's account")
        if any(within(source, folder) for folder in _KERNEL) and not within(source, "/dev/shm"):
            raise _refusal(name, "is in /proc, /sys or /dev")
        if self._home and source == str(self._home.root):
            raise _refusal(name, "is shmobster's home, with its keys and policies")
        if any(within(source, own) for own in self._own) and not self._is_channel_state(source, policy):
            raise _refusal(name, "is among shmobster's own files or its account's keys")
        return source

    def _is_channel_state(self, path: str, policy: Policy) -> bool:
        return self._home is not None and within(path, real(self._home.channel_state(policy.id)))

    def _is_private(self, path: str) -> bool:
        bots = any(within(path, own) for own in self._own) or (self._home and path == str(self._home.root))
        projects = (folder for folder in (path, *parents(path)) if folder in self.channels)
        # A directory that holds an account's home is refused, and must not cost other channels their toolchains.
        return bool(bots) or any(not any(within(home, folder) for home in self._homes) for folder in projects)


def _under(paths: list[str], folder: str) -> list[str]:
    return paths[bisect.bisect(paths, f"{folder}/") : bisect.bisect(paths, f"{folder}0")]  # "0" follows "/"


def _refusal(name: str, fault: str) -> SandboxError:
    return SandboxError(f"This channel's {name} {fault}, so nothing runs here. Name a narrower folder in its policy.")
