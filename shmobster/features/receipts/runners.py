"""Judges a test run. An exit code alone cannot tell a test that failed from one that never began, or never ended."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from shmobster.features.receipts.readers import plain
from shmobster.features.receipts.receipt import Run
from shmobster.features.receipts.report import UNNAMED, Report, listed
from shmobster.sandbox.process.sandbox_process import KILLED
from shmobster.sandbox.process.supervision import TIMED_OUT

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
_MISSING = re.compile(
    r"^\S*sh: (?:(?:line )?\d+: )?(?P<program>\S+): (?:(?:command )?not found|No such file)"
    r"|^make(?:\[\d+\])?: (?P<made>\S+): (?:No such file|Command not found)|env: .(?P<interpreter>[\w.-]+).: No such"
    r"|No module named '?(?P<module>\w+)|Cannot find (?:module|package) '(?P<package>[@\w][^']*)'"
    r"|no matching package named `(?P<crate>[\w-]+)|^go: downloading (?P<go>\S+)",
    re.MULTILINE,
)
# Signs that a failure keeps further tests from running: in the output, and in the command.
_STOPPED = re.compile(
    r"stopping after \d+ failures|^panic: |^Bail out!|^!+ Interrupted|^error: could not compile", re.MULTILINE
)
_STOPS = re.compile(r"(test|mocha|jest|tape)\b.*&&|--(bail|failfast)\b|unittest\b.* -f\b|mocha\b.* -b\b")


@dataclass(frozen=True)
class Trial:
    """A run, and what its runner reported."""

    run: Run
    report: Report | None
    started: str = ""  # the command as it was run, and the script that it names

    @property
    def was_cut_short(self) -> bool:
        """Whether one of the sandbox's limits ended it."""
        return self.run.exit_code in (TIMED_OUT, KILLED) and bool(self.run.notes)

    @property
    def found_no_tests(self) -> bool:
        """Whether it had nothing to run."""
        if self.run.exit_code:
            return self.never_started()
        return bool(self.report and not (self.report.passed or self.report.failed))

    @property
    def missing_script(self) -> str:
        """The script that npm was asked to run and did not find, if that is why it failed."""
        found = re.search(r'^npm (?:ERR!|error) Missing script: "(.+)"', plain(self.run.output), re.MULTILINE)
        return found[1] if found and self.run.exit_code and not self.report else ""

    def never_started(self, fixed: Collection[str] = ()) -> bool:
        """Whether a run that failed did so before any test. A shell's complaint about a `fixed` file is the bug."""
        run, output, names = self.run, plain(self.run.output), set(map(posixpath.basename, fixed))
        rest = _SHELL_ERROR.sub(lambda error: "" if posixpath.basename(error[1]) in names else error[0], output)
        has_failed_tests = self.report and set(self.report.failed) - self.report.files - {UNNAMED}
        if (run.exit_code in (126, 127) and rest == output) or (_NOT_LOADED.search(output) and not has_failed_tests):
            return True
        if re.search(r"^FAILED \S+::|^(=+ )?\d+ failed\b", output, re.MULTILINE):  # pytest
            return False
        if re.search(r"^(=+ )?(\d+ \w+, )*(\d+ (errors?|deselected)|no tests ran) in ", output, re.MULTILINE):
            return True
        if re.search(r"^NO TESTS RAN$", output, re.MULTILINE):  # unittest, from Python 3.12
            return True
        if self.report and self.report.counts_tests:
            failed = sum(times for name, times in self.report.failed.items() if name not in self.report.files)
            if failed or self.report.is_whole:
                return failed <= len(re.findall(r", in setUp$", output, re.MULTILINE))
        pytest_gave_up = run.exit_code in (2, 3, 4, 5) and bool(re.search(r"\bpytest(?!\S)", run.command))
        return pytest_gave_up or bool(_NOT_STARTED.search(rest))

    def lacks(self) -> set[str]:
        """The programs and packages that a run which failed says are not installed."""
        if not self.run.exit_code or (self.report and self.report.passed):
            return set()
        return {name for found in _MISSING.finditer(plain(self.run.output)) for name in found.groups() if name}

    def shortfall(self, before: "Trial", base: "Trial | None") -> str | None:
        """Why it is not a pass. `before` is the same command without the change; what fails in `base` may fail here."""
        run, report = self.run, self.report
        if self.was_cut_short:
            return "was stopped at a limit"
        new = report.new_failures(base.report if base else None) if report else []
        if run.exit_code and (new or not report or not report.failed or not report.is_whole):
            return f"fails (exit code {run.exit_code}){': ' + listed(new) if listed(new) else ''}"
        if run.exit_code and (_STOPPED.search(run.output) or _STOPS.search(self.started)):
            return "fails at the base too, and stops there, so the tests after that are never run"
        if not report:
            return "ended before its runner reported a result" if before.report else None
        if not report.is_whole and (before.run.exit_code or not before.report or before.report.is_whole):
            return "ended before its runner reported a result"
        if new:
            return "reports failures, though its exit code is 0"
        return None if report.passed else "passed no test: all were skipped, or none was found"

    def mended(self, before: "Trial") -> list[str]:
        """The tests that ran and failed before, and fail no longer. A file that did not load ran none."""
        if not (self.report and before.report) or before.never_started():
            return []
        unloaded = before.report.files - set(self.report.passed)
        return [name for name in self.report.mended(before.report) if name not in unloaded]

    def loss(self, before: "Trial") -> str | None:
        """Says which tests it leaves out, of those that ran before."""
        if not (self.report and before.report and (lost := self.report.lost(before.report))):
            return None
        return "skips or loses a test that ran before" + (f": {listed(lost)}" if listed(lost) else "")
