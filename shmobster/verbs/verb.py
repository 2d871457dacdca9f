"""What a verb is, and what it can reach."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol

import anyio

from shmobster.conversation.incoming import Event, Kind, Person, Place
from shmobster.conversation.message import Message, Text
from shmobster.requests.action import Action, Status
from shmobster.requests.card import outcome_parts
from shmobster.requests.context import Context

ID = r"([a-z0-9-]{1,16})"


class Work(Protocol):
    """The bot's running and waiting work."""

    def start(self, event: Event) -> None:
        """Queue a turn."""

    def stoppable(self, place: Place, asker: Person) -> AbstractContextManager[anyio.CancelScope]: ...

    def stop(self, place: Place, allowed: Callable[[Person], bool]) -> tuple[int, int]:
        """End the thread's work whose asker is `allowed`. Returns how many pieces were ended, and how many left."""

    def status(self, channel: str) -> list[str]: ...


@dataclass(frozen=True)
class Spoken:
    """One use of a verb."""

    event: Event
    context: Context
    work: Work
    arguments: tuple[str, ...]

    async def reply(self, message: Message | str) -> None:
        await self.context.say([Text(message)] if isinstance(message, str) else message)

    async def whisper(self, text: str) -> None:
        await self.context.services.outbox.whisper(self.event.place, self.event.person.id, [Text(text)])

    async def submit(self, action: Action) -> None:
        """Hand an action to the desk, and show its outcome unless a card says it all."""
        async with self.context.services.outbox.working(self.event) as progress:
            with self.work.stoppable(self.event.place, self.event.person):
                outcome = await self.context.services.desk.submit(action, replace(self.context, progress=progress))
                if outcome.status is not Status.WAITING and not outcome.posted:
                    await self.reply(outcome_parts(outcome))
                if outcome.work_order:
                    key, origin = f"order:{self.event.key}", self.context.origin
                    self.work.start(
                        Event(key, self.event.place, self.event.person, outcome.text, Kind.DECISION, origin=origin)
                    )


@dataclass(frozen=True)
class Verb:
    usage: str
    meaning: str
    pattern: str  # must match the whole message, in any case; its groups are the arguments
    handle: Callable[[Spoken], Awaitable[None]]
    verbatim: bool = False  # its argument is someone's own text, so backticks and a full stop stay in it
    urgent: bool = False  # answered even when the channel is past its limits

    def match(self, text: str) -> tuple[str, ...] | None:
        text = unquoted(text) if self.verbatim else text.replace("`", "").strip().removesuffix(".").strip()
        found = re.fullmatch(self.pattern, text, re.IGNORECASE | re.DOTALL)
        return tuple(group or "" for group in found.groups()) if found else None


def unquoted(text: str) -> str:
    """Without the code span or fence that wraps the whole of it."""
    text = text.strip()
    fenced = re.fullmatch(r"```(?:(?:bash|sh|shell)?\n)?(.*?)```\.?", text, re.DOTALL)
    wrapped = fenced or re.fullmatch(r"`([^`]*)`\.?", text)
    return wrapped[1].strip() if wrapped else text
