"""What the core needs of a door. Only the outbox calls it, so all text has been redacted."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import BinaryIO, Protocol

from shmobster.conversation.incoming import Attachment, Event, Person, Place, Post
from shmobster.conversation.message import Message

Progress = Callable[[str], None]


class Directory(Protocol):
    """What a door knows of people. A look-up that fails raises `DoorError`."""

    async def is_outsider(self, person: Person) -> bool:
        """Whether this is a guest, or someone from another company."""

    async def members(self, listed: str) -> frozenset[str]:
        """The people that an id in a policy stands for now: a group's members, or else just that id."""

    async def shut_out(self, place: Place, people: frozenset[str]) -> frozenset[str]:
        """Those of these people who are known to be unable to see the place. It never fails."""

    def is_private(self, place: Place) -> bool:
        """Whether only one person can see the place."""


class Door(Protocol):
    """A door retries what may pass, and raises `DoorError` for what will not."""

    name: str
    card_lines: int  # how many lines a card may show, before the rest goes in a file

    @property
    def directory(self) -> Directory: ...

    async def complete(self, event: Event) -> Event:
        """A partial event, with the previews and files that were not ready when it arrived."""

    async def post(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        """Show the whole message and return a reference to it.

        With `maybe_sent`, an earlier try under this key was cut short: send only what is missing.
        """

    async def update(self, place: Place, reference: str, message: Message) -> None: ...

    async def whisper(self, place: Place, user: str, message: Message) -> None: ...

    async def upload(self, place: Place, name: str, content: bytes) -> None: ...

    async def download(self, attachment: Attachment) -> bytes: ...

    async def save(self, attachment: Attachment, into: BinaryIO, limit: int) -> None:
        """Write the file out as it arrives. One of over `limit` bytes is refused."""

    async def thread(self, place: Place, after: str = "", before: str = "") -> list[Post]:
        """The thread's posts later than `after` and earlier than `before`, oldest first."""

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        """The channel's newest top-level posts, oldest first."""

    async def permalink(self, channel: str, ts: str) -> str: ...

    def working(self, event: Event) -> AbstractAsyncContextManager[Progress]:
        """Show that the event is being worked on. Entering, reporting and leaving never wait for the wire."""
