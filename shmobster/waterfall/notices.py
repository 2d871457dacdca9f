"""News for the operator, sent on the side so that no asker waits for it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from shmobster.errors import ShmobsterError
from shmobster.store.database import Clock

log = logging.getLogger(__name__)
_QUIET_SECONDS = 6 * 3600  # a vendor that comes and goes is not news each time


class Notices:
    def __init__(self, tell_operator: Callable[[str], Awaitable[None]], clock: Clock) -> None:
        self._tell_operator, self._clock = tell_operator, clock
        self._quiet_until: dict[str, float] = {}
        self._sending: set[asyncio.Task[None]] = set()

    def once(self, subject: str, text: str) -> None:
        if self._quiet_until.get(subject, 0) <= self._clock():
            self._quiet_until[subject] = self._clock() + _QUIET_SECONDS
            task = asyncio.create_task(self._send(text))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def sent(self) -> None:
        if self._sending:
            await asyncio.wait(self._sending)

    def abandon(self) -> None:
        for task in self._sending:
            task.cancel()

    async def _send(self, text: str) -> None:
        try:
            await self._tell_operator(text)
        except ShmobsterError as error:
            log.warning("The operator could not be told: %s", error)
