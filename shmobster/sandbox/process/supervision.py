"""Runs one job in a ready process, and stops it at its limits."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable

import anyio

from shmobster.errors import SandboxError
from shmobster.offload import off_loop
from shmobster.sandbox.job import Job, Result
from shmobster.sandbox.process.cgroups import ran_out_of_memory
from shmobster.sandbox.process.disk import RATIONED
from shmobster.sandbox.process.envoy import Envoy
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.sandbox.process.priority import lower_priority, lower_session_priority
from shmobster.sandbox.process.sandbox_process import KILLED, SandboxProcess, script
from shmobster.sandbox.process.usage import SHARED_TABLES, count_processes, excess, out_of_memory, thread_limit

OUTPUT_MB, RAW_MB = 256, 64
TIMED_OUT = 124
_TICK, _SHORTEST_TICK = 0.04, 0.002
_SETTLED_SECONDS = 0.5  # a command that has run so long is worth a process that finds its System V memory
_STARTS_A_SECOND = 10_000  # about the most processes that a loop can start
_TAIL_CHARACTERS = 8000
# Unconfined, nothing else would end the command if the bot were killed.
_DIE_WITH_THE_BOT = "( { read -ru $1; kill -9 0; } </dev/null >/dev/null 2>&1 & )"


class Supervision:
    """One command, from its start to its result.

    `breach` returns a note once the command may no longer go on, nor its output be shown.
    """

    def __init__(self, process: SandboxProcess, job: Job, breach: Callable[[], str | None]) -> None:
        self._process, self._job, self._breach = process, job, breach
        self._ends, self._raw = HeadTailBuffer(job.output_limit), bytearray()
        self._loop = asyncio.get_running_loop()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._measuring: asyncio.Task[None] | None = None

    def begin(self, env: dict[str, str], directory: str) -> None:
        """Start the command."""
        job, process = self._job, self._process
        setup = ["ulimit -c 0"]
        if process.launch_spec.bwrap:
            setup.append(f"ulimit -u {2 * thread_limit(job.policy)} 2>/dev/null")
        else:
            setup.append(_DIE_WITH_THE_BOT)
        setup += ["ulimit -f 1024"] if process.is_rationed else []
        if job.stream:
            setup.append("exec <&$1 >&$1")
        else:
            setup += [] if job.stdin else ["exec </dev/null"]
            setup += [] if job.raw else ["exec 2>&1"]
        text = script(job.command, env, directory, "; ".join(setup))
        if not job.own_script:
            lower_priority(process.init)
        process.begin(text, job.stdin, self._keep_raw if job.raw else self._keep, self._keep)
        if job.stream:
            job.stream(process.stream())

    async def result(self, clean: Callable[[str], str]) -> Result:
        """Wait for the end. If this is cancelled, the command may tidy up, and the job's watch gets its output."""
        job, process = self._job, self._process
        if job.watch:
            job.watch.has_begun, job.watch.tail = True, lambda: self._tail(clean)
            job.watch.stop = process.stop
        try:
            code = await self._finished()
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True):
                if job.grant.writable or not job.own_script:
                    process.terminate(KILLED, "Stopped.")
                    await self._finished()
                if job.watch and not self._breach():
                    job.watch.output = await self._output(clean)
            raise
        if breach := self._breach():
            return Result(KILLED, "", (breach,))
        if len(self._raw) > RAW_MB << 20:
            raise SandboxError(f"That is more than {RAW_MB} MB, which is the most that can be read at once.")
        if process.cgroup and ran_out_of_memory(process.cgroup):
            process.stop(out_of_memory(job.policy))
        code, *notes = process.stopped or (code,)
        if code and process.is_rationed:
            notes.append(RATIONED)
        with anyio.CancelScope(shield=True):  # it has ended, and a late `stop` must not make its result unknown
            output = await self._output(clean)
        return Result(code, output, tuple(notes), bytes(self._raw))

    async def _finished(self) -> int:
        policy = self._job.policy
        setting, seconds = ("job_timeout", policy.job_timeout) if self._job.background else ("timeout", policy.timeout)
        late = f"Stopped after {seconds:g} s (`{setting}` in the channel's policy)."
        self._timers["end"] = self._loop.call_later(seconds, self._process.terminate, TIMED_OUT, late)
        if self._process.launch_spec.bwrap:
            self._timers["look"] = self._loop.call_later(_TICK, self._start_measuring)
            self._count_later(policy.max_processes)
        try:
            return await self._process.finished()
        finally:
            for timer in self._timers.values():
                timer.cancel()
            if self._measuring:
                self._measuring.cancel()

    async def _output(self, clean: Callable[[str], str]) -> str:
        return await off_loop(self._job.policy.id, self._ends.text, clean, size=self._ends.size)

    async def _tail(self, clean: Callable[[str], str]) -> str:
        text, unsafe = self._ends.latest()
        if self._breach():
            return ""
        lines = (await off_loop(self._job.policy.id, clean, text, size=len(text)))[unsafe:][-_TAIL_CHARACTERS:]
        shown = [line.rstrip("\r").rpartition("\r")[2] for line in lines.rstrip().split("\n")]
        return "\n".join(shown)

    def _start_measuring(self) -> None:
        self._measuring = asyncio.create_task(self._measure())

    async def _measure(self) -> None:
        """Look at its memory and threads again and again, from a thread, and less often when that is slow."""
        init, policy, tables = self._process.init, self._job.policy, list[int]()
        settled: float | None = time.monotonic() + _SETTLED_SECONDS
        is_lowered = self._job.own_script

        def look(descriptors: list[int]) -> tuple[str | None, float]:
            started = time.thread_time()
            try:
                return excess(
                    init, policy, descriptors, tmp_in_memory=not self._job.own_folders
                ), time.thread_time() - started
            finally:
                for descriptor in descriptors:
                    os.close(descriptor)

        with contextlib.ExitStack() as stack:
            while not (note := self._breach()):
                is_lowered = is_lowered or lower_session_priority(init)
                if settled and time.monotonic() > settled:
                    settled, tables = None, await _shared_tables(init, stack)
                # The thread gets copies, since it may outlast this task.
                note, cost = await self._loop.run_in_executor(None, lambda: look([*map(os.dup, tables)]))  # noqa: B023
                if note:
                    break
                await asyncio.sleep(max(_TICK, 50 * cost))
        self._process.stop(note)

    def _count(self) -> None:
        started, most = time.thread_time(), self._job.policy.max_processes
        if (room := most - count_processes(self._process.init)) < 0:
            self._process.stop(f"Stopped: it had more than {most} processes (`max_processes` in the channel's policy).")
        else:
            self._count_later(room, time.thread_time() - started)

    def _count_later(self, room: int, cost: float = 0) -> None:
        """Count again before a burst could fill the room that is left."""
        wait = max(min(_TICK, room / _STARTS_A_SECOND), _SHORTEST_TICK, 10 * cost)
        self._timers["count"] = self._loop.call_later(wait, self._count)

    def _keep(self, data: bytes) -> None:
        self._ends.add(data)
        if self._ends.size > OUTPUT_MB << 20 and not self._job.background:
            self._process.stop(f"Stopped: it printed more than {OUTPUT_MB} MB.")

    def _keep_raw(self, data: bytes) -> None:
        self._raw += data
        if len(self._raw) > RAW_MB << 20:
            self._process.kill()


async def _shared_tables(init: int, owner: contextlib.ExitStack) -> list[int]:
    tables = []
    with contextlib.suppress(OSError):  # it has ended, or the kernel has none
        async with contextlib.aclosing(Envoy(init)) as envoy:
            for name in SHARED_TABLES:
                tables.append(await envoy.shared_table(name))
                owner.callback(os.close, tables[-1])
    return tables
