"""The `jobs` and `stop ID` verbs, and what the model knows of a thread's jobs."""

from dataclasses import dataclass, replace
from functools import partial

from pydantic import Field

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Code, Heading, Part, People, Text
from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.ids import LENGTH, is_id
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.core.tool import Arguments, Tool
from shmobster.core.verb import Verb, VerbCall
from shmobster.errors import ActionError
from shmobster.features.jobs.command import Command
from shmobster.features.jobs.host import Host
from shmobster.features.jobs.records import JobRecords
from shmobster.features.jobs.reports import COMMAND_WIDTH, Reports
from shmobster.store.ledger import LedgerEvent
from shmobster.text import counted, one_line

MAX_LISTED = 20
_TOLD_OF = 10  # a thread's newest jobs


class CheckJobArguments(Arguments):
    """Read the latest output of one of this thread's background jobs, or stop it."""

    id: str
    stop: bool = Field(default=False, description="End the job, as when its server is no longer needed.")


class _StopOne(Verb):
    """Leaves "stop server" and the like to the model."""

    def match(self, text: str) -> tuple[str, ...] | None:
        found = super().match(text)
        return found if found and (is_id(found[0].lower()) or not found[0].isalpha()) else None


@dataclass(frozen=True)
class Jobs:
    """Shows and stops the commands that are under way."""

    host: Host
    reports: Reports

    async def show(self, said: VerbCall) -> None:
        """List all that runs or waits in the channel."""
        channel = said.call.place.channel
        commands = sorted(self.host.in_channel(channel), key=lambda command: not command.job.background)
        parts: list[Part] = [Heading(self.summary(channel)) if commands else Text("No command is running here.")]
        for command in commands[:MAX_LISTED]:
            parts += [
                People(f"{command.id}, {self._state(command)}, asked by", (command.call.asker.id,)),
                Code(one_line(command.job.command, COMMAND_WIDTH), "bash"),
            ]
        cards = said.approvals.requests.count_waiting(channel)
        facts = [
            f"{len(commands) - MAX_LISTED:,} more are not shown." if len(commands) > MAX_LISTED else "",
            "`stop ID` ends one." if commands else "",
            f"Waiting for approval: {counted(cards, 'request')}, which `pending` lists." if cards else "",
            *said.work.status(channel),
        ]
        await said.reply([*parts, Text("\n".join(filter(None, facts)))])

    def summary(self, channel: str) -> str:
        """How many commands run and wait in the channel."""
        commands = self.host.in_channel(channel)
        waiting = sum(bool(command.watch.waits_for) for command in commands)
        jobs = sum(command.job.background for command in commands)
        return f"Commands here: {len(commands) - waiting} running ({jobs} in the background), {waiting} waiting"

    async def stop(self, said: VerbCall) -> None:
        """End one command of this channel, by its own id or its request's."""
        call, wanted = said.call, said.arguments[0].lower()
        commands = [one for one in self.host.in_channel(call.place.channel) if wanted in (one.id, one.call.request_id)]
        if not commands:
            await said.reply(f"Nothing with the id {wanted} is running in this channel. `jobs` lists what is.")
        elif commands[0].call.asker.id != call.asker.id and not await said.is_approver():
            await said.whisper("Only the person who asked, or an approver, can stop this.")
        else:
            for command in commands:
                await self._end(command, call, "Stopped by a person")
            await said.reply(f"Stopped {wanted}.")

    async def check(self, given: CheckJobArguments, call: Call) -> str:
        """The model's tool. It stops only what its asker started."""
        records = {record.id: record for record in self.reports.records.in_thread(call.place)}
        if not (record := records.get(given.id.strip().lower())):
            raise ActionError(f"this thread has no background job {given.id[:20]!r}")
        command = next((one for one in self.host.in_channel(call.place.channel) if one.id == record.id), None)
        if not command:
            return f"Job {record.id} has ended. {record.outcome.text if record.outcome else ''}"
        if not given.stop:
            return f"Job {record.id} is {self._state(command)}.\nLatest output:\n{await command.watch.tail()}"
        if record.asker.id != call.asker.id:
            raise ActionError(
                f"someone else asked for job {record.id}. They, or an approver, can say `stop {record.id}`"
            )
        await self._end(command, call, "Stopped")
        return command.stopped().text

    async def references(self, _event: Event, call: Call) -> list[Reference]:
        """The true state of the thread's jobs, for the model."""
        lines = [
            f"{job.id}: {one_line(job.command, COMMAND_WIDTH)}: "
            + (f"ended. {job.outcome.headline}" if job.outcome else "still running.")
            for job in self.reports.records.in_thread(call.place)[-_TOLD_OF:]
        ]
        return [Reference("background jobs", labelled("background_jobs", "\n".join(lines)) if lines else "")]

    async def _end(self, command: Command, call: Call, why: str) -> None:
        command.stop(why)
        self.reports.ledger.record(call, LedgerEvent.STOPPED, "shell", command.job.command)
        await command.ended.wait()

    def _state(self, command: Command) -> str:
        minutes, seconds = divmod(int(self.reports.store.clock() - command.since), 60)
        age = f"{minutes} min" if minutes else f"{seconds} s"
        if command.watch.waits_for:
            return f"waiting for a slot for {age}"
        return f"running in the background for {age}" if command.job.background else f"running for {age}"


def build(services: Services) -> Feature:
    """The host of all commands, with its verbs, tool and chores."""
    records = JobRecords(services.store, services.outbox.door_name)
    reports = Reports(services.settings, services.store, records, services.ledger, services.outbox, services.work)
    host = Host(reports, services.tasks, services.workspace.explain)
    jobs = Jobs(host, reports)
    return Feature(
        command_hosts=[host],
        tools=[replace(Tool.of("check_job", CheckJobArguments, jobs.check), keeps_order=True)],
        verbs=[
            Verb("jobs", "list the commands that run or wait here", "jobs", jobs.show, urgent=True, for_approvers=True),
            _StopOne(
                "stop ID",
                "end one of them",
                rf"stop\s+(?:job\s+)?([a-z0-9]{{{LENGTH}}})",
                jobs.stop,
                urgent=True,
                for_approvers=True,
            ),
        ],
        references=[jobs.references],
        status=[jobs.summary],
        chores=[Chore(30, host.report_leftovers, at_start=True), Chore(3600, partial(_prune, records), per_door=False)],
    )


async def _prune(records: JobRecords) -> None:
    records.prune()
