"""Tells a thread, and its model, how a background job stands and how it ended."""

from contextlib import suppress
from dataclasses import dataclass

from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Code, Footnote, Heading, Part
from shmobster.core.approvals.card import outcome_parts
from shmobster.core.outbox import Outbox
from shmobster.core.work import Work
from shmobster.errors import DoorError
from shmobster.features.jobs.records import JobRecord, JobRecords
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent
from shmobster.text import one_line

COMMAND_WIDTH = 200
MOST_TURNS = 20  # that jobs start for one mention, or a model could keep itself going for ever
_TAIL_LINES, _TAIL_CHARACTERS = 12, 1500


def last_lines(text: str) -> str:
    """As much of a job's output as its live message shows."""
    return "\n".join(text[-_TAIL_CHARACTERS:].split("\n")[-_TAIL_LINES:])


@dataclass(frozen=True)
class Reports:
    """Each post has a key, so that all of this may be done again after a crash."""

    settings: LiveSettings
    store: Store
    records: JobRecords
    ledger: Ledger
    outbox: Outbox
    work: Work

    async def show(self, job: JobRecord) -> None:
        """Post the job's live message, or bring it up to date."""
        command = Code(one_line(job.command, COMMAND_WIDTH), "bash")
        parts: list[Part] = [Heading(f"Job {job.id} has ended"), command]
        if not job.outcome:
            tail = [Code(job.tail)] if job.tail else []
            parts = [Heading(f"Job {job.id} is running"), command, *tail, Footnote(f'"stop {job.id}" ends it.')]
        with suppress(DoorError):  # someone may have deleted it
            reference = await self.outbox.send(job.place, parts, f"job:{job.id}/live", news=False)
            if job.tail or job.outcome:
                await self.outbox.update(job.place, reference, parts)

    def record_end(self, job: JobRecord) -> None:
        """Store the job's outcome, and add it to the ledger."""
        assert job.outcome
        with self.store.transaction():
            self.records.save(job)
            call, outcome = job.call(self.settings), job.outcome
            self.ledger.record(call, LedgerEvent.JOB_ENDED, "shell", job.command, outcome.recorded, outcome.status)

    async def report_end(self, job: JobRecord) -> None:
        """Show the outcome, and start the turn that gives it to the model."""
        assert job.outcome
        parts: list[Part] = [Heading(f"Result of job {job.id}"), Footnote(one_line(job.command, COMMAND_WIDTH))]
        siblings = [other for other in self.records.in_thread(job.place) if other.origin == job.origin]
        starts_turn = job.starts_turn and sum(other.starts_turn for other in siblings) <= MOST_TURNS
        message = [*parts, *outcome_parts(job.outcome)]
        await self.outbox.send(job.place, message, f"job:{job.id}/result", news=not starts_turn)
        if starts_turn:
            text = f"Background job {job.id} has ended.\n\n{job.command}\n{job.outcome.text}"
            self.work.start(Event(f"job:{job.id}", job.place, job.asker, text, Kind.DECISION, origin=job.origin))
        await self.show(job)
        job.reported = True
        self.records.save(job)
