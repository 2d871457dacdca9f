"""A person's decision on a card, and what follows from it."""

from dataclasses import replace

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Footnote, Heading, Part, Text
from shmobster.core.approvals.authority import Authority, Listed, NotYoursError, is_among, objection
from shmobster.core.approvals.card import Cards, outcome_parts
from shmobster.core.approvals.folding import is_command
from shmobster.core.approvals.request import Request, State, Vote
from shmobster.core.approvals.running import Runner
from shmobster.core.options import read_choice
from shmobster.core.outbox import Outbox
from shmobster.core.work import Work
from shmobster.errors import ActionError, ShmobsterError, StoreError
from shmobster.store.ledger import LedgerEvent, Status

_CLOSED = {
    State.APPROVED: "is already approved, and is running now.",
    State.FINISHED: "was already approved. It does not run again.",
    State.STOPPED: "was already approved, and then stopped. Ask again for a new card.",
    State.DENIED: "was already denied. Ask again for a new card.",
    State.EXPIRED: "has expired. Ask again for a new card.",
    State.VOID: "is void.",
    State.WITHDRAWN: "was withdrawn.",
}


class Decisions:
    """Takes a request from waiting to approved, denied, expired, void or withdrawn."""

    def __init__(self, runner: Runner, outbox: Outbox, authority: Authority, cards: Cards) -> None:
        self._runner, self._outbox, self._authority, self._cards = runner, outbox, authority, cards
        self._requests, self._store = runner.requests, runner.store

    async def approve(self, request_id: str, call: Call, work: Work, choice: str = "") -> None:
        """Count the caller's approval, with the options that `choice` names. The last one needed runs the request."""
        request, approvers = await self._find_open(request_id, call, approving=True)
        if request.state is State.WAITING and all(vote.key != call.key for vote in request.votes):
            self._count_vote(request, approvers, call, choice)
        if request.decided_in == call.key:
            shown_at = Event(call.key, request.place, call.asker, "", Kind.CLICK)
            async with self._outbox.working(shown_at) as progress:
                await self._carry_out(request, replace(call, progress=progress), work)
        await self._cards.refresh(request, call)

    async def _carry_out(self, request: Request, call: Call, work: Work) -> None:
        """Check the request again, run it, show the result, and hand that to the model."""
        async with anyio.create_task_group() as group:
            with work.stoppable(request.place, request.asker) as scope:
                await self._void_if_changed(request, call)
                if request.state is State.APPROVED:
                    group.start_soon(self._cards.refresh, request, call)
                    await self._runner.run(request, call)
                await self._report(request, call)
            if request.state is State.APPROVED:  # `stop` came while it was being checked
                self._runner.mark_stopped(request, call)
            if scope.cancel_called:
                await self._report(request, call)
            elif event := follow_up_event(request):
                work.start(event)

    async def deny(self, request_id: str, call: Call, work: Work, reason: str = "") -> None:
        """Close the request, and tell the model."""
        request, _ = await self._find_open(request_id, call, approving=False)
        if request.state is State.WAITING:
            request.state, request.denial_reason = State.DENIED, reason.strip()
            request.decider, request.decided_in = call.asker, call.key
            self._save(request, call)
        if event := follow_up_event(request):
            work.start(event)
        await self._cards.refresh(request, call)

    async def withdraw(self, request_id: str, call: Call, reason: str = "") -> None:
        """Take back a waiting request that the caller made in this thread. No turn follows."""
        request = self._requests.get(request_id.lower(), call.place.channel)
        if request is None or not request.carded or request.place != call.place:
            raise ActionError(f"This thread has no request {request_id}.")
        if request.asker.id != call.asker.id:
            raise ActionError(f"Request {request.id} is someone else's. An approver can deny it.")
        if request.state is State.WAITING:
            request.state = State.WITHDRAWN
            request.void_reason = f"Nothing ran: {reason.removesuffix('.') or 'it is no longer wanted'}."
            self._save(request, call)
        elif request.state is not State.WITHDRAWN:
            raise ActionError(f"Request {request.id} {_CLOSED[request.state]}")
        await self._cards.refresh(request, call)

    async def preview(self, request_id: str, call: Call, work: Work) -> None:
        """Show what the request would change."""
        request, _ = await self._find_open(request_id, call, approving=False)
        as_asked = replace(request.call(call), key=call.key)
        parts: list[Part] = [Heading(f"Preview of {request.id}")]
        with work.stoppable(request.place, call.asker):
            for item in request.items:
                action, by = self._requests.action(item), replace(as_asked, asker=call.asker)
                self._runner.ledger.record(by, LedgerEvent.PREVIEWED, item.kind, item.summary)
                parts += await action.preview(as_asked, self._requests.services(action))
            await self._outbox.say(as_asked, parts)

    async def expire_overdue(self) -> None:
        """Close each card whose time is up."""
        settings = self._runner.settings
        for request in self._requests.overdue():
            place = request.place
            call = Call(
                request.key, place, request.asker, request.origin, settings.config, settings.policy(place.channel)
            )
            request.state = State.EXPIRED
            self._save(request, call)
            await self._cards.refresh(request, call)

    def void(self, request: Request, reason: str, call: Call) -> None:
        """Close a request that must not run."""
        request.state = State.VOID
        request.void_reason = f"Nothing ran: {reason.removesuffix('.')}. Ask again for a new card."
        self._save(request, call)

    async def _find_open(self, request_id: str, call: Call, *, approving: bool) -> tuple[Request, Listed]:
        """The request and the channel's approvers, if the caller may decide it here and now.

        Nothing awaits after the request is read, so two decisions cannot both find it open.
        """
        request = self._requests.get(request_id.lower(), call.place.channel)
        if request is None or not request.carded:
            raise NotYoursError(f"This channel has no request {request_id}. `pending` lists the open ones.")
        if request.decided_in == call.key or any(vote.key == call.key for vote in request.votes):
            return request, Listed(frozenset())  # this same event, taken up again after a crash
        approvers = await self._authority.approvers(call, [call.asker, *(vote.person for vote in request.votes)])
        request = self._requests.current(request)
        if why := objection(call.asker, request, approvers, call, approving=approving):
            self._record(request, call, LedgerEvent.REJECTED, why)
            raise NotYoursError(f"{why} Request {request.id} is unchanged.")
        overdue = request.state is State.WAITING and request.expires <= self._store.clock()
        if closed := _CLOSED.get(State.EXPIRED if overdue else request.state):
            raise NotYoursError(f"Request {request.id} {closed} {request.void_reason}".strip())
        return request, approvers

    def _count_vote(self, request: Request, approvers: Listed, call: Call, choice: str) -> None:
        """Add the caller's approval. An earlier one counts only while whoever gave it is still an approver."""
        try:
            vote = Vote(call.asker, call.key, read_choice(choice, request.options))
        except ActionError as error:
            raise NotYoursError(f"{error} Request {request.id} is unchanged.") from error
        others = [one for one in request.votes if one.person.id != call.asker.id]
        valid = [*(one for one in others if is_among(one.person, approvers, call)), vote]
        if len(valid) >= call.policy.approvals:
            request.state, request.votes = State.APPROVED, tuple(valid)
            request.decider, request.decided_in = call.asker, call.key
            request.chosen = tuple(phrase for phrase in vote.chosen if all(phrase in one.chosen for one in valid))
            self._save(request, call)
        elif any((one.person.id, one.chosen) == (call.asker.id, vote.chosen) for one in request.votes):
            raise NotYoursError(f"You have already approved {request.id}. It now needs someone else.")
        else:
            request.votes = (*others, vote) if approvers.failure else tuple(valid)
            outcome = ", ".join([f"{len(valid)} of {call.policy.approvals}", *vote.chosen])
            with self._store.transaction(durable=True):
                self._requests.save(request)
                self._record(request, call, LedgerEvent.APPROVED, outcome, Status.WAITING)

    async def _void_if_changed(self, request: Request, call: Call) -> None:
        """An approval covers what was shown, under the policy that it was shown under."""
        if request.state is not State.APPROVED or request.items[0].started:
            return
        try:
            reason = await self._what_changed(request, call)
        except StoreError:
            raise
        except ShmobsterError as error:
            reason = self._runner.explain(call, error)
        if reason:
            self.void(request, reason, call)

    async def _what_changed(self, request: Request, call: Call) -> str | None:
        reason = None
        for action in [self._requests.action(item) for item in request.items]:
            if request.policy_digest == call.policy_digest:
                reason = reason or await action.recheck(request.call(call), self._requests.services(action))
        if request.expires <= self._store.clock():
            return "it expired before it could start"
        if request.policy_digest != call.under(self._runner.settings).policy_digest:
            return "this channel's policy changed after the card was shown"
        return reason

    async def _report(self, request: Request, call: Call) -> None:
        """Show the thread what came of an approval. No model is needed for it."""
        parts: list[Part] = [Text(request.void_reason)] if request.void_reason else []
        for item in request.items:
            if item.outcome and not item.outcome.posted:
                names_itself = item.outcome.status is Status.DONE and not any(map(is_command, item.shown))
                needs_label = len(request.items) > 1 and not names_itself
                label = [Footnote(item.summary.partition("\n")[0][:200])] if needs_label else []
                parts += [*label, *outcome_parts(item.outcome)]
        if parts:
            await self._outbox.say(request.call(call), [Footnote(f"Result of {request.id}"), *parts], "result")

    def _save(self, request: Request, call: Call) -> None:
        with self._store.transaction(durable=True):
            self._requests.save(request)
            outcome = request.void_reason or request.denial_reason or ", ".join(request.chosen)
            self._record(request, call, LedgerEvent(request.state.value), outcome)

    def _record(
        self, request: Request, call: Call, event: LedgerEvent, outcome: str, status: Status | None = None
    ) -> None:
        by = replace(request.call(call), asker=call.asker)
        for item in request.items:
            self._runner.ledger.record(by, event, item.kind, item.summary, outcome, status)


def follow_up_event(request: Request) -> Event | None:
    """The turn that gives the model the real result, if the model asked."""
    awaited = request.by_model and request.reports_back
    ordered = any(item.outcome and item.outcome.work_order for item in request.items)
    if request.state is State.STOPPED or not (awaited or ordered):
        return None
    decider = request.decider.id if request.decider else ""
    if request.denial_reason:
        lines = [f"{decider} denied request {request.id}. Nothing ran. Their reason: {request.denial_reason}"]
    elif request.state is State.DENIED:
        lines = [f"{decider} denied request {request.id}. Nothing ran. Do not try it another way; say what is left."]
    else:
        approved = " ".join([request.id, *request.chosen])
        lines = [f"{' and '.join(request.approved_by)} approved request {approved}. {request.void_reason}".strip()]
    lines += [f"\n{item.summary}\n{item.outcome.text}" for item in request.items if item.outcome]
    key = f"decision:{request.id}"
    return Event(key, request.place, request.asker, "\n".join(lines), Kind.DECISION, origin=request.origin)
