"""Runs actions, so that each run is in the ledger and no change starts twice."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

import anyio

from shmobster.call import Call
from shmobster.core.action import INTERRUPTED, Assessment, Outcome
from shmobster.core.approvals.request import Item, Request, Requests, State
from shmobster.errors import ActionError, ShmobsterError, StoreError
from shmobster.offload import off_loop
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent, Status

log = logging.getLogger(__name__)
_STOPPED = Outcome(Status.UNKNOWN, "Stopped before it finished. It may have done part of its work.")
_NOT_STARTED = Outcome(Status.REFUSED, "Stopped before it started.")
_SKIPPED = Outcome(Status.REFUSED, "Not run, because the step before it did not succeed.")
_OUTDATED = Outcome(Status.REFUSED, "Not run, because this channel's policy changed while the step before it ran.")


@dataclass(frozen=True)
class Runner:
    """Takes a request from approved to finished or stopped."""

    settings: LiveSettings
    store: Store
    ledger: Ledger
    requests: Requests
    explain: Callable[[Call, Exception], str]

    async def run_read(self, assessed: Assessment, call: Call) -> Outcome:
        """A read needs no request, since running it again does no harm."""
        action, verdict = assessed.action, assessed.verdict
        self.ledger.record(call, LedgerEvent.STARTED, action.kind, action.summary, verdict.reason)
        call.progress(action.summary)
        work = action.perform(call, self.requests.services(action), verdict.grant)
        outcome = await self._attempt(work, verdict.notes, call)
        self.ledger.record(call, LedgerEvent.RAN, action.kind, action.summary, outcome.recorded, outcome.status)
        return outcome

    async def run(self, request: Request, current: Call) -> None:
        """Run the items that have no outcome yet, in order, until one fails."""
        call = request.call(current)
        try:
            for index, item in enumerate(request.items):
                if item.outcome is not None:
                    continue
                call = call.under(self.settings)
                if index and (before := request.items[index - 1].outcome) and before.status is not Status.DONE:
                    outcome = _SKIPPED
                elif index and not item.started and request.policy_digest != call.policy_digest:
                    outcome = _OUTDATED
                else:
                    outcome = await self._run_item(
                        item, request, replace(call.within(index), chosen=request.chosen_for(item))
                    )
                await self.store.when_possible(partial(self._close, item, outcome, request, call))
        except anyio.get_cancelled_exc_class():
            self.mark_stopped(request, current)
            raise
        request.state = State.FINISHED
        await self.store.when_possible(partial(self.requests.save, request))

    def mark_stopped(self, request: Request, current: Call) -> None:
        """Give each unfinished item the outcome of having been stopped."""
        request.state = State.STOPPED
        for item in request.items:
            if item.outcome is None:
                self._close(item, _STOPPED if item.started else _NOT_STARTED, request, request.call(current))
        self.requests.save(request)

    def _close(self, item: Item, outcome: Outcome, request: Request, call: Call) -> None:
        item.outcome = outcome
        event = LedgerEvent.RAN if item.started else LedgerEvent.SKIPPED
        with self.store.transaction():
            self.requests.save(request)
            self.ledger.record(call, event, item.kind, item.summary, outcome.recorded, outcome.status)

    async def _run_item(self, item: Item, request: Request, call: Call) -> Outcome:
        try:
            action = self.requests.action(item)
        except ActionError as error:
            return INTERRUPTED if item.started else Outcome(Status.REFUSED, f"Not run: {error}.")
        services = self.requests.services(action)
        if item.started:
            return await self._attempt(action.recover(call, services, item.grant), (), call)
        if call.chosen:
            try:
                item.grant = await action.take_options(call, services, item.grant)
            except StoreError:
                raise
            except ShmobsterError as error:
                return Outcome(Status.REFUSED, f"Not run: {self.explain(call, error)}")
        with self.store.transaction(durable=True):
            item.started = True
            self.requests.save(request)
            self.ledger.record(call, LedgerEvent.STARTED, item.kind, item.summary, item.reason)
        call.progress(item.summary)
        return await self._attempt(action.perform(call, services, item.grant), item.notes, call)

    async def _attempt(self, work: Awaitable[Outcome], notes: tuple[str, ...], call: Call) -> Outcome:
        try:
            outcome = await work
        except StoreError:
            raise
        except ShmobsterError as error:
            return Outcome(Status.FAILED, self.explain(call, error))
        except Exception:
            log.exception("An action failed")
            return Outcome(
                Status.UNKNOWN, "shmobster itself failed while running this. The operator's log has the cause."
            )
        outcome = replace(outcome, notes=(*notes, *outcome.notes))
        # The store, the door and the vendor each redact these on the event loop, and will find the answers remembered.
        with anyio.CancelScope(shield=True):
            texts = [outcome.body, outcome.text]
            await off_loop(call.place.channel, self.store.redactor.tree, texts, size=len(outcome.body))
        return outcome
