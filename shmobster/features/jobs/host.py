"""Runs each command that has passed the gate, and knows all that are under way."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.conversation.message import Code, Footnote, Message, Text
from shmobster.core.action import Outcome
from shmobster.core.command_host import CommandHost, RunJob
from shmobster.core.ids import new_id
from shmobster.errors import DoorError, ShmobsterError, StoreError, first_cause
from shmobster.features.jobs.command import Command
from shmobster.features.jobs.records import JobRecord
from shmobster.features.jobs.reports import COMMAND_WIDTH, Reports, last_lines
from shmobster.sandbox.job import Job, Watch
from shmobster.settings.policy import Policy
from shmobster.store.ledger import Status
from shmobster.text import one_line

log = logging.getLogger(__name__)

FIRST_SECONDS = 1.0  # a job that ends within these is answered like any command
NOTICE_AFTER = 2.0  # seconds of waiting for a slot
UPDATE_EVERY = 2.5  # seconds, for each running job: Slack allows a workspace about 50 updates a minute
_SLOWEST_UPDATES = 60
_DIED = "The bot was interrupted while this ran, and the job ended with it. It will not be run again."
_RESTORED = "The records were restored from a backup, so I cannot tell how this ended. It will not be run again."
_BUG = Outcome(Status.UNKNOWN, "shmobster itself failed while running this. The operator's log has the cause.")


class Host(CommandHost):
    """Foreground commands are only in memory. Background jobs are also in the store."""

    def __init__(self, reports: Reports, tasks: TaskGroup, explain: Callable[[Call, Exception], str]) -> None:
        self._reports, self._tasks, self._explain = reports, tasks, explain
        self._records, self._store = reports.records, reports.store
        self._commands: dict[str, Command] = {}
        self._attended: set[str] = set()  # jobs whose end a task of this run will report

    def in_channel(self, channel: str) -> list[Command]:
        """What runs or waits there, oldest first."""
        return [command for command in self._commands.values() if command.call.place.channel == channel]

    def has_jobs(self, place: Place) -> bool:
        return any(command.job.background and command.call.place == place for command in self._commands.values())

    async def run(self, call: Call, job: Job, run: RunJob) -> Outcome:
        if job.background and (earlier := self._records.by_key(call.key)):
            return earlier.outcome or (
                _started(earlier) if earlier.id in self._commands else Outcome(Status.UNKNOWN, _DIED)
            )
        watch = Watch(on_wait=lambda: self._tasks.start_soon(self._tell_of_wait, command))
        job = replace(job, watch=watch, thread=call.place.thread)
        command = Command(self._unused_id(), call, job, watch, self._store.clock())
        self._commands[command.id] = command
        if job.background:
            return await self._start(command, run)
        try:
            return await self._run(command, run)
        except anyio.get_cancelled_exc_class():
            self._keep_output(command)
            raise

    async def report_leftovers(self) -> None:
        """Report the jobs that the last run of the bot took with it, and any end that could not be posted."""
        for record in self._records.unreported():
            if record.id not in self._attended:
                is_restored = record.began < self._reports.ledger.restored_at()
                record.starts_turn &= not is_restored  # that turn may have been taken since the backup
                if not record.outcome:
                    record.outcome = Outcome(Status.UNKNOWN, _RESTORED if is_restored else _DIED, record.tail)
                    self._reports.record_end(record)
                await self._report(record)

    def _unused_id(self) -> str:
        while (candidate := new_id()) in self._commands or self._records.has(candidate):
            pass
        return candidate

    async def _run(self, command: Command, run: RunJob) -> Outcome:
        try:
            with command.scope:
                return await run(command.job)
            return command.stopped()
        finally:
            del self._commands[command.id]
            command.ended.set()

    async def _start(self, command: Command, run: RunJob) -> Outcome:
        call, handed_over = command.call, anyio.Event()
        facts = (call.key, call.place, call.asker, call.origin, call.request_id, command.job.command, command.since)
        record = JobRecord(command.id, *facts)
        self._tasks.start_soon(self._see_through, command, run, record, handed_over)
        try:
            while not command.watch.has_begun and not command.ended.is_set():
                await anyio.sleep(0.02)
            with anyio.move_on_after(FIRST_SECONDS):
                await command.ended.wait()
            tail = await command.watch.tail()
            if record.outcome:
                return record.outcome
            record.tail = last_lines(tail)
            self._attended.add(record.id)
            await self._store.when_possible(lambda: self._records.save(record))
            return replace(_started(record), body=record.tail, posted=True)
        except BaseException:
            command.stop("Stopped")
            raise
        finally:
            handed_over.set()

    async def _see_through(self, command: Command, run: RunJob, record: JobRecord, handed_over: anyio.Event) -> None:
        """Run the job. If its turn has gone on without it, show its output meanwhile, and report its end."""
        async with anyio.create_task_group() as beside:
            beside.start_soon(self._follow, command, record, handed_over)
            try:
                with self._reports.work.stoppable(record.place, record.asker):
                    record.outcome = await self._run_explaining(command, run)
                    record.starts_turn = command.call.by_model and not command.scope.cancel_called
            except anyio.get_cancelled_exc_class():
                command.why_stopped = "The bot was shut down, and the job with it,"
                record.outcome = replace(command.stopped(), notes=("It will not be run again.",))
                if record.id in self._attended:  # the next run reports it
                    with suppress(StoreError):
                        self._reports.record_end(record)
                raise
            record.outcome = record.outcome or command.stopped()
            beside.cancel_scope.cancel()  # the outcome is stored now, even if the door is slow
        await handed_over.wait()
        if record.id in self._attended:
            with _logging_failure(record.id):
                await self._store.when_possible(lambda: self._reports.record_end(record))
                await self._report(record)
            self._attended.remove(record.id)

    async def _run_explaining(self, command: Command, run: RunJob) -> Outcome:
        try:
            return await self._run(command, run)
        except Exception as raised:
            if isinstance(error := first_cause(raised), ShmobsterError):
                return Outcome(Status.FAILED, self._explain(command.call, error))
            log.exception("A background job failed")
            return _BUG

    async def _report(self, record: JobRecord) -> None:
        try:
            await self._reports.report_end(record)
        except DoorError as error:  # trying again would not help
            log.warning("The end of job %s could not be shown: %s", record.id, error)
            record.reported = True
            self._records.save(record)

    async def _follow(self, command: Command, record: JobRecord, handed_over: anyio.Event) -> None:
        """Keep the live message current, and end the job if its policy takes away something that it has."""
        await handed_over.wait()
        shown, due = None, 0.0
        while record.id in self._attended and not command.ended.is_set():
            if _is_narrower(command.call.under(self._reports.settings).policy, command.job):
                command.stop("This channel's policy was narrowed, so it was stopped")
            elif anyio.current_time() >= due:
                with _logging_failure(record.id), suppress(StoreError):
                    record.tail = last_lines(await command.watch.tail())
                    if record.tail != shown:
                        self._records.save(record)
                        await self._reports.show(record)
                        shown = record.tail
                slower_with_age = min((self._store.clock() - record.began) / 30, _SLOWEST_UPDATES)
                due = anyio.current_time() + max(UPDATE_EVERY * len(self._attended), slower_with_age)
            with anyio.move_on_after(0.5):
                await command.ended.wait()

    async def _tell_of_wait(self, command: Command) -> None:
        await anyio.sleep(NOTICE_AFTER)
        if command.watch.waits_for and not command.ended.is_set():
            text = f"This waits, because {command.watch.waits_for}. `jobs` lists them, and `stop ID` ends one."
            await self._say(command, [Text(text)], "waiting")

    def _keep_output(self, command: Command) -> None:
        """Its turn was stopped, so nothing else will show what it had printed."""
        if command.watch.output.strip():
            message: Message = [Code(command.watch.output), Text("That is what it had printed when it was stopped.")]
            self._tasks.start_soon(self._say, command, message, "output")

    async def _say(self, command: Command, message: Message, name: str) -> None:
        await anyio.lowlevel.checkpoint()  # when the bot is ending, nothing is begun
        label = Footnote(one_line(command.job.command, COMMAND_WIDTH))
        with _logging_failure(command.id), suppress(ShmobsterError):
            await self._reports.outbox.send(command.call.place, [label, *message], f"{command.call.key}/{name}")


@contextmanager
def _logging_failure(command_id: str) -> Iterator[None]:
    """These tasks belong to the bot, which an error in one would end."""
    try:
        yield
    except Exception:
        log.exception("The thread of command %s could not be told about it", command_id)


def _started(record: JobRecord) -> Outcome:
    note = "It has not finished. Its result will come in a new turn, so do not wait or poll for it."
    return Outcome(Status.DONE, f"Running in the background as job {record.id}.", notes=(note,))


def _is_narrower(now: Policy, job: Job) -> bool:
    then = job.policy
    if now is then:
        return False
    lost = any(set(getattr(then, name)) - set(getattr(now, name)) for name in ("hosts", "mounts", "github_repos"))
    withdrawn = set(job.grant.credentials) - set(now.credentials) or (
        job.grant.aws and now.aws_profile != then.aws_profile
    )
    hidden = set(now.exclude) - set(then.exclude) or now.cwd != then.cwd
    return bool(lost or withdrawn or hidden or (job.grant.writable and now.mode == "read-only"))
