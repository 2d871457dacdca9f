"""Threads for work that nobody asked for in a message. One is opened only when there is something to say in it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from shmobster.conversation.incoming import Place
from shmobster.conversation.message import Message, Text
from shmobster.store.database import Store


class LateThreads:
    """The core knows such a thread by a name of its own, before and after its door gives it an id."""

    def __init__(self, store: Store, send: Callable[[Place, Message, str], Awaitable[str]]) -> None:
        self._store, self._send = store, send

    def reserve(self, place: Place, heading: str) -> None:
        """Name a thread that will start with this heading, if anything is ever posted in it."""
        sql = "INSERT OR IGNORE INTO late_threads VALUES (?, ?, ?, NULL, ?)"
        self._store.write(sql, place.channel, place.thread, heading, self._store.clock())

    def at_door(self, place: Place) -> Place | None:
        """Any place, as its door knows it. None for a thread that is not open yet."""
        sql = "SELECT thread FROM late_threads WHERE channel = ? AND name = ?"
        row = self._store.query(sql, place.channel, place.thread).fetchone()
        if row is None:
            return place
        return replace(place, thread=row["thread"]) if row["thread"] else None

    async def opened(self, place: Place) -> Place:
        """The same, opening the thread if need be."""
        if found := self.at_door(place):
            return found
        where = place.channel, place.thread
        (heading,) = self._store.query(
            "SELECT heading FROM late_threads WHERE channel = ? AND name = ?", *where
        ).fetchone()
        thread = await self._send(Place(place.channel), [Text(heading)], f"{place.thread}/heading")
        self._store.write("UPDATE late_threads SET thread = ? WHERE channel = ? AND name = ?", thread, *where)
        return replace(place, thread=thread)

    def in_core(self, place: Place) -> Place:
        """A place that a door has named, as the core knows it."""
        sql = "SELECT name FROM late_threads WHERE channel = ? AND thread = ?"
        row = self._store.query(sql, place.channel, place.thread).fetchone()
        return replace(place, thread=row["name"]) if row else place

    def prune(self, before: float) -> None:
        """Forget the threads that were reserved before this time."""
        self._store.write("DELETE FROM late_threads WHERE at < ?", before)
