"""How a request and its outcome are shown."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from weakref import WeakValueDictionary

import anyio

from shmobster.call import Call
from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Part, People, Text
from shmobster.core.action import Outcome
from shmobster.core.approvals import folding
from shmobster.core.approvals.authority import Authority
from shmobster.core.approvals.request import Request, Requests, State
from shmobster.core.outbox import Outbox
from shmobster.errors import DoorError
from shmobster.offload import off_loop
from shmobster.text import excerpt

log = logging.getLogger(__name__)
_MAX_PURPOSE = 200
_CLOSED_LINES = 14  # that a shortened card keeps once it is decided
_TITLES = {
    State.WAITING: "Approval needed",
    State.APPROVED: "Approved, running",
    State.FINISHED: "Approved",
    State.STOPPED: "Approved, then stopped",
    State.DENIED: "Denied",
    State.EXPIRED: "Expired",
    State.VOID: "Void",
    State.WITHDRAWN: "Withdrawn",
}


class Cards:
    """Posts each request's card, and keeps it up to date. It shows the stored request, which is redacted."""

    def __init__(self, requests: Requests, outbox: Outbox, authority: Authority) -> None:
        self._requests, self._outbox, self._authority = requests, outbox, authority
        self._changing: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()

    async def post(self, request: Request, call: Call) -> None:
        """Show the card if it has not been shown, after the file that holds what does not fit on it."""
        async with self._lock(request):
            request = self._requests.current(request)
            is_new = request.state is State.WAITING and not request.file
            if is_new and not folding.fits(_subject(request), self._outbox.card_lines):
                file = await self._upload(request)
                request = self._requests.current(request)
                request.file = file
                self._requests.save(request)
            await self._outbox.say(request.call(call), self._render(request, call), "card")

    async def refresh(self, request: Request, call: Call) -> None:
        """Show the card in its present state."""
        async with self._lock(request):  # or an older state could land last
            request = self._requests.current(request)
            card = self._render(request, call)
            with suppress(DoorError):  # the decision stands even if someone has deleted the card
                await self._outbox.update(request.place, await self._outbox.say(request.call(call), card, "card"), card)

    def reference(self, request: Request) -> str:
        """The door's reference to the card. Empty if it has not been shown."""
        return self._outbox.reference(f"{request.call_key}/card")

    def _lock(self, request: Request) -> anyio.Lock:
        return self._changing.setdefault(request.id, anyio.Lock(fast_acquire=True))

    async def _upload(self, request: Request) -> str:
        """Returns the file's name. If there can be no file it returns none, and the card shows everything."""
        parts = _subject(request)
        is_diff = any(isinstance(part, Code) and part.language == "diff" for part in parts)
        name = f"request-{request.id}.{'diff' if is_diff else 'txt'}"
        text = await off_loop(request.place.channel, folding.whole_text, parts)
        try:
            await self._outbox.upload(request.place, name, text.encode(errors="replace"))
        except DoorError as error:
            log.warning("Showing the whole of card %s, since it could not go as a file: %s", request.id, error)
            return ""
        return name

    def _render(self, request: Request, call: Call) -> list[Part]:
        subject = _subject(request)
        if request.file and request.state is State.WAITING:
            note = Text(f"This card is shortened. An approval covers all of `{request.file}`, which is in this thread.")
            subject = [*folding.shortened(subject, self._outbox.card_lines), note]
        elif request.file:
            subject = [*folding.shortened(subject, _CLOSED_LINES), Footnote(f"The whole is in {request.file}.")]
        parts = [Heading(f"{_TITLES[request.state]}: {request.id}"), *subject]
        parts.append(People("Asked by", (request.author.id,)))
        if request.revises:
            parts.append(People("Revised after feedback from", (request.asker.id,)))
        return [*parts, *(self._question(request, call) if request.state is State.WAITING else _ending(request))]

    def _question(self, request: Request, call: Call) -> list[Part]:
        needed, voters = call.policy.approvals, tuple(vote.person.id for vote in request.votes)
        label = "Who may approve:" if needed == 1 else f"{needed} different people must approve:"
        until = datetime.fromtimestamp(request.expires, UTC)
        typed = f'"{request.buttons[0].lower()} {request.id}" or "deny {request.id}: REASON"'
        return [
            *[Text(f"`approve {request.id} {option.phrase}` {option.meaning}.") for option in request.options],
            People(label, self._authority.whom_to_ask(request, call), ping=True),
            *([People(f"Approved so far, {len(voters)} of {needed}, by", voters)] if voters else []),
            Buttons(request.id, request.buttons, tuple((o.button, o.phrase) for o in request.options if o.button)),
            Footnote(f"Or tell me {typed}. Open until {until:%d %b %H:%M} UTC."),
        ]


def outcome_parts(outcome: Outcome) -> list[Part]:
    """An action's output, then the facts about how it ended."""
    body: list[Part] = [Code(outcome.body)] if outcome.body.strip() else []
    return [*body, Text("\n".join([outcome.headline, *outcome.notes]))]


def _subject(request: Request) -> list[Part]:
    """What is being decided: for each item the model's purpose, then what code knows. Nothing is said twice."""
    parts: list[Part] = []
    last_purpose = last_reason = ""
    first, *others = request.items
    common = [
        part for part in first.shown if others and isinstance(part, Text) and all(part in o.shown for o in others)
    ]
    for item in request.items:
        if (purpose := excerpt(item.purpose, _MAX_PURPOSE)) not in ("", last_purpose):
            parts.append(Text(f"The model says: “{purpose}”"))
        parts += [part for part in item.shown if part not in common]
        if request.state is State.WAITING and item.reason != last_reason and not item.is_evident:
            parts.append(Footnote(f"Why it waits: {item.reason}"))
        last_purpose, last_reason = purpose, item.reason
    if others:
        parts += [Text(f"For each of them: {part.text}") for part in common]
        parts.append(Footnote(f"{len(request.items)} changes, in order. If one fails, the rest are skipped."))
    return parts


def _ending(request: Request) -> list[Part]:
    parts: list[Part] = []
    if request.decider and request.state is State.DENIED:
        parts.append(People("Denied by", (request.decider.id,)))
    elif request.decider:
        parts.append(People(" ".join(["Approved", *request.chosen, "by"]), request.approved_by))
    note = request.void_reason or excerpt(request.denial_reason, 500)
    return [*parts, Text(note)] if note else parts
