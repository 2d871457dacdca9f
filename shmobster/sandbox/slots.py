"""Decides when a job may start."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from shmobster.errors import SandboxError
from shmobster.sandbox.job import Job


@dataclass(frozen=True)
class Lane:
    """A kind of job, which waits only for others of its kind."""

    name: str
    in_a_channel: int
    in_all: int


READS = Lane("reads", 16, 64)
CHANGES = Lane("changes", 8, 32)
APPROVED = Lane("approved commands", 8, 32)
SCRIPTS = Lane("file operations", 16, 64)
APPROVED_SCRIPTS = Lane("checks of approved requests", 16, 64)
JOBS = Lane("background jobs", 4, 32)
APPROVED_JOBS = Lane("approved background jobs", 4, 32)


def lane_of(job: Job) -> Lane:
    """What a person approved never shares a lane with what any member can start."""
    if job.background:
        return APPROVED_JOBS if job.approved else JOBS
    if job.own_script:
        return APPROVED_SCRIPTS if job.approved else SCRIPTS
    if job.approved:
        return APPROVED
    return CHANGES if job.grant.writable else READS


class Slots:
    """Counts each lane apart. A channel's first job in a lane never waits for another channel."""

    def __init__(self) -> None:
        self._here: Counter[tuple[Lane, str]] = Counter()
        self._in_all: Counter[Lane] = Counter()
        self._queues: dict[tuple[Lane, str], dict[asyncio.Future[None], None]] = {}

    @asynccontextmanager
    async def hold(self, job: Job) -> AsyncIterator[None]:
        """Wait for a slot, and keep it. A background job is refused instead, since it might wait for hours."""
        lane, channel = claim = lane_of(job), job.policy.id
        if obstacle := self._obstacle(lane, channel):
            if job.background:
                raise SandboxError(f"It was not started, because {obstacle}. `jobs` lists them; `stop ID` ends one.")
            if job.watch:
                job.watch.waits_for = obstacle
                job.watch.on_wait()
        turn = asyncio.get_running_loop().create_future()
        self._queues.setdefault(claim, {})[turn] = None
        self._admit(lane, channel)
        try:
            await turn
            if job.watch:
                job.watch.waits_for = ""
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._here[claim] -= 1
                self._in_all[lane] -= 1
            turn.cancel()
            # The channel that has least goes first.
            for waiting in sorted(self._queues, key=self._here.__getitem__):
                self._admit(*waiting)

    def _admit(self, lane: Lane, channel: str) -> None:
        queue = self._queues[lane, channel]
        while queue and ((turn := next(iter(queue))).cancelled() or not self._obstacle(lane, channel)):
            del queue[turn]
            if not turn.cancelled():
                self._here[lane, channel] += 1
                self._in_all[lane] += 1
                turn.set_result(None)
        if not queue:
            del self._queues[lane, channel]

    def _obstacle(self, lane: Lane, channel: str) -> str:
        own = self._here[lane, channel]
        if own >= lane.in_a_channel:
            return f"{own} {lane.name} are running in this channel, which is the most"
        if own and self._in_all[lane] >= lane.in_all:
            return f"the bot is running as many {lane.name} as it can, {own} of them in this channel"
        return ""
