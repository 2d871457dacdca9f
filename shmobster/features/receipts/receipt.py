"""What the verifier found."""

from dataclasses import dataclass
from enum import StrEnum


class Finding(StrEnum):
    PASS = "pass"
    FAIL = "fail"  # the fix does not work
    REFUSED = "refused"  # the branch, or its test, cannot prove anything


@dataclass(frozen=True)
class Run:
    title: str
    command: str
    exit_code: int
    output: str
    notes: tuple[str, ...] = ()  # from the sandbox


@dataclass(frozen=True)
class Receipt:
    verdict: Finding
    reason: str
    branch: str
    commit: str
    base: str
    base_commit: str
    repro: str
    files: tuple[str, ...] = ()
    proposers_tests: tuple[str, ...] = ()  # added by the branch, and copied onto the base
    diffstat: str = ""
    diff: str = ""
    runs: tuple[Run, ...] = ()
    # In a channel:
    id: str = ""
    supersedes: str = ""
    repo: str = ""  # where a countersignature would push it
