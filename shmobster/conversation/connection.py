"""How a door hands in what it hears, and how `serve` keeps a chat system connected."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from shmobster.conversation.door import Door
from shmobster.conversation.incoming import Event, Person, Place


@dataclass(frozen=True)
class WaitingCard:
    """An open card, for a list. Its text has been redacted."""

    request_id: str
    place: Place
    reference: str  # as the door gave it for the card's post
    summary: str


class Notes(Protocol):
    """What a door remembers across restarts. A note lasts 90 days from when it was last kept. Neither call fails."""

    def recall(self, name: str) -> str:
        """Empty if there is no such note."""

    def keep(self, name: str, value: str) -> None: ...


class Receiver(Protocol):
    """All that a door may ask of the bot."""

    @property
    def notes(self) -> Notes: ...

    def accept(self, event: Event) -> None:
        """Store the event and start on it. If this returns, the door may acknowledge it."""

    async def idle(self) -> None:
        """Wait until no work is in hand."""

    async def tell_operator(self, text: str) -> None:
        """Pass on a fault of the door's."""

    async def cards_for(self, person: Person) -> Sequence[WaitingCard]:
        """The open cards that this person could approve now, newest first."""

    def heard_until(self) -> float | None:
        """The time from which messages may have been missed. None if this door has never been connected."""

    def mark_heard(self, until: float) -> None:
        """Record that all messages up to this time have been handed in."""

    def recent_threads(self) -> Sequence[Place]:
        """The threads that the bot has lately worked in, newest first."""


class Connection(Protocol):
    """The link to one chat system. It opens before there is a bot, and holds what arrives until there is one."""

    name: str  # its door's

    @property
    def reconnections(self) -> int:
        """How often it has been opened again."""

    def is_healthy(self) -> bool:
        """Whether messages are arriving."""

    def can_post(self) -> bool:
        """False once the chat system has refused the bot's login."""

    async def run(self) -> None:
        """Stay connected until cancelled. Raises `DoorError` when trying again would not help."""

    async def opened(self) -> None:
        """Wait until the chat system has first accepted the connection."""

    def open_door(self) -> AbstractAsyncContextManager[Door]:
        """The door to post through. It still works after `run` has ended."""

    def deliver_to(self, receiver: Receiver) -> None:
        """Start handing in what arrives. The door is open by now."""
