"""What one run says of each of its tests, and how two runs differ."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

UNNAMED = ""  # stands for each test that a runner counted and did not name


class Ending(Enum):
    """How one test ended."""

    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()  # or was expected to fail


@dataclass
class Report:
    """The tests of one run, by name. One name may stand for several, and `name[case]` is one case of `name`."""

    passed: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    files: set[str] = field(default_factory=set)  # the names that stand for a whole file, which reported no test
    lists_assertions: bool = False  # so a test that fails may have more entries than when it passes
    is_whole: bool = True  # false if the runner began to report, and did not finish

    def add(self, name: str, ending: Ending, times: int = 1) -> None:
        """Enter a test."""
        if times > 0:
            {Ending.PASSED: self.passed, Ending.FAILED: self.failed, Ending.SKIPPED: self.skipped}[ending][name] += (
                times
            )

    def pad(self, passed: int, failed: int, skipped: int) -> "Report":
        """Add unnamed tests, until it has as many as the runner counted."""
        self.add(UNNAMED, Ending.PASSED, passed - self.passed.total())
        self.add(UNNAMED, Ending.FAILED, failed - self.failed.total())
        self.add(UNNAMED, Ending.SKIPPED, skipped - self.skipped.total())
        return self

    def include(self, other: "Report") -> None:
        """Add the tests of another runner, which the same command started."""
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped
        self.files |= other.files
        self.lists_assertions |= other.lists_assertions
        self.is_whole &= other.is_whole

    @property
    def counts_tests(self) -> bool:
        """Whether it says more than the exit codes of whole files."""
        return bool({*self.passed, *self.failed} - self.files)

    def new_failures(self, before: "Report | None") -> list[str]:
        """The tests that fail here, and are not known to have failed before."""
        known = before.failed if before else Counter[str]()
        return [name for name, times in self.failed.items() if name == UNNAMED or times > known[name]]

    def mended(self, before: "Report | None") -> list[str]:
        """The named tests that failed before, and do so no longer."""
        return [name for name in (before.failed - self.failed if before else ()) if name != UNNAMED]

    def lost(self, before: "Report") -> list[str]:
        """The tests that ran before, and are now skipped or gone.

        A test's cases are counted and not matched, since their names may hold a position, a time or an address.
        """
        failed = Counter({name: times for name, times in before.failed.items() if name not in before.files})
        passes, runs = _by_test(self.passed), _by_test(self.passed + self.failed)
        gone = [name for name, times in _by_test(before.passed).items() if passes[name] < times]
        gone += [name for name in failed if name != UNNAMED and self.skipped[name] > before.skipped[name]]
        if passes[UNNAMED] or failed[UNNAMED]:  # only the totals can show what became of a failure
            gone += [UNNAMED] if runs.total() < (before.passed + failed).total() else []
        else:
            ran = _by_test(before.passed + failed)
            gone += [name for name in _by_test(failed) if runs[name] < (1 if self.lists_assertions else ran[name])]
        return list(dict.fromkeys(gone))


def listed(names: Iterable[str], most: int = 5) -> str:
    """Some tests, for a sentence. Empty if none has a name."""
    named = [name for name in names if name != UNNAMED]
    return ", ".join(named[:most]) + (f" and {len(named) - most:,} more" if named[most:] else "")


def _by_test(cases: Counter[str]) -> Counter[str]:
    tests = Counter[str]()
    for name, times in cases.items():
        tests[name[:1] + name[1:].partition("[")[0].rstrip()] += times
    return tests
