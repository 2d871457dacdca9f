"""News for the operator, sent on the side so that no asker waits for it."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio

from shmobster.errors import ShmobsterError
from shmobster.store.database import Clock
from shmobster.waterfall.failures import Failure
from shmobster.waterfall.health import Health

log = logging.getLogger(__name__)
_QUIET_SECONDS = 6 * 3600  # a vendor that comes and goes is not news each time
_LAST_NOTICE_SECONDS = 2
_FAILURES_IN_A_ROW = {Failure.RATE_LIMITED: 3, Failure.TIMEOUT: 2}  # fewer are part of a normal day
_REJECTIONS_IN_A_ROW = 5  # by then the fault is in the vendor's settings, and not in the requests


class Notices:
    """Decides what the operator hears about vendors, and sends it."""

    def __init__(self, tell_operator: Callable[[str], Awaitable[None]], clock: Clock) -> None:
        self._tell_operator, self._clock = tell_operator, clock
        self._quiet_until: dict[str, float] = {}

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        """Send notices while this is open. Those under way at the end get a moment to arrive."""
        async with anyio.create_task_group() as self._tasks:
            yield
            self._tasks.cancel_scope.deadline = anyio.current_time() + _LAST_NOTICE_SECONDS

    def once(self, subject: str, text: str) -> None:
        """Send the text, unless this subject came up lately."""
        if self._quiet_until.get(subject, 0) <= self._clock():
            self._quiet_until[subject] = self._clock() + _QUIET_SECONDS
            self._tasks.start_soon(self._send, text)

    def report(self, name: str, health: Health) -> None:
        """Tell of an account that has gone down, or that rejects every request."""
        if health.rejections >= _REJECTIONS_IN_A_ROW:
            news = f"The model vendor {name} has taken none of its last {health.rejections} requests"
            self.once(f"{name} rejects", f"{news} ({Failure.REJECTED.words}). {Failure.REJECTED.fix}")
        failure = health.failure
        if not failure or failure in (Failure.AT_OWN_LIMIT, health.reported):
            return
        if health.streak >= _FAILURES_IN_A_ROW.get(failure, 1) and (not health.reported or failure.needs_a_person):
            health.reported = failure
            self.once(f"{name} {failure}", f"The model vendor {name} is {health}. {failure.fix}")

    async def _send(self, text: str) -> None:
        try:
            await self._tell_operator(text)
        except ShmobsterError as error:
            log.warning("The operator could not be told: %s", error)
