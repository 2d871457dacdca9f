"""What a verb is, and what it can reach."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Message, Part, People, Text
from shmobster.core.action import Action
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.approvals.card import outcome_parts
from shmobster.core.outbox import Outbox
from shmobster.core.work import Work
from shmobster.store.ledger import Status

ID = r"([a-z0-9-]{1,16})"


@dataclass(frozen=True)
class VerbCall:
    """One use of a verb."""

    event: Event
    call: Call
    arguments: tuple[str, ...]
    outbox: Outbox
    approvals: Approvals
    work: Work

    async def reply(self, message: Message | str) -> None:
        await self.outbox.say(self.call, [Text(message)] if isinstance(message, str) else message)

    async def whisper(self, text: str) -> None:
        await self.outbox.whisper(self.event.place, self.event.person.id, [Text(text)])

    async def is_approver(self) -> bool:
        """Whether whoever said it is trusted, or one of this channel's approvers."""
        return await self.approvals.authority.is_approver(self.call)

    async def submit(self, action: Action[Any]) -> None:
        """Hand an action in, and show its outcome unless a card says it all."""
        async with self.outbox.working(self.event) as progress:
            with self.work.stoppable(self.event.place, self.event.person):
                outcome = await self.approvals.submit(action, replace(self.call, progress=progress))
                is_silent = self.call.asker.is_unattended and outcome.status is Status.DONE and not outcome.body.strip()
                if outcome.status is not Status.WAITING and not outcome.posted and not is_silent:
                    await self.reply([*addressed(self.call), *outcome_parts(outcome)])
                if outcome.work_order:
                    key, origin = f"order:{self.event.key}", self.call.origin
                    self.work.start(
                        Event(key, self.event.place, self.event.person, outcome.text, Kind.DECISION, origin=origin)
                    )


@dataclass(frozen=True)
class Verb:
    """A message that code answers, before and without any model."""

    usage: str
    meaning: str
    pattern: str  # must match the whole message, in any case; its groups are the arguments
    handle: Callable[[VerbCall], Awaitable[None]]
    verbatim: bool = False  # its argument is someone's own text, so backticks and a full stop stay in it
    urgent: bool = False  # answered even when the channel is past its limits
    for_approvers: bool = False  # also for an approver who is not among the channel's `askers`

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.IGNORECASE | re.DOTALL)

    def match(self, text: str) -> tuple[str, ...] | None:
        """The arguments, if the whole text is a use of this verb."""
        found = self._compiled.fullmatch(text)
        return found.groups("") if found else None


def addressed(call: Call) -> list[Part]:
    """What begins an answer to a bot's own request, since a bot hears only what mentions it."""
    is_a_bots = call.asker.is_bot and not (call.by_model or call.is_unattended)
    return [People("For", (call.asker.id,), ping=True)] if is_a_bots else []


def find_verb(verbs: Iterable[Verb], text: str) -> tuple[Verb, tuple[str, ...]] | None:
    """The first verb that the whole text matches, with its arguments."""
    verbatim, plain = unquoted(text), text.replace("`", "").strip().removesuffix(".").strip()
    for verb in verbs:
        if (found := verb.match(verbatim if verb.verbatim else plain)) is not None:
            return verb, found
    return None


def unquoted(text: str) -> str:
    """Without the code span or fence that wraps the whole of it."""
    text = text.strip()
    fenced = re.fullmatch(r"```(?:(?:bash|sh|shell)?\n)?(.*?)```\.?", text, re.DOTALL)
    wrapped = fenced or re.fullmatch(r"`([^`]*)`\.?", text)
    return wrapped[1].strip() if wrapped else text
