"""The posting and reading side of the Switch door."""

import hashlib
import io
import logging
import mimetypes
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import BinaryIO, TypeVar

import aiohttp
import anyio
from anyio.abc import TaskGroup

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Attachment, Event, Place, Post
from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Message, Part, People, Prose, Text
from shmobster.doors.switch import events, rendering
from shmobster.doors.switch.api import TRANSFER, Api, UnreachableError, parsed
from shmobster.doors.switch.people import SwitchDirectory
from shmobster.doors.switch.rooms import Rooms, Threads
from shmobster.doors.switch.wire import NAME, Entry, room_of
from shmobster.errors import DoorError
from shmobster.offload import off_loop

T = TypeVar("T")
log = logging.getLogger(__name__)
FIRST_PAUSE = 0.25
_ATTEMPTS = 8  # while a stream is open. While none is, a post waits for as long as that takes
_READ_SECONDS = 30
_MAX_OUTPUT = 5_000  # characters of one part, past which it goes as a file
_MAX_PROSE = 16_000  # likewise
_EXCERPT = 750
_MAX_DOWNLOAD = 20_000_000
_TYPING_AFTER_SECONDS = 1.0
_WHISPER_AGAIN_SECONDS = 60
_OPEN = "open"  # among the marks of what a post shows: it is a card that can be decided


class SwitchDoor:
    """Switch as a `Door`. A reference is the id of a message's first page.

    Switch keeps no key with a post, so the door's notes say which post is which.
    """

    name = NAME
    card_lines = 30

    def __init__(self, api: Api, rooms: Rooms, directory: SwitchDirectory, tasks: TaskGroup) -> None:
        self._api, self._rooms, self.directory, self._tasks = api, rooms, directory, tasks
        self._whispered: dict[tuple[Place, str, str], float] = {}

    async def complete(self, event: Event) -> Event:
        return event

    async def post(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        reference = await self._send(place, message, key, maybe_sent=maybe_sent)
        if _OPEN in (marks := _marks(message)):
            self.directory.notes.keep(f"shows {reference}", " ".join(marks))
        return reference

    async def update(self, place: Place, reference: str, message: Message) -> None:
        """Switch cannot edit a post. So what is new on a card follows it in a short one, and progress is not shown."""
        notes, marks = self.directory.notes, _marks(message)
        shown = notes.recall(f"shows {reference}").split()
        news = [part for part in message if isinstance(part, Text | People) and _mark(part) not in shown]
        if shown and (news or (_OPEN in shown and _OPEN not in marks)):
            title = [part for part in message[:1] if isinstance(part, Heading)]
            await self._send(place, [*title, *news], f"{reference}/{_mark((title, news))}", maybe_sent=False)
            notes.keep(f"shows {reference}", " ".join(marks))

    async def whisper(self, place: Place, user: str, message: Message) -> None:
        """Switch has no private reply, so this is said in the thread, and not again for a while."""
        now, said = anyio.current_time(), (place, user, _mark(message))
        self._whispered = {one: at for one, at in self._whispered.items() if now - at < _WHISPER_AGAIN_SECONDS}
        if said in self._whispered:
            return
        self._whispered[said] = now
        parts = [People("To", (user,)), *message]
        if not self.directory.is_named(user, place.channel):
            parts += [Footnote("An operator would list you as:"), Code(user)]
        with anyio.move_on_after(_READ_SECONDS):
            await self._send(place, parts, f"whisper/{_mark((said, now))}", maybe_sent=False)

    async def upload(self, place: Place, name: str, content: bytes) -> None:
        await self._upload(place, name, content, f"upload/{name}")

    async def download(self, attachment: Attachment) -> bytes:
        await self.save(attachment, content := io.BytesIO(), _MAX_DOWNLOAD)
        return content.getvalue()

    async def save(self, attachment: Attachment, into: BinaryIO, limit: int) -> None:
        room = limit
        async with self._api.request("GET", attachment.url, timeout=TRANSFER) as response:
            async for chunk in response.content.iter_chunked(1 << 16):
                if (room := room - len(chunk)) < 0:
                    raise DoorError(f"it is larger than {limit:,} bytes")
                into.write(chunk)

    async def thread(self, place: Place, after: str = "", before: str = "") -> list[Post]:
        def has_root(threads: Threads, reached: int) -> bool:
            root = threads.get(place.thread, {}).get(place.thread)
            return root is not None and (root.timestamp or reached) >= reached

        entries = (await self._read(place.channel, has_root)).get(place.thread, {})
        return self._posts(place.channel, _between(events.messages(entries.values()), after, before))

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        def roots(threads: Threads) -> list[Entry]:
            found = events.messages(entries[root] for root, entries in threads.items())
            return _between(found, "", before) if not before or before in threads else []

        threads = await self._read(channel, lambda threads, _reached: len(roots(threads)) >= limit)
        return self._posts(channel, roots(threads)[-limit:])

    async def permalink(self, channel: str, ts: str) -> str:
        raise DoorError("Switch has no links to messages.")

    @asynccontextmanager
    async def working(self, event: Event) -> AsyncIterator[Progress]:
        done = anyio.Event()
        self._tasks.start_soon(self._show_typing, room_of(event.place.channel), done)
        try:
            yield lambda _text: None
        finally:
            done.set()

    async def _show_typing(self, room: str, done: anyio.Event) -> None:
        with anyio.move_on_after(_TYPING_AFTER_SECONDS):
            await done.wait()
            return
        with suppress(DoorError):
            await self._api.call("POST", "typing", json={"room_id": room, "is_typing": True})
            await done.wait()
            await self._api.call("POST", "typing", json={"room_id": room, "is_typing": False})

    async def _send(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        directory, room = self.directory, room_of(place.channel)
        if not directory.own_name:
            await self._persistently(lambda _again: directory.roster(room))
        if _OPEN not in _marks(message):  # nothing that is being approved is filed here
            message = [shown for part in message for shown in await self._filed(place, part, key)]
        names = {one: directory.name_of(one) for part in message if isinstance(part, People) for one in part.ids}
        size = sum(len(part.text) for part in message if not isinstance(part, Buttons))
        bodies = await off_loop(place.channel, rendering.pages, message, names, directory.own_name, size=size)

        async def send_page(number: int, again: bool) -> str:
            if not (sent := directory.notes.recall(f"sent {key} {number}")):
                sent = await self._find(place, bodies[number]) if again or maybe_sent else ""
                sent = sent or await self._rooms.post(room, place.thread, bodies[number])
                directory.notes.keep(f"sent {key} {number}", sent)
                directory.notes.keep(f"key {sent}", key)
            return sent

        ids = [await self._persistently(partial(send_page, number)) for number in range(len(bodies))]
        return ids[0]

    async def _find(self, place: Place, body: str) -> str:
        """The id of a post that got through though its answer did not: ours, with this text, and not yet noted."""
        threads = await self._rooms.read(room_of(place.channel), lambda _threads, _reached: True)
        there = threads.get(place.thread, {}).values() if place.thread else (threads[id_][id_] for id_ in threads)
        same = (entry.id for entry in there if (entry.sender_name, entry.body) == (self.directory.own_name, body))
        return next((id_ for id_ in same if not self.directory.notes.recall(f"key {id_}")), "")

    async def _filed(self, place: Place, part: Part, key: str) -> list[Part]:
        """A long part goes as a file, and its two ends stand in for it."""
        if not isinstance(part, Code | Text | Prose):
            return [part]
        if len(part.text) <= (_MAX_PROSE if isinstance(part, Prose) else _MAX_OUTPUT):
            return [part]
        name = f"answer-{_mark(part)}.md" if isinstance(part, Prose) else f"output-{_mark(part)}.txt"
        note = f"The middle is left out here. The whole is in {name}."
        if not self.directory.notes.recall(f"sent {key} {name}"):
            try:
                await self._upload(place, name, part.text.encode(errors="replace"), key)
            except DoorError as error:
                log.warning("Splitting a long message, since it could not go as a file: %s", error)
                return [part]
            self.directory.notes.keep(f"sent {key} {name}", "yes")
        return [Code(part.text[:_EXCERPT]), Footnote(note), Code(part.text[-_EXCERPT:])]

    async def _upload(self, place: Place, name: str, content: bytes, key: str) -> None:
        async def attempt(_again: bool) -> str:
            form = aiohttp.FormData({"thread_id": place.thread} if place.thread else {})
            # With no caption its name is the text of its post, and could ping.
            kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
            form.add_field("file", io.BytesIO(content), filename=name.replace("@", "_").lstrip("!"), content_type=kind)
            path = f"rooms/{room_of(place.channel)}/media"
            return parsed(str, (await self._api.call("POST", path, data=form, timeout=TRANSFER)).get("event_id", ""))

        self.directory.notes.keep(f"key {await self._persistently(attempt)}", key)

    async def _read(self, channel: str, is_enough: Callable[[Threads, int], bool]) -> Threads:
        room = room_of(channel)
        with anyio.move_on_after(_READ_SECONDS):
            await self._persistently(lambda _again: self.directory.roster(room))
            return await self._persistently(lambda _again: self._rooms.read(room, is_enough))
        raise DoorError(f"Switch did not answer in {_READ_SECONDS} s.")

    def _posts(self, channel: str, entries: list[Entry]) -> list[Post]:
        keys = (self.directory.notes.recall(f"key {entry.id}") for entry in entries)
        return [events.post(room_of(channel), *pair, self.directory) for pair in zip(entries, keys, strict=True)]

    async def _persistently(self, attempt: Callable[[bool], Awaitable[T]]) -> T:
        """Try until Switch answers. `attempt` is told whether an earlier try may have taken effect."""
        for number in range(_ATTEMPTS - 1):
            await self._rooms.until_open()
            try:
                return await attempt(number > 0)
            except UnreachableError as error:
                log.warning("%s Trying again.", error)
            await anyio.sleep(FIRST_PAUSE * 2**number)
        await self._rooms.until_open()
        return await attempt(True)


def _between(entries: list[Entry], after: str, before: str) -> list[Entry]:
    ids = [entry.id for entry in entries]
    return entries[ids.index(after) + 1 if after in ids else 0 : ids.index(before) if before in ids else None]


def _marks(message: Message) -> list[str]:
    """A short mark for each part that an update could add, and one for being an open card."""
    opened = [_OPEN] if any(isinstance(part, Buttons) for part in message) else []
    return [*opened, *(_mark(part) for part in message if isinstance(part, Text | People))]


def _mark(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:10]
