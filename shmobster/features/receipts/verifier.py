"""Proves a branch, or fails to. There is no model here, and nothing that can write to the project."""

import os
import posixpath
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from shmobster.features.receipts.git import Changed, ConflictError, ScratchRepos
from shmobster.features.receipts.harness import find_harness
from shmobster.features.receipts.receipt import Finding, Receipt, Run
from shmobster.features.receipts.rules import (
    DEFINES_TESTS,
    SUBMODULE,
    SYMLINK,
    Rules,
    is_manifest,
    only_inert_parts_differ,
)
from shmobster.features.receipts.runners import never_started, shortfall, tally, was_cut_short
from shmobster.features.receipts.surroundings import in_copy, job_for_tests
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import reveal_hidden
from shmobster.sandbox.job import Job
from shmobster.settings.verify import Verify

MAX_FILES = 1000
MAX_DIFF_BYTES = 2_000_000
_OBJECTIONS_NAMED = 10


@dataclass(frozen=True)
class Claim:
    """That `commit` fixes what `repro` shows at `base_commit`."""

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
    """For one claim."""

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
        self._job = repos.job
        self._at_base: Run | None = None

    async def prove(self) -> Receipt:
        claim = self._claim
        try:
            fork = await self._repos.copy_verified_objects(claim.base_commit, claim.commit)
            if not fork:
                raise _NotProvedError(Finding.REFUSED, f"{claim.branch} shares no history with {claim.base}")
            await self._inspect(fork)
            await self._test(behind=fork != claim.base_commit)
        except _NotProvedError as error:
            return replace(self._receipt, verdict=error.finding, reason=error.reason)
        reason = "the regression test fails at the base; at the branch, it and the whole suite pass"
        return replace(self._receipt, verdict=Finding.PASS, reason=reason)

    async def _inspect(self, fork: str) -> None:
        repos, claim = self._repos, self._claim
        changes = await repos.changes(fork, claim.commit)
        if not 0 < len(changes) <= MAX_FILES:
            raise _NotProvedError(
                Finding.REFUSED, f"it must change 1 to {MAX_FILES:,} files, and changes {len(changes):,}"
            )
        self._receipt = replace(self._receipt, files=tuple(self._shown(os.fsencode(c.path)) for c in changes))

        at_base = await repos.modes(claim.base_commit)
        self._job = await anyio.to_thread.run_sync(job_for_tests, repos.job, self._verify.dependencies, at_base)
        rules = await self._rules(at_base, changes)
        found = [rules.objection(change, inert=await self._is_inert(change, fork)) for change in changes]
        objections = [*filter(None, found), *await self._record_diff(fork)]
        if objections:
            more = [f"and {len(objections) - _OBJECTIONS_NAMED} more"] if objections[_OBJECTIONS_NAMED:] else []
            raise _NotProvedError(Finding.REFUSED, "; ".join(objections[:_OBJECTIONS_NAMED] + more))
        self._receipt = replace(self._receipt, proposers_tests=rules.new_tests(changes))

    async def _rules(self, at_base: dict[str, str], changes: list[Changed]) -> Rules:
        base, verify = self._claim.base_commit, self._verify

        async def read(path: str) -> str:
            return os.fsdecode(await self._content(base, path))

        files = {path for path, mode in at_base.items() if mode != SUBMODULE}
        harness = await find_harness(verify.suite, self._claim.repro, files, read)
        rules = await anyio.to_thread.run_sync(Rules, verify, harness, at_base)
        code = [change.path for change in changes if change.path.endswith((".py", "js", "ts")) and not change.added]
        for path in await self._repos.holding(DEFINES_TESTS, base, code):
            rules.protect(path)
        for link in [path for path, mode in at_base.items() if mode == SYMLINK and rules.protects(path)]:
            rules.protect(posixpath.join(posixpath.dirname(link), await read(link)))
        return rules

    async def _record_diff(self, fork: str) -> list[str]:
        """Returns why the diff cannot be shown as it is, if it cannot."""
        arguments = ("diff-tree", "-r", "-M", fork, self._claim.commit)
        diffstat = await self._repos.git(*arguments, "--stat=100")
        self._receipt = replace(self._receipt, diffstat=self._shown(diffstat).rstrip())
        diff = await self._repos.git(*arguments, "--patch")
        if len(diff) > MAX_DIFF_BYTES:
            return [f"its diff is over {MAX_DIFF_BYTES:,} bytes"]
        self._receipt = replace(self._receipt, diff=self._shown(diff))
        if not self._claim.repo:
            return []
        # Its history is pushed too, so a secret that a later commit removes still counts.
        lines = (diff + await self._repos.log(self._claim.base_commit, self._claim.commit)).split(b"\n")
        added = b"\n".join(line.removeprefix(b"+") for line in lines if not line.startswith((b"-", b" ", b"@@")))
        secret = await anyio.to_thread.run_sync(self._redactor.byte_spans, added)
        return ["it adds what looks like a secret; no commit of the branch may hold one"] if secret else []

    async def _test(self, *, behind: bool) -> None:
        claim, suite, tests = self._claim, self._verify.suite, self._receipt.proposers_tests
        copy = self._repos.clean_copy
        at_base = await self._run(
            "Regression test at the base",
            claim.repro,
            await copy(claim.base_commit, tests=tests, tests_from=claim.commit),
        )
        if not at_base.exit_code:
            raise _NotProvedError(
                Finding.REFUSED, "the regression test passes at the base, so it does not show the bug"
            )
        if was_cut_short(at_base) or never_started(at_base, set(self._receipt.files) - set(tests)):
            how = "finish" if was_cut_short(at_base) else "start"
            raise _NotProvedError(Finding.REFUSED, f"the regression test cannot {how} at the base, so it shows nothing")

        fixed = await self._run("Regression test at the branch", claim.repro, await copy(claim.commit))
        _require_pass(fixed, "the regression test", like=at_base)
        whole = await self._run("Suite at the branch", suite, await copy(claim.commit))
        _require_pass(whole, "the suite")
        old = await self._test_as_merged(behind=behind) if tests or behind else whole
        if old is None:
            return
        # The base is asked only when the code under test may have ended the run early, or skipped its way past a test.
        counted = tally(old)
        skipped = counted and counted.skipped
        ended_early = not counted and (tally(fixed) or tally(whole))
        if skipped or ended_early:
            _require_pass(old, "the suite", like=await self._suite_at_base())

    async def _test_as_merged(self, *, behind: bool) -> Run | None:
        """A branch could start before a test existed, or bring a test that disarms the others."""
        claim, tests = self._claim, self._receipt.proposers_tests
        ways = [f"merged with {claim.base}"] if behind else []
        if tests:
            ways.append("without the proposer's tests")
        how = ", ".join(ways)
        try:
            copy = await self._repos.clean_copy(claim.commit, merge=claim.base_commit if behind else "", tests=tests)
        except ConflictError as error:
            conflict = self._shown(str(error).encode())[:1000]
            raise _NotProvedError(Finding.FAIL, f"it does not merge with {claim.base}: {conflict}") from error
        run = await self._run(f"Suite {how}", self._verify.suite, copy)
        if shortfall(run) and _found_no_tests(run) and _found_no_tests(await self._suite_at_base()):
            return None  # the proposer's tests are the project's first
        _require_pass(run, f"the suite, {how},")
        return run

    async def _suite_at_base(self) -> Run:
        if not self._at_base:
            copy = await self._repos.clean_copy(self._claim.base_commit)
            self._at_base = await self._run("Suite at the base, to compare", self._verify.suite, copy)
        return self._at_base

    async def _run(self, title: str, command: str, copy: Path) -> Run:
        self._progress(title)
        job = in_copy(self._job, command, copy)
        result = await self._repos.workspace.run(await self._furnish(job) if self._furnish else job)
        run = Run(title, command, result.exit_code, result.output, result.notes)
        self._receipt = replace(self._receipt, runs=(*self._receipt.runs, run))
        return run

    async def _is_inert(self, change: Changed, fork: str) -> bool:
        if not is_manifest(change):
            return False
        old, new = [await self._content(commit, change.path) for commit in (fork, self._claim.commit)]
        return only_inert_parts_differ(change.path, old, new)

    async def _content(self, commit: str, path: str) -> bytes:
        return await self._repos.git("cat-file", "blob", f"{commit}:{path}")

    def _shown(self, content: bytes) -> str:
        text = reveal_hidden(self._redactor.redact(content.decode(errors="replace")))
        return self._repos.workspace.conceal(self._repos.job.policy, text)


def _require_pass(run: Run, name: str, like: Run | None = None) -> None:
    if why := shortfall(run, like):
        raise _NotProvedError(Finding.FAIL, f"{name} {why}")


def _found_no_tests(run: Run) -> bool:
    return never_started(run) if run.exit_code else shortfall(run) is not None
