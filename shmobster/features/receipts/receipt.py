"""What the verifier found."""

from dataclasses import dataclass
from enum import StrEnum


class Finding(StrEnum):
    """A receipt's verdict."""

    PASS = "pass"
    FAIL = "fail"  # the fix does not work
    REFUSED = "refused"  # the branch, or its test, cannot prove anything


@dataclass(frozen=True)
class Run:
    """One command on one clean copy."""

    title: str
    command: str
    exit_code: int
    output: str
    notes: tuple[str, ...] = ()  # from the sandbox


@dataclass(frozen=True)
class Receipt:
    """The verdict on one commit, with its evidence. The last run is the one that decided it."""

    verdict: Finding
    reason: str
    branch: str
    commit: str
    base: str
    base_commit: str
    repro: str  # empty for a change that claims to fix nothing
    files: tuple[str, ...] = ()
    proposers_tests: tuple[str, ...] = ()  # added or changed by the branch
    diffstat: str = ""
    diff: str = ""
    runs: tuple[Run, ...] = ()
    mended: tuple[str, ...] = ()  # tests that went from failing to passing
    already_failing: tuple[str, ...] = ()  # at the base, and still
    is_behind: bool = False  # the base has commits that the branch lacks
    # In a channel:
    id: str = ""
    supersedes: str = ""
    repo: str = ""  # where a countersignature would push it
    title: str = ""  # of its pull request
    description: str = ""
