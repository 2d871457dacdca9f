"""A person's decision, and what follows from it."""

from dataclasses import replace

from shmobster.conversation.incoming import Event, Kind, Person
from shmobster.conversation.message import Footnote, Heading, Part, Text
from shmobster.errors import ShmobsterError, StoreError
from shmobster.requests.authority import objection
from shmobster.requests.card import outcome_parts, refresh_card
from shmobster.requests.context import Context
from shmobster.requests.request import Request, State

_CLOSED = {
    State.APPROVED: "is already approved, and is running now.",
    State.FINISHED: "was already approved. It does not run again.",
    State.STOPPED: "was already approved, and then stopped. Ask again for a new card.",
    State.DENIED: "was already denied. Ask again for a new card.",
    State.EXPIRED: "has expired. Ask again for a new card.",
    State.VOID: "is void, and nothing ran. Ask again for a new card.",
}


class NotYoursError(ShmobsterError):
    """This person cannot decide this request now. They are told in private, and the card stays as it is."""


def find_open(request_id: str, context: Context, *, approving: bool) -> Request:
    """The request, if the person in `context` may decide it here and now."""
    requests = context.services.desk.requests
    request = requests.get(request_id.lower(), context.place.channel)
    if request is None or not request.carded:
        raise NotYoursError(f"This channel has no request {request_id}. `pending` lists the open ones.")
    if request.decided_in == context.key:
        return request
    if why := objection(context.asker, request, context.config, context.policy, approving=approving):
        _record(request, context, "rejected", why, context.asker)
        raise NotYoursError(f"{why} Request {request.id} is unchanged.")
    overdue = request.state is State.WAITING and request.expires <= context.services.store.clock()
    if closed := _CLOSED.get(State.EXPIRED if overdue else request.state):
        raise NotYoursError(f"Request {request.id} {closed}")
    return request


def decide(request_id: str, context: Context, *, approve: bool) -> Request:
    """Settle the request. Nothing here awaits, so two decisions cannot both find it open."""
    request = find_open(request_id, context, approving=approve)
    if request.state is State.WAITING:
        request.state = State.APPROVED if approve else State.DENIED
        request.decider, request.decided_in = context.asker, context.key
        _save(request, context, context.asker)
    return request


async def void_if_changed(request: Request, context: Context) -> None:
    """An approval covers what was shown, under the policy that it was shown under."""
    if request.state is not State.APPROVED or request.items[0].started:
        return
    reason = None
    for item in request.items:
        try:
            reason = reason or await context.services.desk.requests.action(item).recheck(request.context(context))
        except StoreError:
            raise
        except ShmobsterError as error:
            reason = context.explain(error)
    if request.terms != context.terms:
        reason = "this channel's policy changed after the card was shown"
    if request.expires <= context.services.store.clock():
        reason = "it expired before it could start"
    if reason:
        void(request, reason, context)


def void(request: Request, reason: str, context: Context) -> None:
    request.state, request.closing = State.VOID, f"Nothing ran: {reason.removesuffix('.')}. Ask again for a new card."
    _save(request, context, context.asker)


async def expire(request: Request, context: Context) -> None:
    request.state = State.EXPIRED
    _save(request, context, request.asker)
    await refresh_card(request, context)


async def report(request: Request, context: Context) -> None:
    """Show the thread what came of an approval. No model is needed for it."""
    parts: list[Part] = [Text(request.closing)] if request.closing else []
    for item in request.items:
        if item.outcome and not item.outcome.posted:
            label = [Footnote(item.summary.partition("\n")[0][:200])] if len(request.items) > 1 else []
            parts += [*label, *outcome_parts(item.outcome)]
    if parts:
        await request.context(context).say([Heading(f"Result of {request.id}"), *parts], "result")


def sequel(request: Request, context: Context) -> Event | None:
    """The turn that gives the model the real result, if the model asked."""
    requests = context.services.desk.requests
    awaited = request.by_model and requests.action(request.items[0]).reports_back
    ordered = any(item.outcome and item.outcome.work_order for item in request.items)
    if request.state is State.STOPPED or not (awaited or ordered):
        return None
    decider = request.decider.id if request.decider else ""
    if request.state is State.DENIED:
        lines = [f"{decider} denied request {request.id}. Nothing ran. Do not try it another way; say what is left."]
    else:
        lines = [f"{decider} approved request {request.id}. {request.closing}".strip()]
    lines += [f"\n{item.summary}\n{item.outcome.text}" for item in request.items if item.outcome]
    key = f"decision:{request.id}"
    return Event(key, request.place, request.asker, "\n".join(lines), Kind.DECISION, origin=request.origin)


def _save(request: Request, context: Context, person: Person) -> None:
    with context.services.store.transaction(durable=True):
        context.services.desk.requests.save(request)
        _record(request, context, request.state.value, request.closing, person)


def _record(request: Request, context: Context, event: str, outcome: str, person: Person) -> None:
    where = replace(request.context(context), asker=person)
    for item in request.items:
        where.record(event, item.kind, item.summary, outcome)
