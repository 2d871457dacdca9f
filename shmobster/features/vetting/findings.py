"""What a check found, and how much it matters."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from shmobster.errors import ShmobsterError


class CheckError(ShmobsterError):
    """A check could not be made."""


class Level(IntEnum):
    """Ordered, so that a verdict is the `max` of its findings."""

    OK = 0  # worth knowing, but no reason to ask
    ASK = 1
    STOP = 2

    @property
    def word(self) -> str:
        return self.name.lower()


class Check(StrEnum):
    MISSING = "missing"
    MALICIOUS = "malicious"
    ADVISORY = "advisory"
    WITHDRAWN = "withdrawn"
    NEW = "new"
    LITTLE_USED = "little-used"
    LOOKALIKE = "lookalike"
    CODE = "code"
    SOURCE = "source"
    SCRIPT = "script"
    DESTRUCTIVE = "destructive"
    HIDDEN = "hidden"
    INSTRUCTION = "instruction"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Finding:
    level: Level
    check: Check
    subject: str  # a package, a file or a URL
    message: str
    line: int = 0

    def __str__(self) -> str:
        where = ", ".join(filter(None, [self.subject, f"line {self.line}" if self.line else ""]))
        return f"{where}: {self.message}" if where else self.message


def unchecked(subject: str, message: object) -> Finding:
    return Finding(Level.ASK, Check.UNCHECKED, subject, str(message))


def worst(findings: Iterable[Finding]) -> Level:
    return max((finding.level for finding in findings), default=Level.OK)
