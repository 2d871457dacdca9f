"""Reads a test run. An exit code alone cannot tell a test that failed from one that never began."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from shmobster.features.receipts.receipt import Run
from shmobster.sandbox.process.sandbox_process import KILLED
from shmobster.sandbox.process.supervision import TIMED_OUT

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTEST = re.compile(r"^(?:=+ )?(no tests ran|\d+ \w+(?:, \d+ \w+){0,9}) in [\d.]+ ?s", re.MULTILINE)
_PYTEST_MARKS = re.compile(r"^([.FEsxX]+) +\[ *\d+%\]$", re.MULTILINE)  # with -qq there is no summary
_UNITTEST = re.compile(r"^Ran (\d+) tests? in [\d.]+s\n\n(OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_NODE = re.compile(r"^[#ℹ] (tests|pass|fail|cancelled|skipped|todo) (\d+)$", re.MULTILINE)
_NODE_FILE = re.compile(r"^(?:(?:not )?ok \d+ -|[✔✖]) (\S+\.[cm]?[jt]s)(?: \(.*)?$", re.MULTILINE)
_SHELL_ERROR = re.compile(r"^(\S+): (?:line )?\d+: .*", re.MULTILINE)
_NOT_LOADED = re.compile(
    r"unittest\.loader\._FailedTest|^_+ ERROR collecting |^ERROR: (setUp(Class|Module)) ", re.MULTILINE
)
_NOT_STARTED = re.compile(
    r"^(?:(?:E +|# )?(?:ModuleNotFound|Import|Syntax|Indentation|Tab)Error\b(?!.*JSON)"
    r"|\S+: (?:No module named |can't open file |Error while finding module specification)"
    r"|ERROR: (?:file or directory not found|not found|usage)|ERROR \S+::|INTERNALERROR>"
    r"|\S*sh: (?:(?:line )?\d+: )?(?:(?:\.: )?(?:cannot|Can't) open|.{1,300}: (?:(?:command )?not found|No such file))"
    r"|\S+: (?:line )?\d+: (?:[Ss]yntax error|.{1,300}: (?:command )?not found)"
    r"|(?:# )? {0,8}(?:Error(?: \[\w+\])?: )?Cannot find (?:module|package) |Could not find '"
    r"|No tests? (?:files )?found|npm (?:ERR!|error) Missing script|make: \*\*\* No (?:rule|targets)"
    r"|FAIL\s\S+ \[(?:build|setup) failed\]|error: could not compile|.{0,300}\(LoadError\)$)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: int
    skipped: int  # or expected to fail


def tally(run: Run) -> Tally | None:
    """What pytest, unittest or Node's runner counted, if it got as far as saying so."""
    output = _COLOUR.sub("", run.output)
    if summaries := _PYTEST.findall(output):
        counts = Counter({word: int(number) for number, word in re.findall(r"(\d+) (\w+)", summaries[-1])})
        return Tally(counts["passed"], counts["failed"], counts["skipped"] + counts["xfailed"])
    if marks := Counter("".join(_PYTEST_MARKS.findall(output))):
        return Tally(marks["."], marks["F"], marks["s"] + marks["x"]) if "[100%]" in output or run.exit_code else None
    if summaries := _UNITTEST.findall(output):
        ran, _, details = summaries[-1]
        counts = Counter({word.strip(): int(number) for word, number in re.findall(r"([a-z ]+)=(\d+)", details)})
        failed = counts["failures"] + counts["errors"]
        if run.exit_code:
            failed -= len(re.findall(r", in setUp$", output, re.MULTILINE))
        return Tally(int(ran) - counts.total(), max(0, failed), counts["skipped"] + counts["expected failures"])
    counts = Counter({word: int(number) for word, number in _NODE.findall(output)})
    # Node counts a file that reported no test as one test, which passes if the file exits with 0.
    if {"tests", "pass"} <= counts.keys() and not 0 < counts["tests"] <= len(set(_NODE_FILE.findall(output))):
        return Tally(counts["pass"], counts["fail"] + counts["cancelled"], counts["skipped"] + counts["todo"])
    return None


def never_started(run: Run, fixed: Collection[str] = ()) -> bool:
    """For a run whose exit code is not 0. A shell's complaint about one of the `fixed` files is the bug itself."""
    output, names = _COLOUR.sub("", run.output), set(map(posixpath.basename, fixed))
    rest = _SHELL_ERROR.sub(lambda error: "" if posixpath.basename(error[1]) in names else error[0], output)
    if (run.exit_code in (126, 127) and rest == output) or _NOT_LOADED.search(output):
        return True
    if counted := tally(run):
        return not counted.failed
    if re.search(r"^FAILED \S+::", output, re.MULTILINE):  # all that `pytest -qq` says of a test that ran
        return False
    pytest_gave_up = run.exit_code in (2, 3, 4, 5) and bool(re.search(r"\bpytest(?!\S)", run.command))
    return pytest_gave_up or bool(_NOT_STARTED.search(rest))


def was_cut_short(run: Run) -> bool:
    """By one of the sandbox's limits."""
    return run.exit_code in (TIMED_OUT, KILLED) and bool(run.notes)


def shortfall(run: Run, like: Run | None = None) -> str | None:
    """Why this run is not a pass. `like` is another run of the same command, whose tests it must have run too."""
    counted, before = tally(run), like and tally(like)
    if run.exit_code:
        return "was stopped at a limit" if was_cut_short(run) else f"fails (exit code {run.exit_code})"
    if not counted:
        return "ended before its runner reported a result" if before else None
    if counted.failed:
        return "reports failures, though its exit code is 0"
    if not counted.passed:
        return "passed no test: all were skipped, or none was found"
    if before and counted.skipped > before.skipped and counted.passed < before.passed + before.failed:
        return "skips a test that ran before"
    return None
