"""The terminal as a door. It remembers this run's posts, as Slack would a thread's."""

import itertools
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

from rich.console import Console

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Attachment, Event, Person, Place, Post
from shmobster.conversation.message import Buttons, Footnote, Heading, Message, Text
from shmobster.doors.terminal import view
from shmobster.errors import DoorError


class KeyboardDirectory:
    """A terminal has one person at it, and no groups."""

    async def is_outsider(self, person: Person) -> bool:
        return False

    async def members(self, listed: str) -> frozenset[str]:
        return frozenset([listed])

    async def shut_out(self, place: Place, people: frozenset[str]) -> frozenset[str]:
        return frozenset()

    def is_private(self, place: Place) -> bool:
        return True


class TerminalDoor:
    """Prints what the bot says."""

    name = "terminal"
    card_lines = 2_000
    directory = KeyboardDirectory()

    def __init__(self, console: Console, files: Path) -> None:
        """`files` is where uploads are saved."""
        self._console, self._files = console, files
        self._posts: list[tuple[Place, Post]] = []
        self._serial = itertools.count(1)
        self._stamps = itertools.count(time.time_ns())  # a later run may go on in this run's thread
        self._settled: set[str] = set()
        self.choices: dict[str, list[str]] = {}  # what may be typed for each open card
        self.steps: dict[str, str] = {}  # what each piece of work is doing
        self.latest: Place | None = None  # an approval may carry on in the thread of an earlier run

    def show(self, message: Message) -> None:
        if self._console.is_terminal:
            self._console.print(view.styled(message), "")
        else:
            print(view.plain(message), file=self._console.file, flush=True)

    def echo(self, line: str) -> None:
        self._console.print(view.said(line), soft_wrap=True)

    def record(self, place: Place, speaker: str, text: str, key: str = "") -> str:
        """Add a post to the thread, and return its ts. Only the bot's posts have a key."""
        ts = str(next(self._stamps))
        self._posts.append(
            (place, Post(ts, speaker, text, is_bot=bool(key), is_own=bool(key), key=key, at=time.time()))
        )
        return ts

    async def complete(self, event: Event) -> Event:
        return event

    async def post(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        self.show(message)
        self.record(place, "shmobster", view.plain(message), key)
        if buttons := next((part for part in message if isinstance(part, Buttons)), None):
            self.choices[key] = view.choices(buttons)
        return key

    async def update(self, place: Place, reference: str, message: Message) -> None:
        """What has scrolled by cannot change, so a card's first change of state gets a line of its own."""
        self.latest = place
        if reference not in self._settled:
            self._settled.add(reference)
            self.choices.pop(reference, None)
            self.show([Footnote(part.text) for part in message[:1] if isinstance(part, Heading)] or message)

    async def whisper(self, place: Place, user: str, message: Message) -> None:
        self.show(message)

    async def upload(self, place: Place, name: str, content: bytes) -> None:
        path = self._files / f"{next(self._serial)}-{Path(name).name}"
        try:
            self._files.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise DoorError(f"{name} could not be saved: {error.strerror}.") from error
        self.show([Text(f"Saved {path}")])

    async def download(self, attachment: Attachment) -> bytes:
        raise DoorError("the terminal has no attachments")

    async def save(self, attachment: Attachment, into: BinaryIO, limit: int) -> None:
        into.write(await self.download(attachment))

    async def thread(self, place: Place, after: str = "", before: str = "") -> list[Post]:
        posts = (post for where, post in self._posts if where == place)
        return [post for post in posts if post.ts > after and (not before or post.ts < before)]

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        posts = [post for where, post in self._posts if where.channel == channel and (not before or post.ts < before)]
        return posts[-limit:]

    async def permalink(self, channel: str, ts: str) -> str:
        raise DoorError("The terminal has no permalinks.")

    @asynccontextmanager
    async def working(self, event: Event) -> AsyncIterator[Progress]:
        self.steps[event.key], self.latest = "", event.place
        try:
            yield lambda step: self.steps.update({event.key: step} if event.key in self.steps else {})
        finally:
            del self.steps[event.key]
