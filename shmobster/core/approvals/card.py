"""How a request and its outcome are shown."""

from contextlib import suppress
from datetime import UTC, datetime

from shmobster.call import Call
from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Part, People, Text
from shmobster.core.action import Outcome
from shmobster.core.approvals.authority import approvers
from shmobster.core.approvals.request import Request, State
from shmobster.core.outbox import Outbox
from shmobster.errors import DoorError
from shmobster.text import excerpt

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


def card(request: Request, call: Call) -> list[Part]:
    parts: list[Part] = [Heading(f"{_TITLES[request.state]}: {request.id}")]
    why = "Why it waits" if request.state is State.WAITING else "Why it waited"
    if len(request.items) > 1:
        parts.append(Footnote(f"{len(request.items)} changes, in order. If one fails, the rest are skipped."))
    for item in request.items:
        if item.purpose.strip():
            parts.append(Text(f"The model says: {excerpt(item.purpose, 200)}"))
        parts += [*item.shown, Text(f"{why}: {item.reason}")]
    parts.append(People("Asked by", (request.asker.id,)))
    if request.state is not State.WAITING:
        if request.decider:
            parts.append(People("Denied by" if request.state is State.DENIED else "Approved by", (request.decider.id,)))
        return [*parts, Text(request.void_reason)] if request.void_reason else parts
    if people := approvers(request, call.config, call.policy):
        parts.append(People("Who may approve:", people, ping=True))
    else:
        parts.append(Text("Nobody may approve this. An operator can list people under `trusted_users`."))
    until = datetime.fromtimestamp(request.expires, UTC)
    typed = f'"{request.buttons[0].lower()} {request.id}" or "deny {request.id}"'
    return [
        *parts,
        *[Text(f"`approve {request.id} {option.phrase}` {option.meaning}.") for option in request.options],
        Buttons(request.id, request.buttons, tuple((o.button, o.phrase) for o in request.options if o.button)),
        Footnote(f"You can also tell me {typed}. Open until {until:%d %b %H:%M} UTC."),
    ]


def outcome_parts(outcome: Outcome) -> list[Part]:
    body: list[Part] = [Code(outcome.body)] if outcome.body.strip() else []
    return [*body, Text("\n".join([outcome.headline, *outcome.notes]))]


async def post_card(request: Request, call: Call, outbox: Outbox) -> str:
    """Show the card if it has not been shown. Returns its reference."""
    return await outbox.say(request.call(call), card(request, call), "card")


async def refresh_card(request: Request, call: Call, outbox: Outbox) -> None:
    """Show the card in its present state."""
    with suppress(DoorError):  # the decision stands even if someone has deleted the card
        await outbox.update(request.place, await post_card(request, call, outbox), card(request, call))
