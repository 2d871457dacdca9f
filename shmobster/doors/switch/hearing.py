"""Hands in each of Switch's messages once, and acknowledges it only when it has been stored."""

import logging
import re
import time
from dataclasses import astuple, dataclass, replace

import anyio

from shmobster.conversation.connection import Receiver
from shmobster.conversation.incoming import Event
from shmobster.doors.switch import events
from shmobster.doors.switch.api import UnreachableError, parsed
from shmobster.doors.switch.people import SwitchDirectory
from shmobster.doors.switch.rooms import Rooms
from shmobster.doors.switch.wire import Delivery, Frame, Greeting, Said
from shmobster.errors import DoorError, StoreError, StoreUnavailableError

log = logging.getLogger(__name__)
_STORE_PAUSE = 1.0
_MAX_AGE = 6 * 86_400  # the inbox knows a message for a week, so an older one might be answered twice
_MISSED = (
    "I was not connected when you sent this, and Switch could not pass it on later, so I did nothing with it. "
    "Please send it again if you still want it."
)


@dataclass(frozen=True)
class Bookmark:
    """How far the stream has been dealt with."""

    sequence: int
    at: int  # the time of the newest message, in milliseconds
    lasts: int  # 1 if the server's numbering survives its restarts


class Hearing:
    """Deals with the frames of one stream after another."""

    def __init__(self, receiver: Receiver, rooms: Rooms, directory: SwitchDirectory) -> None:
        self._receiver, self._rooms, self._directory = receiver, rooms, directory
        self.cursor = 0  # what may be acknowledged, in the numbering of the stream that is open
        noted = receiver.notes.recall("bookmark")
        self._bookmark = Bookmark(*map(int, noted.split())) if noted else None
        # Nothing from before the store was made or restored is taken up.
        self._floor = max(receiver.heard_until() or 0, time.time() - _MAX_AGE) * 1000

    @property
    def start_from(self) -> str:
        """Where the next stream should begin. A server that numbers anew is asked for all that it holds."""
        if self._bookmark is None:
            return "head"
        return str(self._bookmark.sequence if self._bookmark.lasts else 0)

    @property
    def may_have_missed(self) -> bool:
        """Whether there has been a gap that `answer_missed` has not gone over yet."""
        return bool(self._receiver.notes.recall("gap since"))

    def begin(self, greeting: Greeting) -> None:
        """Take up a new stream."""
        self.cursor, lasts = greeting.cursor, int(greeting.generation is not None)
        if self._bookmark is None:
            self._mark(Bookmark(greeting.cursor, int(time.time() * 1000), lasts))
            self._receiver.mark_heard(time.time())
            return
        self._mark(replace(self._bookmark, lasts=lasts))
        if not lasts:  # it does not report what it lost in a restart
            self._note_gap()

    async def take(self, frame: Frame) -> None:
        """Deal with one frame. If this raises, the frame has not been acknowledged."""
        assert self._bookmark is not None
        if frame.event == "gap":
            self._note_gap()
            self.cursor = parsed(int, frame.data.get("resumed_at", self.cursor))
            if self._bookmark.lasts:
                self._mark(replace(self._bookmark, sequence=self.cursor))
        elif frame.id is not None:
            try:
                if frame.event == "message":
                    await self._hear(parsed(Delivery, frame.data), frame.id)
            except UnreachableError:
                raise
            except DoorError as error:
                log.error("Skipped event %s of Switch's: %s", frame.id, error)
            self.cursor = frame.id

    async def answer_missed(self, until: float) -> None:
        """Tell whoever mentioned the bot during a gap that nothing was done.

        Such a message is not acted on, since history does not say whether Switch's own policy let its sender ask.
        """
        since = max(int(self._receiver.notes.recall("gap since")) + 1, self._floor)
        for room in await self._rooms.listed():
            try:
                await self._answer_missed_in(room.room_id, since, until * 1000)
            except UnreachableError:
                raise
            except DoorError as error:
                log.warning("Could not look for missed messages in room %s: %s", room.room_id, error)
        self._receiver.notes.keep("gap since", "")

    async def _answer_missed_in(self, room: str, since: float, until: float) -> None:
        roster = await self._directory.roster(room)
        mention = re.compile(rf"@{re.escape(self._directory.own_name)}(?![\w.-])", re.IGNORECASE)
        for root, entries in (await self._rooms.read(room, lambda _threads, reached: reached < since)).items():
            for entry in events.messages(entries.values()):
                body, at, thread = entry.body or "", entry.timestamp or 0, None if entry.id == root else root
                said = Said(entry.id, entry.sender or "", entry.sender_name or "", body, at, True, thread)
                event = events.event(room, said, roster, self._directory)
                is_for_us = mention.search(body) or self._directory.is_private(event.place)
                if since <= at < until and is_for_us and not event.person.is_bot:
                    await self._accept(replace(event, refusal=_MISSED))

    async def _hear(self, delivery: Delivery, sequence: int) -> None:
        assert self._bookmark is not None
        said, mark = delivery.payload, self._bookmark
        if sequence <= mark.sequence and said.timestamp <= mark.at and not mark.lasts:
            return  # it is being replayed
        if said.timestamp >= self._floor:
            roster = await self._directory.meet(delivery)
            await self._accept(events.event(delivery.room_id, said, roster, self._directory))
        self._mark(replace(mark, sequence=sequence, at=max(mark.at, said.timestamp)))

    async def _accept(self, event: Event) -> None:
        while True:
            try:
                return self._receiver.accept(event)
            except StoreUnavailableError:
                await anyio.sleep(_STORE_PAUSE)
            except StoreError:
                return None  # it would never go in, and the bot has told its sender and the operator

    def _note_gap(self) -> None:
        assert self._bookmark is not None
        if not self.may_have_missed:
            self._receiver.notes.keep("gap since", str(self._bookmark.at))

    def _mark(self, bookmark: Bookmark) -> None:
        self._bookmark = bookmark
        self._receiver.notes.keep("bookmark", " ".join(map(str, astuple(bookmark))))
