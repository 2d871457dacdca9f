"""What a vetted command carries until it runs. Every command's action imports this, so it imports little."""

import hashlib
from dataclasses import dataclass

SCRIPTS = "/run/vetted"  # where a command finds the copies of its downloads


@dataclass(frozen=True)
class Script:
    """A download, exactly as it was served."""

    url: str
    text: str

    @property
    def name(self) -> str:
        return f"sha256-{hashlib.sha256(self.text.encode()).hexdigest()[:16]}"


@dataclass(frozen=True)
class Covered:
    """One exact version that an approval covers."""

    package: str  # ecosystem:name@version
    source: str
    advisories: tuple[str, ...] = ()  # that the approver was shown


@dataclass(frozen=True)
class PinnedInstall:
    runs: str  # the command, with versions pinned and downloads replaced by their copies
    versions: tuple[Covered, ...] = ()
    floating: tuple[str, ...] = ()  # those of them that the command has no way to pin
    files: tuple[tuple[str, str], ...] = ()  # each file that was read, and its digest
    scripts: tuple[Script, ...] = ()
