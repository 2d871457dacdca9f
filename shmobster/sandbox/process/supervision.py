"""Runs one job in a ready cell, and stops it at its limits."""

import asyncio
import time
from collections.abc import Callable

from shmobster.errors import SandboxError
from shmobster.sandbox.job import Job, Result
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.sandbox.process.sandbox_process import SandboxProcess, script
from shmobster.sandbox.process.usage import excess, processes_under, thread_limit

OUTPUT_MB, RAW_MB = 256, 64
TIMED_OUT, KILLED = 124, 137
_TICK, _SHORTEST_TICK = 0.04, 0.002
_STARTS_A_SECOND = 10_000  # about the most processes that a loop can start
# Unconfined, nothing else would end the command if the bot were killed.
_DIE_WITH_THE_BOT = "( { read -ru $1; kill -9 0; } </dev/null >/dev/null 2>&1 & )"


class Supervision:
    """`breach` returns a note once the command may no longer go on, nor its output be shown."""

    def __init__(self, cell: SandboxProcess, job: Job, breach: Callable[[], str | None]) -> None:
        self._cell, self._job, self._breach = cell, job, breach
        self._ends, self._raw = HeadTailBuffer(job.output_limit), bytearray()
        self._stopped: tuple[int, str] | None = None
        self._loop = asyncio.get_running_loop()

    def begin(self, env: dict[str, str], directory: str) -> None:
        job = self._job
        setup = ["ulimit -c 0"]
        if self._cell.launch_spec.bwrap:
            setup.append(f"ulimit -u {2 * thread_limit(job.policy)} 2>/dev/null")
        else:
            setup.append(_DIE_WITH_THE_BOT)
        setup += [] if job.stdin else ["exec </dev/null"]
        setup += [] if job.raw else ["exec 2>&1"]
        text = script(job.command, env, directory, "; ".join(setup))
        self._cell.begin(text, job.stdin, self._keep_raw if job.raw else self._keep, self._keep)

    async def result(self, clean: Callable[[str], str]) -> Result:
        seconds = self._job.policy.timeout
        late = f"Stopped after {seconds:g} s (`timeout` in the channel's policy)."
        deadline = self._loop.call_later(seconds, self._stop, TIMED_OUT, late)
        self._next_look = self._loop.call_later(_TICK, self._look)
        self._count_later(self._job.policy.max_processes)
        try:
            code = await self._cell.finished()
        finally:
            deadline.cancel()
            self._next_look.cancel()
            self._next_count.cancel()
        if breach := self._breach():
            return Result(KILLED, "", (breach,))
        if len(self._raw) > RAW_MB << 20:
            raise SandboxError(f"That is more than {RAW_MB} MB, which is the most that can be read at once.")
        code, notes = (self._stopped[0], self._stopped[1:]) if self._stopped else (code, ())
        return Result(code, self._ends.text(clean), notes, bytes(self._raw))

    def _stop(self, code: int, note: str) -> None:
        self._stopped = self._stopped or (code, note)
        self._cell.kill()

    def _look(self) -> None:
        started = time.thread_time()
        if self._cell.launch_spec.bwrap and (note := self._breach() or excess(self._cell.init, self._job.policy)):
            self._stop(KILLED, note)
        else:  # a large sandbox is looked at less often, so that this never takes much of the event loop
            self._next_look = self._loop.call_later(max(_TICK, 30 * (time.thread_time() - started)), self._look)

    def _count(self) -> None:
        started, most = time.thread_time(), self._job.policy.max_processes
        room = most - len(processes_under(self._cell.init)) if self._cell.launch_spec.bwrap else most
        if room < 0:
            self._stop(KILLED, f"Stopped: it had more than {most} processes (`max_processes` in the channel's policy).")
        else:
            self._count_later(room, time.thread_time() - started)

    def _count_later(self, room: int, cost: float = 0) -> None:
        """Before a burst could fill the room that is left."""
        wait = max(min(_TICK, room / _STARTS_A_SECOND), _SHORTEST_TICK, 10 * cost)
        self._next_count = self._loop.call_later(wait, self._count)

    def _keep(self, data: bytes) -> None:
        self._ends.add(data)
        if self._ends.size > OUTPUT_MB << 20:
            self._stop(KILLED, f"Stopped: it printed more than {OUTPUT_MB} MB.")

    def _keep_raw(self, data: bytes) -> None:
        self._raw += data
        if len(self._raw) > RAW_MB << 20:
            self._cell.kill()
