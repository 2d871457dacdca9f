"""Reads a test run. An exit code alone cannot tell a test that failed from one that never began."""

import re
from dataclasses import dataclass

from shmobster.receipts.receipt import Run
from shmobster.sandbox.process.supervision import KILLED, TIMED_OUT

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTEST = re.compile(r"^(?:=+ )?(no tests ran|\d+ \w+(?:, \d+ \w+){0,9}) in [\d.]+ ?s", re.MULTILINE)
_UNITTEST = re.compile(r"^Ran (\d+) tests? in [\d.]+s\n\n(OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_NOT_LOADED = re.compile(
    r"unittest\.loader\._FailedTest|^_+ ERROR collecting |^ERROR: (setUp(Class|Module)) ", re.MULTILINE
)
_NOT_STARTED = re.compile(
    r"^(?:(?:E +)?(?:ModuleNotFound|Import|Syntax|Indentation|Tab)Error\b"
    r"|\S+: (?:No module named |can't open file |Error while finding module specification)"
    r"|ERROR: (?:file or directory not found|not found|usage)|ERROR \S+::|INTERNALERROR>"
    r"|\S*sh: (?:line \d+: |\d+: )?(?:cannot open|Can't open|.{1,300}: (?:command not found|not found|No such file))"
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


def tally(run: Run) -> Tally | None:
    """What pytest or unittest counted, if it got as far as saying so."""
    output = _COLOUR.sub("", run.output)
    if summaries := _PYTEST.findall(output):
        counts = {word: int(number) for number, word in re.findall(r"(\d+) (\w+)", summaries[-1])}
        return Tally(counts.get("passed", 0), counts.get("failed", 0))
    if summaries := _UNITTEST.findall(output):
        ran, _, details = summaries[-1]
        counts = {word.strip(): int(number) for word, number in re.findall(r"([a-z ]+)=(\d+)", details)}
        return Tally(int(ran) - sum(counts.values()), counts.get("failures", 0) + counts.get("errors", 0))
    return None


def never_started(run: Run) -> bool:
    """For a run whose exit code is not 0."""
    output = _COLOUR.sub("", run.output)
    if run.exit_code in (126, 127) or _NOT_LOADED.search(output):
        return True
    if counted := tally(run):
        return not counted.failed
    if re.search(r"^FAILED \S+::", output, re.MULTILINE):  # all that `pytest -qq` says of a test that ran
        return False
    pytest_gave_up = run.exit_code in (2, 3, 4, 5) and bool(re.search(r"\bpytest(?!\S)", run.command))
    return pytest_gave_up or bool(_NOT_STARTED.search(output))


def was_cut_short(run: Run) -> bool:
    """By one of the sandbox's limits."""
    return run.exit_code in (TIMED_OUT, KILLED) and bool(run.notes)


def shortfall(run: Run) -> str | None:
    """Why this run is not a pass."""
    counted = tally(run)
    if run.exit_code:
        return "was stopped at a limit" if was_cut_short(run) else f"fails (exit code {run.exit_code})"
    if counted and counted.failed:
        return "reports failures, though its exit code is 0"
    return "passed no test: all were skipped, or none was found" if counted and not counted.passed else None
