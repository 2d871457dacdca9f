"""Shows that a turn is under way: a status or a reaction at once, and one progress message if it takes a while.

All of it is best effort. It runs beside the turn, and gives way to answers.
"""

import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import TaskGroup

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Footnote
from shmobster.doors.slack import events, messages
from shmobster.doors.slack.api import Api, ThrottledError, UnreachableError
from shmobster.doors.slack.pages import paginate
from shmobster.doors.slack.sessions import Sessions
from shmobster.errors import DoorError
from shmobster.text import one_line

log = logging.getLogger(__name__)
REACT_AFTER = 0.2  # seconds; a turn that ends sooner shows nothing
POST_AFTER = 2.0
UPDATE_EVERY = 2.0
MAX_REACTIONS = 50  # at one time: as many as Slack allows in a minute
MAX_MESSAGES_IN_CHANNEL = 3  # at one time: Slack allows a channel about one post a second, and answers need them
_REPLAY_SECONDS = 60
_MAX_SWEEPS = 100
_MAX_STEP = 120


class _Turn:
    def __init__(self, event: Event) -> None:
        self.event, self.key = event, f"{event.key}/progress"
        self.step = ""
        self.ended = anyio.Event()
        self.reacted = False
        self.message = ""  # its ts
        self.in_doubt = False  # there may be a message whose ts is not known

    def report(self, step: str) -> None:
        self.step = step

    async def outlasts(self, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await self.ended.wait()
        return not self.ended.is_set()


class Signals:
    """Puts up each turn's signs of progress, and takes them down."""

    def __init__(self, api: Api, tasks: TaskGroup, sessions: Sessions) -> None:
        self._api, self._tasks, self._sessions = api, tasks, sessions
        self._started = time.time()
        self._reactions = self._sweeps = 0
        self._narrated: defaultdict[str, set[_Turn]] = defaultdict(set)  # by channel

    @asynccontextmanager
    async def working(self, event: Event) -> AsyncIterator[Progress]:
        turn = _Turn(event)
        self._tasks.start_soon(self._accompany, turn)
        try:
            yield turn.report
        finally:
            turn.ended.set()

    async def _accompany(self, turn: _Turn) -> None:
        event = turn.event
        # What was under way before this process began may have left its signs behind. It is taken up first.
        began = float(event.ts) if event.ts else time.time() - _REPLAY_SECONDS
        if began < self._started and self._sweeps < _MAX_SWEEPS:
            self._sweeps += 1
            turn.in_doubt, turn.reacted = True, event.kind is Kind.MENTION
        reacts = False
        if await turn.outlasts(REACT_AFTER):
            has_status = await self._sessions.begin(event.place)
            if reacts := not has_status and event.kind is Kind.MENTION and self._reactions < MAX_REACTIONS:
                self._reactions += 1
                turn.reacted |= await self._react(event)
            await self._narrate(turn)
            self._sessions.end(event.place)
        elif turn.in_doubt and event.kind is not Kind.CLICK:
            self._sessions.restate(event.place)
        await self._tidy(turn)
        # Only now, so that signs are never put up faster than Slack lets them be taken down.
        self._reactions -= reacts
        self._narrated[event.place.channel].discard(turn)

    async def _react(self, event: Event) -> bool:
        """Whether the reaction may be there."""
        try:
            await self._api.attempt("reactions.add", _reaction(event))
        except DoorError as error:
            return isinstance(error, UnreachableError)
        return True

    async def _narrate(self, turn: _Turn) -> None:
        narrated, shown, wait = self._narrated[turn.event.place.channel], "", POST_AFTER - REACT_AFTER
        while await turn.outlasts(wait):
            wait = UPDATE_EVERY
            if turn not in narrated and len(narrated) >= MAX_MESSAGES_IN_CHANNEL:
                continue
            narrated.add(turn)
            if (text := _sentence(turn.step)) != shown:
                try:
                    await self._show(turn, text)
                    shown = text
                except ThrottledError:
                    wait *= 2
                except DoorError as error:
                    log.info("No progress message for %s: %s", turn.event.key, error)
                    turn.in_doubt |= isinstance(error, UnreachableError)
                    await turn.ended.wait()

    async def _show(self, turn: _Turn, text: str) -> None:
        place = turn.event.place
        if turn.in_doubt:
            turn.message, turn.in_doubt = await self._find(turn), False
        form = messages.INERT | next(paginate([Footnote(text)], {})[0].forms())
        if turn.message:
            await self._api.attempt("chat.update", {"channel": place.channel, "ts": turn.message} | form)
        else:
            arguments = messages.addressed(place) | form | {"metadata": events.metadata(turn.key, 0)}
            turn.message = (await self._api.attempt("chat.postMessage", arguments))["ts"]

    async def _find(self, turn: _Turn) -> str:
        return (await messages.already_sent(self._api, turn.event.place, turn.key)).get(0, "")

    async def _tidy(self, turn: _Turn) -> None:
        with suppress(DoorError):
            if ts := turn.message or (await self._find(turn) if turn.in_doubt else ""):
                await messages.delete(self._api, turn.event.place, ts)
        with suppress(DoorError):
            if turn.reacted:
                await self._api.call("reactions.remove", _reaction(turn.event))


def _reaction(event: Event) -> dict[str, str]:
    return {"channel": event.place.channel, "timestamp": event.ts, "name": "eyes"}


def _sentence(step: str) -> str:
    line = one_line(step, _MAX_STEP)
    return f"Working: {line}" if line else "Working…"
