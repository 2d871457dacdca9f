"""Slack's own status for a thread, with its stop button, in workspaces that offer them to the app."""

import logging
import time
from collections import Counter
from weakref import WeakValueDictionary

import anyio
from anyio.abc import TaskGroup

from shmobster.conversation.incoming import Place
from shmobster.doors.slack.api import Api, RefusedError
from shmobster.errors import DoorError

log = logging.getLogger(__name__)
_WORKING, _WAITING, _IDLE = "processing", "suspended", "active"
_NOT_OFFERED = ("feature_disabled", "missing_scope", "unknown_method", "not_allowed", "not_authorized", "no_permission")
_ASK_AGAIN_SECONDS = 3_600
_CALL_SECONDS = 30


class Sessions:
    """Shows a thread as at work while anything runs in it, and as suspended while a card waits. It is best effort."""

    def __init__(self, api: Api, tasks: TaskGroup) -> None:
        self._api, self._tasks = api, tasks
        self._working: Counter[Place] = Counter()
        self._cards: dict[Place, set[str]] = {}
        self._sending: WeakValueDictionary[Place, anyio.Lock] = WeakValueDictionary()
        self._off_until = 0.0

    async def begin(self, place: Place) -> bool:
        """Count one more piece of work in the thread. Returns whether Slack now shows that."""
        self._working[place] += 1
        return await self._send(place)

    def end(self, place: Place) -> None:
        """The work that `begin` counted has ended."""
        self._working -= Counter([place])
        self.restate(place)

    def card_changed(self, place: Place, reference: str, *, is_open: bool) -> None:
        """A card was posted, or shown in a new state."""
        others = self._cards.pop(place, set()) - {reference}
        if cards := (others | {reference} if is_open else others):
            self._cards[place] = cards
        if not self._working[place]:
            self.restate(place)

    def restate(self, place: Place) -> None:
        """Tell Slack the thread's present status, without waiting."""
        if self._is_offered(place):
            self._tasks.start_soon(self._send, place)

    def _is_offered(self, place: Place) -> bool:
        return bool(place.thread) and time.monotonic() >= self._off_until

    async def _send(self, place: Place) -> bool:
        async with self._sending.setdefault(place, anyio.Lock(fast_acquire=True)):
            if not self._is_offered(place):
                return False
            status = _WORKING if self._working[place] else _WAITING if place in self._cards else _IDLE
            arguments = {"channel_id": place.channel, "thread_ts": place.thread, "status": status}
            try:
                await self._api.call("agents.sessions.setStatus", arguments, timeout=_CALL_SECONDS)
            except DoorError as error:
                if isinstance(error, RefusedError) and error.code in _NOT_OFFERED:
                    self._off_until = time.monotonic() + _ASK_AGAIN_SECONDS
                log.info("Slack shows no status for %s: %s", place.thread, error)
                return False
            return True
