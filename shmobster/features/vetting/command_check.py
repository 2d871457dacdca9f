"""Vets what a command would install, on top of the gate's verdict."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Message, Part, Text
from shmobster.core.command_check import CommandCheck, Review
from shmobster.errors import ActionError
from shmobster.features.vetting.findings import Level
from shmobster.features.vetting.pinned import SCRIPTS, PinnedInstall
from shmobster.features.vetting.services import VettingServices
from shmobster.gate.verdict import Decision, Verdict
from shmobster.sandbox.job import Job, Mount
from shmobster.shell.analysis import Analysis
from shmobster.store.codec import dump, load


@dataclass(frozen=True)
class InstallCheck(CommandCheck):
    """Pins an install to what was vetted, or stops it."""

    services: VettingServices

    name = "vetting"

    async def review(self, call: Call, analysis: Analysis, verdict: Verdict) -> Review | None:
        command = analysis.command
        if not any(one.traits.installs or one.is_("downloader", "server") for one in analysis.all_calls):
            return None
        from shmobster.features.vetting.command import vet_command

        call.progress("Vetting what this would install")
        if (vetting := await vet_command(analysis, call, self.services)) is None:
            return None
        report, pinned = vetting
        shown: list[Part] = list(report.parts())
        if report.level is Level.STOP:
            notes = (*report.lines()[1:], *(f"Corrected command: {command}" for command in report.corrected))
            return Review(Verdict(Decision.REFUSE, report.headline, notes=notes), tuple(shown))
        if report.level is Level.ASK:
            verdict = replace(verdict, decision=Decision.PARK, reason=f"vetting found: {report.headline}", is_firm=True)
        if pinned.runs != command:
            ran_as = f"So that it got what was vetted, it ran as: {pinned.runs}"
            verdict = replace(verdict, notes=(*verdict.notes, ran_as))
        if pinned.scripts:
            shown += [
                Text("That runs the copy that was read, which Preview shows. It was asked for as:"),
                Code(command, "bash"),
            ]
        return Review(verdict, tuple(shown), pinned.runs, dump(pinned))

    async def recheck(self, call: Call, kept: Any) -> str | None:
        if kept is None:
            return None
        from shmobster.features.vetting.command import changed_since

        return await changed_since(load(PinnedInstall, kept), call, self.services)

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        if kept is None:
            yield job
            return
        from shmobster.features.vetting.channel import Channel
        from shmobster.features.vetting.command import changed_file

        pinned, channel = load(PinnedInstall, kept), Channel(call, self.services)
        # An earlier command on the same card may have changed a file since the approval.
        if changed := await changed_file(pinned, channel):
            raise ActionError(f"Not run: {changed}. Ask again, and it will be vetted as it is now.")
        if call.approver:
            channel.memory.approve(pinned.versions, call.approver.id)
        with _with_copies(pinned, job) as ready:
            yield ready

    @asynccontextmanager
    async def previewing(self, kept: Any, job: Job) -> AsyncIterator[tuple[Job, Message]]:
        pinned = PinnedInstall(job.command) if kept is None else load(PinnedInstall, kept)
        texts = [part for one in pinned.scripts for part in (Text(f"{one.url}, as it will run:"), Code(one.text))]
        with _with_copies(pinned, job) as ready:
            yield ready, texts


@contextmanager
def _with_copies(pinned: PinnedInstall, job: Job) -> Iterator[Job]:
    if not pinned.scripts:
        yield job
        return
    with tempfile.TemporaryDirectory(prefix="shmobster-") as folder:
        for script in pinned.scripts:
            Path(folder, script.name).write_bytes(script.text.encode())
        yield replace(job, mounts=(*job.mounts, Mount(Path(folder), SCRIPTS)))
