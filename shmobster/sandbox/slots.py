"""Decides when a job may start."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from shmobster.sandbox.job import Job

READS_IN_A_CHANNEL, CHANGES_IN_A_CHANNEL = 16, 8
READS, CHANGES = 64, 32


class _Role(Enum):
    """What an unapproved change plants for git is only undone when it ends. Until then, git gets no credentials."""

    PLANTS = auto()
    TRUSTS = auto()
    NEITHER = auto()

    @classmethod
    def of(cls, job: Job) -> "_Role":
        if job.grant.isolated:
            return cls.TRUSTS if re.search(r"\b(git|gh)\b", re.sub(r"['\"\\]", "", job.command)) else cls.NEITHER
        return (
            cls.PLANTS
            if job.grant.writable and not job.grant.git_config and not job.workspace_override
            else cls.NEITHER
        )


@dataclass(frozen=True)
class _Claim:
    channel: str
    writes: bool
    directory: Path
    role: _Role


class Slots:
    """Reads and changes are counted apart, and a channel's first of each never waits for another channel."""

    def __init__(self) -> None:
        self._running: list[_Claim] = []
        self._queues: dict[_Claim, dict[asyncio.Future[None], None]] = {}

    @asynccontextmanager
    async def hold(self, job: Job) -> AsyncIterator[None]:
        claim = _Claim(job.policy.id, job.grant.writable, job.policy.cwd, _Role.of(job))
        turn = asyncio.get_running_loop().create_future()
        self._queues.setdefault(claim, {})[turn] = None
        self._admit(claim)
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._running.remove(claim)
            turn.cancel()
            for waiting in tuple(self._queues):
                self._admit(waiting)

    def _admit(self, claim: _Claim) -> None:
        queue = self._queues[claim]
        while queue and ((turn := next(iter(queue))).cancelled() or self._has_room(claim)):
            del queue[turn]
            if not turn.cancelled():
                self._running.append(claim)
                turn.set_result(None)
        if not queue:
            del self._queues[claim]

    def _has_room(self, claim: _Claim) -> bool:
        roles = {claim.role, *(other.role for other in self._running if other.directory == claim.directory)}
        if claim.role is not _Role.NEITHER and {_Role.PLANTS, _Role.TRUSTS} <= roles:
            return False
        here, anywhere = (CHANGES_IN_A_CHANNEL, CHANGES) if claim.writes else (READS_IN_A_CHANNEL, READS)
        alike = [other.channel for other in self._running if other.writes == claim.writes]
        own = alike.count(claim.channel)
        return not own or (own < here and len(alike) < anywhere)
