"""Vetting's say on a shell command, on top of the gate's verdict."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Message, Text
from shmobster.core.command_check import CommandCheck, Review
from shmobster.errors import ActionError
from shmobster.features.vetting.kept import SCRIPTS, Kept
from shmobster.features.vetting.services import VettingServices
from shmobster.gate.verdict import Verdict
from shmobster.sandbox.job import Job, Mount
from shmobster.shell.analysis import Analysis
from shmobster.store.codec import load


@dataclass(frozen=True)
class InstallCheck(CommandCheck):
    """Stops an install, or puts its findings on its card, and records what an approval accepts."""

    services: VettingServices

    name = "vetting"

    async def review(self, call: Call, analysis: Analysis, verdict: Verdict) -> Review | None:
        if not any(one.traits.installs or one.is_("downloader", "server") for one in analysis.all_calls):
            return None
        from shmobster.features.vetting.channel import Channel
        from shmobster.features.vetting.command import review_command

        call.progress("Vetting what this would install")
        return await review_command(analysis, verdict, Channel(call, self.services))

    async def recheck(self, call: Call, kept: Any) -> str | None:
        if kept is None:
            return None
        from shmobster.features.vetting.channel import Channel
        from shmobster.features.vetting.command import changed_file

        return await changed_file(load(Kept, kept), Channel(call, self.services))

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        reviewed = Kept() if kept is None else load(Kept, kept)
        if call.approver and (kept or job.cleared):
            from shmobster.features.vetting.channel import Channel

            # An earlier command on the same card may have changed a file since the approval.
            if changed := await self.recheck(call, kept):
                raise ActionError(f"Not run: {changed}. Ask again, and it will be vetted as it is now.")
            Channel(call, self.services).memory.approve((*reviewed.versions, *job.cleared), call.approver.id)
        with _with_copies(reviewed, replace(job, own_registries=reviewed.registries)) as ready:
            yield ready

    @asynccontextmanager
    async def previewing(self, kept: Any, job: Job) -> AsyncIterator[tuple[Job, Message]]:
        reviewed = Kept() if kept is None else load(Kept, kept)
        texts = [part for one in reviewed.scripts for part in (Text(f"{one.url}, as it will run:"), Code(one.text))]
        with _with_copies(reviewed, job) as ready:
            yield ready, texts


@contextmanager
def _with_copies(kept: Kept, job: Job) -> Iterator[Job]:
    if not kept.scripts:
        yield job
        return
    with tempfile.TemporaryDirectory(prefix="shmobster-") as folder:
        for script in kept.scripts:
            Path(folder, script.name).write_bytes(script.text.encode())
        yield replace(job, mounts=(*job.mounts, Mount(Path(folder), SCRIPTS)))
