"""Proves a branch, or fails to. There is no model here, and nothing that can write to the project."""

import json
import os
import posixpath
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio.to_thread

from shmobster.core.setups import SetupError
from shmobster.features.receipts.git import ConflictError, ScratchRepos
from shmobster.features.receipts.inspection import (
    ADDS_A_SECRET,
    TEST_MODULE,
    Inspection,
    adds_a_secret,
    inspect,
    out_of_bounds,
)
from shmobster.features.receipts.readers import read_report, reporting_command, scripts_named
from shmobster.features.receipts.receipt import Finding, Receipt, Run
from shmobster.features.receipts.runners import Trial
from shmobster.features.receipts.surroundings import Surroundings, UnmendableError
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import reveal_hidden
from shmobster.sandbox.job import Job
from shmobster.settings.verify import Verify
from shmobster.text import both_ends, clipped

MAX_DIFF_BYTES = 2_000_000
_OBJECTIONS_NAMED = 10


@dataclass(frozen=True)
class Claim:
    """That `commit` breaks no test of `base_commit`, and fixes what `repro` shows there, if there is one."""

    branch: str
    commit: str
    base: str
    base_commit: str
    repro: str
    repo: str = ""  # where it would be pushed


class _NotProvedError(Exception):
    def __init__(self, finding: Finding, reason: str) -> None:
        self.finding, self.reason = finding, reason


class Verifier:
    """Makes the receipt for one claim."""

    _surroundings: Surroundings

    def __init__(
        self,
        claim: Claim,
        verify: Verify,
        repos: ScratchRepos,
        redactor: Redactor,
        progress: Callable[[str], None],
        furnish: Callable[[Job], Awaitable[Job]] | None = None,
    ) -> None:
        self._claim, self._verify, self._repos = claim, verify, repos
        self._redactor, self._progress, self._furnish = redactor, progress, furnish
        self._receipt = Receipt(Finding.REFUSED, "", **vars(claim))
        self._tests = Inspection()
        self._names_at_base: set[str] = set()  # of its files and folders, without their endings
        self._scripts: dict[str, str] = {}  # of the base's package.json

    async def prove(self) -> Receipt:
        """Inspect the branch and run its tests. Raises UnmendableError if they cannot be run here at all."""
        claim = self._claim
        try:
            fork = await self._repos.copy_verified_objects(claim.base_commit, claim.commit)
            if not fork:
                raise _NotProvedError(Finding.REFUSED, f"{claim.branch} shares no history with {claim.base}")
            self._record(is_behind=fork != claim.base_commit)
            await self._inspect(fork)
            await self._test()
        except _NotProvedError as error:
            return replace(self._receipt, verdict=error.finding, reason=self._shown(error.reason))
        but = ", but for tests that already fail at the base" if self._receipt.already_failing else ""
        reason = f"the regression test fails at the base; at the branch, it and the whole suite pass{but}"
        if not claim.repro:
            reason = f"the suite passes{but}. No regression test was given, so this proves no fix"
        return replace(self._receipt, verdict=Finding.PASS, reason=reason)

    async def _inspect(self, fork: str) -> None:
        repos, claim = self._repos, self._claim
        changes = await repos.changes(fork, claim.commit)
        if why := out_of_bounds(repos.job.policy, changes):
            raise _NotProvedError(Finding.REFUSED, why)
        self._record(files=self._names(change.path for change in changes))
        at_base = await repos.modes(claim.base_commit)
        objections = await self._record_diff(fork)
        self._tests = await inspect(repos, self._verify, claim.repro, claim.base_commit, at_base, changes)
        _refuse([*self._tests.objections, *objections])
        self._record(proposers_tests=self._names([*self._tests.files, *self._tests.modules]))
        self._surroundings = await anyio.to_thread.run_sync(Surroundings, repos.job, self._verify.dependencies, at_base)
        self._names_at_base = {name.partition(".")[0] for path in at_base for name in path.split("/")}
        if "package.json" in at_base:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                manifest = await repos.git("cat-file", "blob", f"{claim.base_commit}:package.json")
                self._scripts = {name: str(script) for name, script in json.loads(manifest)["scripts"].items()}

    async def _record_diff(self, fork: str) -> list[str]:
        """Returns why the diff cannot be shown or pushed as it is, if it cannot."""
        repos, claim = self._repos, self._claim
        arguments = ("diff-tree", "-r", "-M", fork, claim.commit)
        self._record(diffstat=self._shown(await repos.git(*arguments, "--stat=100")).rstrip())
        diff = await repos.git(*arguments, "--patch")
        if len(diff) > MAX_DIFF_BYTES:
            return [f"its diff is over {MAX_DIFF_BYTES:,} bytes"]
        self._record(diff=await anyio.to_thread.run_sync(self._shown, diff))
        is_secret = claim.repo and await adds_a_secret(repos, self._redactor, claim.base_commit, claim.commit)
        return [ADDS_A_SECRET] if is_secret else []

    async def _test(self) -> None:
        claim, suite, tests = self._claim, self._verify.suite, self._tests
        shown = await self._show_the_bug() if claim.repro else None
        base = await self._suite_at_base()
        fixed = await self._show_the_fix(shown, base) if shown else None
        merged = f", merged with {claim.base}" if self._receipt.is_behind else ""
        if fixed and claim.repro.strip() == suite.strip() and not merged:
            whole = fixed
        else:
            whole = await self._run(f"Suite at the branch{merged}", suite, await self._as_merged())
        self._require_runnable(base, whole)
        if why := whole.shortfall(base, base):
            raise _NotProvedError(Finding.FAIL, f"the suite{merged}{',' * bool(merged)} {why}")
        if why := whole.loss(base):
            raise _NotProvedError(Finding.REFUSED if tests.has_edits else Finding.FAIL, f"the suite {why}")
        if tests.files or tests.modules:
            await self._run_the_bases_tests(base, whole)
        if not all(run.report and run.report.counts_tests for run in (whole, fixed or whole)):
            _refuse([f"{doubt}, and no test runner's count shows that this is harmless" for doubt in tests.doubts])
        mended = [*whole.mended(base), *(fixed.mended(shown) if fixed and shown else ())]
        self._record(
            mended=self._names(mended), already_failing=self._names(whole.report.failed if whole.report else ())
        )

    async def _show_the_bug(self) -> Trial:
        claim, tests = self._claim, self._tests
        copy = await self._repos.clean_copy(claim.base_commit, tests=tests.files, tests_from=claim.commit)
        await anyio.to_thread.run_sync(_put_modules, copy, {path: new for path, (_, new) in tests.modules.items()})
        shown = await self._run("Regression test at the base", claim.repro, copy)
        if not shown.run.exit_code:
            reason = "the regression test passes at the base, so it does not show the bug"
            raise _NotProvedError(Finding.REFUSED, reason)
        if shown.was_cut_short or shown.never_started(set(self._receipt.files) - set(tests.files)):
            if shown.lacks():
                self._require_runnable(await self._suite_at_base(), shown)
                self._record(runs=self._receipt.runs[:1])
            how = "finish" if shown.was_cut_short else "start"
            reason = (
                f"the regression test cannot {how} at the base, so it shows nothing. Test through names that the base "
                "has, or give no regression command and get a receipt for the suite alone"
            )
            raise _NotProvedError(Finding.REFUSED, reason)
        return shown

    async def _suite_at_base(self) -> Trial:
        copy = await self._repos.clean_copy(self._claim.base_commit)
        return await self._run("Suite at the base", self._verify.suite, copy)

    async def _show_the_fix(self, shown: Trial, base: Trial) -> Trial:
        copy = await self._repos.clean_copy(self._claim.commit)
        fixed = await self._run("Regression test at the branch", self._claim.repro, copy)
        # A test of the base's may still fail beside it, if the proposer's own has gone from failing to passing.
        mended = fixed.report.mended(shown.report) if fixed.report else []
        mends_its_own = base.report and set(mended) - set(base.report.failed)
        if why := fixed.shortfall(shown, base if mends_its_own else None) or fixed.loss(shown):
            raise _NotProvedError(Finding.FAIL, f"the regression test {why}")
        return fixed

    async def _run_the_bases_tests(self, base: Trial, whole: Trial) -> None:
        """A branch could weaken a test, or bring one that disarms the others."""
        tests = self._tests
        copy = await self._as_merged(*tests.files)
        await anyio.to_thread.run_sync(_put_modules, copy, {path: old for path, (old, _) in tests.modules.items()})
        old = await self._run("Suite with the base's own tests", self._verify.suite, copy)
        if base.found_no_tests and old.found_no_tests and not tests.has_edits:
            return  # the proposer's tests are the project's first
        # What fails at the base may go on failing, but may not pass with the branch's tests alone.
        if not (why := old.shortfall(base, base) or old.shortfall(base, whole) or old.loss(base)):
            return
        if tests.has_edits:
            reason = f"it passes only because it changes a test. With the base's own tests, the suite {why}"
            raise _NotProvedError(Finding.REFUSED, reason)
        raise _NotProvedError(Finding.FAIL, f"the suite, without the proposer's tests, {why}")

    async def _as_merged(self, *from_base: str) -> Path:
        """A copy of what merging the branch would give, but with these files as the base has them."""
        claim = self._claim
        merge = claim.base_commit if self._receipt.is_behind else ""
        try:
            return await self._repos.clean_copy(
                claim.commit, merge=merge, tests=from_base, tests_from=claim.base_commit
            )
        except ConflictError as error:
            reason = f"it does not merge with {claim.base}: {clipped(self._shown(str(error)), 1000).rstrip('.')}"
            raise _NotProvedError(Finding.FAIL, reason) from error

    def _require_runnable(self, base: Trial, other: Trial) -> None:
        """Raises UnmendableError if both runs failed for a reason that lies outside the repository."""
        both = sorted(base.lacks() & other.lacks())
        missing = [name for name in both if posixpath.basename(name).partition(".")[0] not in self._names_at_base]
        if missing and base.never_started(self._receipt.files):
            cause = f"{missing[0]} is not installed where tests run. The policy's `setup` can install it"
        elif base.missing_script and base.missing_script == other.missing_script:
            cause = f"package.json has no script {base.missing_script}, and a branch may not add one"
        elif base.was_cut_short and other.was_cut_short:
            cause = f"it hits a limit. {' '.join(base.run.notes)}".rstrip(".")
        else:
            return
        raise UnmendableError(f"The suite cannot run at the base either: {cause}.\n{both_ends(base.run.output, 1000)}")

    async def _run(self, title: str, command: str, copy: Path) -> Trial:
        self._progress(title)
        started = reporting_command(command, self._scripts)
        job = await anyio.to_thread.run_sync(self._surroundings.job, started, copy)
        try:
            job = await self._furnish(job) if self._furnish else job
        except SetupError as error:
            self._record(runs=(*self._receipt.runs, Run("Setup at the branch", job.policy.setup, 1, str(error))))
            raise _NotProvedError(Finding.FAIL, "`setup` fails with the branch's lock files") from error
        result = await self._repos.workspace.run(job)
        run = Run(title, command, result.exit_code, result.output, result.notes)
        self._record(runs=(*self._receipt.runs, run))
        report = await anyio.to_thread.run_sync(read_report, run.output, await self._repos.reports(copy))
        return Trial(run, report, "\n".join([started, *scripts_named(command, self._scripts)]))

    def _record(self, **found: Any) -> None:
        self._receipt = replace(self._receipt, **found)

    def _names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self._shown(name) for name in dict.fromkeys(names))

    def _shown(self, content: bytes | str) -> str:
        text = reveal_hidden(self._redactor.redact(os.fsencode(content).decode(errors="replace")))
        return self._repos.workspace.conceal(self._repos.job.policy, text)


def _refuse(objections: list[str]) -> None:
    if objections:
        more = [f"and {len(objections) - _OBJECTIONS_NAMED} more"] if objections[_OBJECTIONS_NAMED:] else []
        raise _NotProvedError(Finding.REFUSED, "; ".join(objections[:_OBJECTIONS_NAMED] + more))


def _put_modules(copy: Path, modules: dict[str, bytes]) -> None:
    """Give each of these files of a fresh copy other tests than its own."""
    for name, tests in modules.items():
        if (path := copy.resolve() / name).is_file() and path.resolve() == path:
            path.write_bytes(b"\n".join([TEST_MODULE.sub(b"", path.read_bytes()), tests]))
