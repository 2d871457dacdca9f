"""What a vetted command carries until it runs. It is loaded at start-up, so it imports little."""

import hashlib
from dataclasses import dataclass

from shmobster.sandbox.job import Doubted

SCRIPTS = "/run/vetted"  # where a command finds the copies of its downloads


@dataclass(frozen=True)
class Script:
    """A download, exactly as it was served."""

    url: str
    text: str

    @property
    def name(self) -> str:
        """Of its copy."""
        return f"sha256-{hashlib.sha256(self.text.encode()).hexdigest()[:16]}"


@dataclass(frozen=True)
class Kept:
    """What the review of a command rested on."""

    versions: tuple[Doubted, ...] = ()  # that an approval accepts
    files: tuple[tuple[str, str], ...] = ()  # each file that was read, and its digest
    scripts: tuple[Script, ...] = ()
    registries: tuple[str, ...] = ()  # that the command or its project names
