"""Runs actions, so that each run is in the ledger and no change starts twice."""

import logging
from collections.abc import Awaitable
from dataclasses import replace

import anyio

from shmobster.errors import ShmobsterError, StoreError
from shmobster.requests.action import Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.requests.request import Item, Request, State

log = logging.getLogger(__name__)
_STOPPED = Outcome(Status.UNKNOWN, "Stopped before it finished. It may have done part of its work.")
_NOT_STARTED = Outcome(Status.REFUSED, "Stopped before it started.")
_SKIPPED = Outcome(Status.REFUSED, "Not run, because the step before it did not succeed.")
_OUTDATED = Outcome(Status.REFUSED, "Not run, because this channel's policy changed while the step before it ran.")


async def run_read(assessed: Assessment, context: Context) -> Outcome:
    action, verdict = assessed.action, assessed.verdict
    context.record("started", action.kind, action.summary, verdict.reason)
    context.progress(action.summary)
    outcome = await _attempt(action.perform(context, verdict.grant), verdict.notes, context)
    context.record("ran", action.kind, action.summary, outcome.recorded)
    return outcome


async def run_approved(request: Request, current: Context) -> None:
    """Run the items that have no outcome yet, in order, until one fails."""
    context = request.context(current)
    try:
        for index, item in enumerate(request.items):
            if item.outcome is not None:
                continue
            if index and (before := request.items[index - 1].outcome) and before.status is not Status.DONE:
                outcome = _SKIPPED
            elif index and not item.started and request.terms != context.terms:
                outcome = _OUTDATED
            else:
                outcome = await _run(item, request, context.within(index))
            _close(item, outcome, request, context)
    except anyio.get_cancelled_exc_class():
        mark_stopped(request, current)
        raise
    request.state = State.FINISHED
    context.services.desk.requests.save(request)


def mark_stopped(request: Request, current: Context) -> None:
    request.state = State.STOPPED
    for item in request.items:
        if item.outcome is None:
            _close(item, _STOPPED if item.started else _NOT_STARTED, request, request.context(current))


def _close(item: Item, outcome: Outcome, request: Request, context: Context) -> None:
    item.outcome = outcome
    with context.services.store.transaction():
        context.services.desk.requests.save(request)
        context.record("ran" if item.started else "skipped", item.kind, item.summary, outcome.recorded)


async def _run(item: Item, request: Request, context: Context) -> Outcome:
    requests = context.services.desk.requests
    action = requests.action(item)
    if item.started:
        return await _attempt(action.recover(context, item.grant), (), context)
    with context.services.store.transaction(durable=True):
        item.started = True
        requests.save(request)
        context.record("started", item.kind, item.summary, item.reason)
    context.progress(item.summary)
    return await _attempt(action.perform(context, item.grant), item.notes, context)


async def _attempt(work: Awaitable[Outcome], notes: tuple[str, ...], context: Context) -> Outcome:
    try:
        outcome = await work
    except StoreError:
        raise
    except ShmobsterError as error:
        return Outcome(Status.FAILED, context.explain(error))
    except Exception:
        log.exception("An action failed")
        return Outcome(Status.UNKNOWN, "shmobster itself failed while running this. The operator's log has the cause.")
    return replace(outcome, notes=(*notes, *outcome.notes))
