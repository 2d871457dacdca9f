"""One run of `shmobster chat`: one thread, with the person at the keyboard."""

import uuid

import anyio

from shmobster.conversation.connection import Receiver
from shmobster.conversation.incoming import Event, Person, Place
from shmobster.doors.terminal.door import TerminalDoor

YOU = Person("you", at_keyboard=True)
_STOP_SECONDS = 5


def new_thread(channel: str) -> Place:
    """A thread that no run has used."""
    return Place(channel, f"chat-{uuid.uuid4().hex[:12]}")


class Session:
    """Hands in what is typed, as messages of one thread."""

    def __init__(self, bot: Receiver, door: TerminalDoor, place: Place) -> None:
        self.bot, self.door = bot, door
        self._place = place

    def say(self, text: str) -> None:
        """Hand in one line."""
        text = text.strip()
        place = (self.door.latest or self._place) if text.lower() == "stop" else self._place
        ts = self.door.record(place, YOU.id, text)
        self.bot.accept(Event(f"{self._place.thread}:{ts}", place, YOU, text, ts=ts))

    async def is_busy(self) -> bool:
        """Whether any work is in hand."""
        with anyio.move_on_after(0) as waited:
            await self.bot.idle()
        return waited.cancelled_caught

    async def stop(self) -> bool:
        """End the work in hand, so that the next run does not take it up. False if there was none."""
        if not await self.is_busy():
            return False
        self.say("stop")
        with anyio.move_on_after(_STOP_SECONDS):
            await self.bot.idle()
        return True
