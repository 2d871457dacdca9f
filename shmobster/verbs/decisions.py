"""Verbs about requests."""

from dataclasses import replace

import anyio

from shmobster.conversation.message import Code, Heading, Part, People
from shmobster.requests.card import refresh_card
from shmobster.requests.deciding import decide, find_open, report, sequel, void_if_changed
from shmobster.requests.request import Request, State
from shmobster.requests.running import mark_stopped, run_approved
from shmobster.verbs.verb import ID, Spoken, Verb

MAX_LISTED = 15


async def approve(spoken: Spoken) -> None:
    context = spoken.context
    request = decide(spoken.arguments[0], context, approve=True)
    async with anyio.create_task_group() as group:
        with spoken.work.stoppable(request.place, request.asker) as scope:
            await void_if_changed(request, context)
            if request.state is State.APPROVED:
                group.start_soon(refresh_card, replace(request), context)
                await run_approved(request, context)
            await report(request, context)
        if request.state is State.APPROVED:  # `stop` came while it was being checked
            mark_stopped(request, context)
        if scope.cancel_called:
            await report(request, context)
        else:
            _carry_on(request, spoken)
    await refresh_card(request, context)


async def deny(spoken: Spoken) -> None:
    request = decide(spoken.arguments[0], spoken.context, approve=False)
    _carry_on(request, spoken)
    await refresh_card(request, spoken.context)


def _carry_on(request: Request, spoken: Spoken) -> None:
    if event := sequel(request, spoken.context):
        spoken.work.start(event)


async def preview(spoken: Spoken) -> None:
    request = find_open(spoken.arguments[0], spoken.context, approving=False)
    context = replace(request.context(spoken.context), key=spoken.context.key)
    parts: list[Part] = [Heading(f"Preview of {request.id}")]
    with spoken.work.stoppable(request.place, spoken.event.person):
        for item in request.items:
            context.record("previewed", item.kind, item.summary, user=spoken.event.person.id)
            parts += await context.services.desk.requests.action(item).preview(context)
        await context.say(parts)


async def pending(spoken: Spoken) -> None:
    waiting = spoken.context.services.desk.requests.waiting(spoken.event.place.channel)
    if not waiting:
        await spoken.reply("Nothing is waiting in this channel.")
        return
    newest = f", the newest {MAX_LISTED} shown" if len(waiting) > MAX_LISTED else ""
    parts: list[Part] = [Heading(f"{len(waiting)} waiting{newest}")]
    for request in waiting[-MAX_LISTED:]:
        parts += [
            People(f"{request.id}, asked by", (request.asker.id,)),
            Code("\n".join(item.summary for item in request.items)),
        ]
    await spoken.reply(parts)


VERBS = (
    Verb("approve ID", "run a waiting request", rf"approve\s+{ID}", approve, urgent=True),
    Verb("deny ID", "turn one down", rf"deny\s+{ID}", deny, urgent=True),
    Verb("preview ID", "rehearse one, and see what it would change", rf"preview\s+{ID}", preview),
    Verb("pending", "list what is waiting here", "pending", pending, urgent=True),
)
