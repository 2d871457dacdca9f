"""What drafts add to a shell command: the draft that it runs in, and a guard on the channel's own checkout."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

import anyio

from shmobster.call import Call
from shmobster.core.command_check import CommandCheck, Review
from shmobster.errors import ActionError
from shmobster.features.drafts.services import DraftServices
from shmobster.features.drafts.sharing import make_way
from shmobster.features.drafts.site import own_job
from shmobster.gate.verdict import Verdict
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Invocation

_BUSY_SECONDS = 3600  # since a thread last did anything; until then nobody switches the branch under it
_BRANCH = "git symbolic-ref -q --short HEAD 2>/dev/null || true"


@dataclass(frozen=True)
class InDraft(CommandCheck):
    """Runs a change in the thread's draft, which it makes if need be, and binds a card to that draft."""

    services: DraftServices

    name = "draft"

    async def review(self, call: Call, analysis: Analysis, verdict: Verdict) -> Review | None:
        draft, options = self.services.drafts.of(call), self.services.drafts.options(call)
        if verdict.grant.draft and not draft:
            return None
        return Review(verdict, kept=draft.id if draft else "", options=options if verdict.changes else ())

    async def recheck(self, call: Call, kept: Any) -> str | None:
        draft = self.services.drafts.of(call)
        if kept is None or kept == (draft.id if draft else ""):
            return None
        return f"this thread's draft was {'dropped' if kept else 'made'} after the card was shown"

    async def take_options(self, call: Call, kept: Any, grant: Grant) -> Grant:
        self.services.drafts.take_options(call)
        return grant

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        maker, drafts = self.services.maker, self.services.drafts
        if job.grant.draft:
            notes = await self.services.workspace.prepare_change(call, job.grant)
            async with maker.alone(call.place):
                if not (site := maker.site(call)):
                    raise ActionError("Not run: this thread's draft was dropped.")
                site = await make_way(site, analysis)
            job = replace(drafts.inside(job, site.draft, call), notes=(*job.notes, *notes))
        if job.grant.writable and job.watch and (site := maker.site(call)):
            with self.services.usage.bounding(site, job.watch):
                yield job
        else:
            yield job


@dataclass(frozen=True)
class SharedCheckout(CommandCheck):
    """Keeps a command from switching the branch of the channel's own checkout under another thread."""

    services: DraftServices

    name = "checkout"

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        if job.own_folders or not job.grant.writable or not any(map(_switches, analysis.all_calls)):
            yield job
            return
        place, store = call.place, self.services.store
        async with self.services.maker.alone(replace(place, thread="")):
            before = await self._branch(call)
            if self._is_another_threads(call, before):
                raise ActionError(
                    f"Not run: another thread is working on {before} in this channel's directory, and this would "
                    "switch its branch. `start_branch` gives this thread a draft of its own."
                )
            try:
                yield job
            finally:
                with anyio.CancelScope(shield=True):
                    after = await self._branch(call)
                if after != before:
                    store.write("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)", place.channel, place.thread, after)

    def _is_another_threads(self, call: Call, branch: str) -> bool:
        store, place = self.services.store, call.place
        sql = (
            "SELECT 1 FROM checkouts JOIN ledger USING (channel, thread) "
            "WHERE channel = ? AND thread != ? AND branch = ? AND at > ? LIMIT 1"
        )
        return bool(store.query(sql, place.channel, place.thread, branch, store.clock() - _BUSY_SECONDS).fetchone())

    async def _branch(self, call: Call) -> str:
        return (await self.services.workspace.script(own_job(call, _BRANCH))).decode(errors="replace").strip()


def _switches(call: Invocation) -> bool:
    restores_files = any(word.text == "--" for word in call.args[:-1])
    return call.label in ("git switch", "git checkout", "gh pr checkout") and not restores_files
