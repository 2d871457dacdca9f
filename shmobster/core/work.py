"""The bot's running and waiting work, as verbs, approvals and features see it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

import anyio

from shmobster.conversation.incoming import Event, Person, Place


class Work(Protocol):
    """Starts turns, and stops work."""

    def start(self, event: Event) -> None:
        """Store the event and queue its turn, unless its key has been seen."""

    def stoppable(self, place: Place, asker: Person) -> AbstractContextManager[anyio.CancelScope]:
        """A scope that `stop` in this thread cancels."""

    def stop(self, place: Place, allowed: Callable[[Person], bool]) -> tuple[int, int]:
        """End the thread's work whose asker is `allowed`. Returns how many pieces were ended, and how many left."""

    def status(self, channel: str) -> list[str]:
        """Lines that say what runs and waits in the channel."""
