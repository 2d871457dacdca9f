"""A shell command, with what it would install vetted on top of the gate's verdict."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.actions.shell import Shell
from shmobster.actions.workplace import directory
from shmobster.conversation.message import Code, Message, Part, Text
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.requests.action import Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.sandbox.job import Job, Mount
from shmobster.vetting.findings import Level
from shmobster.vetting.health import VETTING
from shmobster.vetting.seal import SCRIPTS, Seal, may_bring_in


@dataclass(frozen=True)
class VettedShell(Shell):
    """The gate judges the command as it was written. What runs, and what a card shows, is the sealed one."""

    seal: Seal | None = None
    copies: str = ""  # only while it runs: the folder that holds its scripts

    @property
    def summary(self) -> str:
        return self.seal.runs if self.seal else self.command

    async def assess(self, context: Context) -> Assessment:
        assessed = await super().assess(context)
        verdict = assessed.verdict
        is_read = verdict.decision is Decision.RUN and not verdict.changes
        if is_read or verdict.decision is Decision.REFUSE or not may_bring_in(self.command):
            return assessed
        from shmobster.vetting.command import vet_command

        context.progress("Vetting what this would install")
        if (vetting := await vet_command(self.command, context, directory(context))) is None:
            return assessed
        report, seal = vetting
        if report.level is Level.STOP:
            notes = (*report.lines()[1:], *(f"Corrected command: {command}" for command in report.corrected))
            refusal = Verdict(Decision.REFUSE, report.headline, notes=notes)
            return Assessment(self, refusal, (Code(self.command, "bash"), *report.parts()), announce=context.by_model)
        if report.level is Level.ASK:
            verdict = replace(verdict, decision=Decision.PARK, reason=VETTING + report.headline)
        shown: list[Part] = [Code(seal.runs, "bash"), *assessed.shown[1:], *report.parts()]
        if seal.runs != self.command:
            verdict = replace(
                verdict, notes=(*verdict.notes, f"So that it got what was vetted, it ran as: {seal.runs}")
            )
        if seal.scripts:
            shown += [
                Text("That runs the copy that was read, which Preview shows. It was asked for as:"),
                assessed.shown[0],
            ]
        assert isinstance(assessed.action, VettedShell)
        return Assessment(replace(assessed.action, seal=seal), verdict, tuple(shown))

    async def recheck(self, context: Context) -> str | None:
        if (changed := await super().recheck(context)) or not self.seal:
            return changed
        from shmobster.vetting.command import changed_since

        return await changed_since(self.seal, context, directory(context))

    def job(self, context: Context, grant: Grant) -> Job:
        job = super().job(context, grant)
        if not self.seal:
            return job
        copies = (Mount(Path(self.copies), SCRIPTS),) if self.copies else ()
        return replace(job, command=self.seal.runs, mounts=job.mounts + copies)

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        if not self.seal:
            return await super().perform(context, grant)
        from shmobster.vetting.channel import Channel
        from shmobster.vetting.command import changed_file

        channel = Channel(context, directory(context))
        # An earlier command on the same card may have changed a file since the approval.
        if changed := await changed_file(self.seal, channel):
            return Outcome(Status.REFUSED, f"Not run: {changed}. Ask again, and it will be vetted as it is now.")
        if context.approver:
            channel.memory.approve(self.seal.versions, context.approver.id)
        with self._with_copies() as ready:
            return await Shell.perform(ready, context, grant)

    async def preview(self, context: Context) -> Message:
        scripts = self.seal.scripts if self.seal else ()
        texts = [part for script in scripts for part in (Text(f"{script.url}, as it will run:"), Code(script.text))]
        with self._with_copies() as ready:
            return [*texts, *await Shell.preview(ready, context)]

    @contextmanager
    def _with_copies(self) -> Iterator["VettedShell"]:
        if not self.seal or not self.seal.scripts:
            yield self
            return
        with tempfile.TemporaryDirectory(prefix="shmobster-") as folder:
            for script in self.seal.scripts:
                Path(folder, script.name).write_bytes(script.text.encode())
            yield replace(self, copies=folder)
