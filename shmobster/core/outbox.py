"""The core's only handle on a door. It redacts what goes out, and sends each key once, even across a crash."""

import logging
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import BinaryIO
from weakref import WeakValueDictionary

import anyio

from shmobster.call import Call
from shmobster.conversation.door import Door, Progress
from shmobster.conversation.incoming import Attachment, Event, Place, Post, door_of
from shmobster.conversation.message import Buttons, Message, Part, Text
from shmobster.core.late_threads import LateThreads
from shmobster.errors import ActionError, DoorError
from shmobster.offload import off_loop
from shmobster.redaction.hidden import reveal_hidden
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.store.database import Store

log = logging.getLogger(__name__)
REMEMBER_SECONDS = 90 * 86_400


class Outbox:
    def __init__(
        self, door: Door, store: Store, settings: LiveSettings, mask: Callable[[Policy], Callable[[str], str]]
    ) -> None:
        """`mask` gives what hides the machine's paths and names in a channel."""
        self._door, self._store, self._settings, self._mask = door, store, settings, mask
        self.door_name, self.directory, self.card_lines = door.name, door.directory, door.card_lines
        self._sending: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self.late_threads = LateThreads(store, self.send)
        self.peers: Sequence[Outbox] = [self]  # those of all the doors in this process

    def serves(self, channel: str) -> bool:
        """Whether the channel is behind this door. The terminal stands in for any."""
        return self.door_name in (door_of(channel), "terminal")

    async def say(self, call: Call, message: Message, name: str = "reply") -> str:
        """Post in the call's thread, once for each `name`."""
        # The model knows its own turns, and is told the state of each request.
        news = not (call.by_model or call.request_id)
        return await self.send(call.place, message, f"{call.key}/{name}", news=news)

    async def send(self, place: Place, message: Message, key: str, *, news: bool = True) -> str:
        """Post the message unless this key has been posted. Returns a reference for `update`.

        The model is shown the post with the rest of the thread only if it is `news`.
        """
        place = await self.late_threads.opened(place)
        async with self._sending.setdefault(key, anyio.Lock(fast_acquire=True)):
            earlier = self._store.query("SELECT reference FROM sent WHERE key = ?", key).fetchone()
            if earlier and earlier["reference"] is not None:
                return str(earlier["reference"])
            sql = "INSERT OR IGNORE INTO sent (key, at, news) VALUES (?, ?, ?)"
            self._store.write(sql, key, self._store.clock(), news)
            reference = await self._door.post(place, self._clean(place, message), key, maybe_sent=earlier is not None)
            self._store.write("UPDATE sent SET reference = ? WHERE key = ?", reference, key)
            return reference

    def reference(self, key: str) -> str:
        """The reference of what was posted under this key. Empty if nothing was."""
        sent = self._store.query("SELECT reference FROM sent WHERE key = ?", key).fetchone()
        return str(sent["reference"] or "") if sent else ""

    def is_news(self, post: Post) -> bool:
        """Whether a post of the thread can tell the model anything that its transcript does not."""
        return not post.key or bool(self._store.query("SELECT 1 FROM sent WHERE key = ? AND news", post.key).fetchone())

    async def send_unrecorded(self, place: Place, message: Message) -> None:
        """For news that must go out even when the store cannot be written."""
        place = self.late_threads.at_door(place) or Place(place.channel)
        await self._door.post(place, self._clean(place, message), uuid.uuid4().hex, maybe_sent=False)

    async def update(self, place: Place, reference: str, message: Message) -> None:
        await self._door.update(await self.late_threads.opened(place), reference, self._clean(place, message))

    async def whisper(self, place: Place, user: str, message: Message) -> None:
        await self._door.whisper(await self.late_threads.opened(place), user, self._clean(place, message))

    async def tell_operator(self, text: str, key: str = "") -> None:
        """Log some news, and post it to the operator's channel or to the first trusted user. With a key, only once."""
        if key and self._store.query("SELECT 1 FROM sent WHERE key = ? AND reference NOT NULL", key).fetchone():
            return
        log.warning(text)
        config = self._settings.config
        in_slack = (user for user in config.trusted_users if door_of(user) == "slack")  # only there can a DM be opened
        if channel := config.operator_channel or next(in_slack, None):
            outbox = next((peer for peer in self.peers if peer.serves(channel)), self)
            shown = text.replace(f"{self._settings.home.root}/", "")
            try:
                place, message = Place(channel), [Text(shown)]
                await (outbox.send(place, message, key) if key else outbox.send_unrecorded(place, message))
            except DoorError as error:
                log.warning("The operator could not be told: %s", error)

    async def upload(self, place: Place, name: str, content: bytes) -> None:
        """Post a file without its secrets. Text inside a binary file is searched too."""
        clean = await off_loop(place.channel, self._store.redactor.redact_bytes, content, size=len(content))
        if clean != content and b"\0" in content:
            raise ActionError(f"{name} holds a secret, and a binary file cannot be redacted.")
        await self._door.upload(await self.late_threads.opened(place), self._text(name), clean)

    @asynccontextmanager
    async def working(self, event: Event) -> AsyncIterator[Progress]:
        if event.person.is_unattended or not (place := self.late_threads.at_door(event.place)):
            yield lambda _text: None  # nobody is waiting for it
            return
        async with self._door.working(replace(event, place=place)) as report:
            yield lambda text: report(self._text(text))

    async def complete(self, event: Event) -> Event:
        """The event, with any previews and files that were not ready when it arrived."""
        if not event.is_partial:
            return event
        whole = await self._door.complete(replace(event, place=await self.late_threads.opened(event.place)))
        text = await off_loop(event.place.channel, self._store.redactor.redact, whole.text, size=len(whole.text))
        return replace(whole, text=text, place=event.place)

    async def download(self, attachment: Attachment) -> bytes:
        return await self._door.download(attachment)

    async def save(self, attachment: Attachment, into: BinaryIO, limit: int) -> None:
        """Write an attachment of at most `limit` bytes to a file, as it arrives."""
        await self._door.save(attachment, into, limit)

    async def thread(self, place: Place, after: str = "", before: str = "") -> list[Post]:
        found = self.late_threads.at_door(place)
        return await self._door.thread(found, after, before) if found else []

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        return await self._door.history(channel, limit, before)

    async def permalink(self, channel: str, ts: str) -> str:
        return await self._door.permalink(
            channel, (self.late_threads.at_door(Place(channel, ts)) or Place("", ts)).thread
        )

    def prune(self) -> None:
        self.late_threads.prune(self._store.clock() - REMEMBER_SECONDS)
        self._store.write("DELETE FROM sent WHERE at < ?", self._store.clock() - REMEMBER_SECONDS)

    def _clean(self, place: Place, message: Message) -> list[Part]:
        # A card that can be approved shows its command as it will run.
        is_open_card = any(isinstance(part, Buttons) for part in message)
        mask = str if is_open_card else self._mask(self._settings.policy(place.channel))
        return [p if isinstance(p, Buttons) else replace(p, text=mask(self._text(p.text))) for p in message]

    def _text(self, text: str) -> str:
        clean = self._store.redactor.redact(text)
        visible = reveal_hidden(clean)
        return clean if visible == clean else self._store.redactor.redact(visible)  # decoded text may hold a secret
