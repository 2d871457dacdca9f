"""The life cycle of every action: assessed, then refused, run, or parked until a person decides.

    waiting -> approved -> finished | stopped
            -> denied | expired | void | withdrawn

Handing in the same key again repeats no change.
"""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Person
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.approvals.authority import Authority
from shmobster.core.approvals.card import Cards, outcome_parts
from shmobster.core.approvals.decisions import Decisions
from shmobster.core.approvals.request import Item, Request, State
from shmobster.core.approvals.running import Runner
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError, DoorError, SandboxError, ShmobsterError, StoreError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.offload import off_loop
from shmobster.redaction import holds_marker
from shmobster.store.codec import dump
from shmobster.store.ledger import LedgerEvent, Status
from shmobster.text import excerpt

BeforeActions = Callable[[Call], Awaitable[object]]

MAX_WAITING = 1000  # open cards in one channel
MAX_SHOWN = 2_000_000  # characters that one action may put before an approver
MAX_DENIALS = 2  # before the model must hear from a person again
HOLDS_SECRET = (
    "it holds a secret, or the marker that stands for one. Secrets reach commands only through a policy's `credentials`"
)
BEHIND = Outcome(
    Status.REFUSED, "Not run: a call before it waits for approval. If you still need it, ask again after that has run."
)
_INTERRUPTED = Outcome(
    Status.REFUSED, "Not run: the asker has written again. Read that first, then ask again if need be."
)


class Approvals:
    """Where every action is handed in."""

    def __init__(self, runner: Runner, outbox: Outbox, before_actions: Sequence[BeforeActions]) -> None:
        self.requests, self.authority = runner.requests, Authority(outbox.directory)
        self.cards = Cards(self.requests, outbox, self.authority)
        self.decisions = Decisions(runner, outbox, self.authority, self.cards)
        self._runner, self._outbox, self._store, self._ledger = runner, outbox, runner.store, runner.ledger
        self._before_actions = before_actions

    async def submit(self, action: Action[Any], call: Call) -> Outcome:
        """Hand in one action."""
        return (await self.submit_step([action], call))[0]

    async def submit_step(
        self,
        actions: Sequence[Action[Any]],
        call: Call,
        hold: str = "",
        purposes: Sequence[str] = (),
        interrupted: Callable[[], bool] = lambda: False,
    ) -> list[Outcome]:
        """Take the actions in their order. Reads run side by side, and what must wait shares a card where it can.

        What follows a waiting change either joins its card or is not run. `hold` is why a change that the policy would
        let run must wait. `purposes` has the model's line on each action. Once `interrupted`, only reads are begun.
        """
        for prepare in self._before_actions:
            await prepare(call)
        call = replace(call.under(self._runner.settings), approver=None, request_id="", chosen=())
        outcomes: dict[int, Outcome] = {}
        parked: dict[int, Assessment] = {}
        reads: dict[int, Assessment] = {}

        async def read(index: int) -> None:
            outcomes[index] = await self._runner.run_read(reads.pop(index), call.within(index))

        async def finish_reads() -> None:
            if len(reads) == 1:  # in this task, so that it starts ahead of whatever else is ready to run
                await read(*reads)
                return
            async with anyio.create_task_group() as group:
                for index in list(reads):
                    group.start_soon(read, index)

        shown_under = call.policy_digest
        closed = False  # something waits that nothing later can share a card with
        shared = self.requests.by_key(call.within("card").key)
        for index, action in enumerate(actions):
            here = call.within(index).under(self._runner.settings)
            on_shared_card = shared if shared and index in shared.calls else None
            if earlier := self.requests.by_key(here.key) or on_shared_card:
                outcomes[index] = await self._resume(earlier, here)
                closed = closed or earlier.carded
                continue
            closed = closed or any(one.verdict.changes and not action.can_follow(one.action) for one in parked.values())
            if closed:
                outcomes[index] = BEHIND
                continue
            assessed = await self._assess(action, here, [one.action for one in parked.values()], hold)
            if purposes and purposes[index]:
                assessed = replace(assessed, purpose=purposes[index])
            decision = assessed.verdict.decision
            if decision is Decision.REFUSE:
                outcomes[index] = await self._refuse(assessed, here)
            elif (decision is Decision.PARK or assessed.verdict.changes) and interrupted():
                outcomes[index] = _INTERRUPTED
            elif decision is Decision.PARK and assessed.action.shares_card and not shared:
                parked[index] = assessed
            elif parked and (decision is Decision.PARK or assessed.verdict.changes):
                outcomes[index], closed = BEHIND, True
            elif any(one.verdict.changes for one in parked.values()):
                outcomes[index] = BEHIND  # a read: the changes after it may still join the card
            elif decision is Decision.PARK:
                outcomes[index] = await self._resume(self._open({index: assessed}, here, here.policy_digest), here)
                closed = True
            elif assessed.verdict.changes:
                await finish_reads()
                request = self._open({index: assessed}, here, here.policy_digest, State.APPROVED)
                outcomes[index] = await self._resume(request, here)
                closed = outcomes[index].status is Status.WAITING  # it ran into something that needs a card
            else:
                reads[index] = assessed
        await finish_reads()
        if parked:
            request = self._open(parked, call.within("card"), shown_under)
            outcomes |= dict.fromkeys(parked, await self._resume(request, call))
        return [outcomes[index] for index in range(len(actions))]

    async def _assess(self, action: Action[Any], call: Call, ahead: Sequence[Action[Any]], hold: str) -> Assessment:
        def refusal(reason: str) -> Assessment:
            return Assessment(action, Verdict(Decision.REFUSE, reason))

        if await self._holds_secret(action, call):
            return refusal(HOLDS_SECRET)
        try:
            assessed = await action.assess(call, self.requests.services(action), ahead)
        except StoreError:
            raise
        except ShmobsterError as error:
            return refusal(self._runner.explain(call, error))
        verdict = assessed.verdict
        if assessed.action != action and await self._holds_secret(assessed.action, call):
            return refusal(HOLDS_SECRET)
        if diffs := [part.text for part in assessed.shown if isinstance(part, Code)]:
            # The store redacts these on the event loop, and will find the answers remembered.
            await off_loop(call.place.channel, self._store.redactor.tree, diffs, size=sum(map(len, diffs)))
        # Run now, a change would overtake one that waits before it.
        hold = "" if verdict.grant.stays_in_draft else hold  # the way out of a draft waits in any case
        hold = hold or ("it follows a change that waits" if ahead else "")
        if hold and verdict.decision is Decision.RUN and verdict.changes and action.shares_card:
            verdict = replace(verdict, decision=Decision.PARK, reason=hold)
        assessed = replace(assessed, verdict=verdict)
        if verdict.decision is not Decision.PARK:
            return assessed
        try:
            assessed = await assessed.action.bind(call, self.requests.services(action), assessed, ahead)
        except (ActionError, SandboxError) as error:
            return refusal(self._runner.explain(call, error))
        # Only now, since a denied action was stored with what it was bound to.
        if assessed.verdict.decision is Decision.PARK and (reason := self._no_more_cards(assessed.action, call)):
            return refusal(reason)
        if assessed.verdict.decision is Decision.PARK and (reason := await self._why_no_card(assessed, call)):
            what = Code(excerpt(self._store.redactor.redact(assessed.action.summary), 300))
            return replace(refusal(reason), shown=(what,), announce=call.by_model)
        return assessed

    async def _why_no_card(self, assessed: Assessment, call: Call) -> str | None:
        """Why a card for this action could not be read or approved."""
        if sum(len(part.text) for part in assessed.shown if isinstance(part, Code | Text)) > MAX_SHOWN:
            return f"it would take over {MAX_SHOWN:,} characters to show, which nobody can review. Do it in parts"
        trusted_only = assessed.action.trusted_only
        author = self._reviewed_author(call, trusted_only=trusted_only) or call.asker
        return await self.authority.why_nobody_could_approve(call, author, trusted_only=trusted_only)

    def _reviewed_author(self, call: Call, *, trusted_only: bool) -> Person | None:
        """Whose request the model is reworking, if the asker has only answered that person's open card.

        This gives no more than `deny ID: REASON` does, where the next card is the first asker's too.
        """
        if call.policy.self_approval or trusted_only or not call.by_model:
            return None
        card = self.requests.last_card(call.place, except_origin=call.origin)
        if card is None or not card.by_model or card.author.id == call.asker.id or card.expires <= self._store.clock():
            return None
        just_denied = card.state is State.DENIED and card.decider is not None and card.decider.id == call.asker.id
        return card.author if just_denied or card.state is State.WAITING else None

    async def _holds_secret(self, action: Action[Any], call: Call) -> bool:
        # The store would redact such an action, and what runs is never a redacted copy.
        stored = dump(action)
        clean = await off_loop(call.place.channel, self._store.redactor.tree, stored, size=len(json.dumps(stored)))
        return holds_marker(json.dumps(clean))

    def _no_more_cards(self, action: Action[Any], call: Call) -> str | None:
        if self.requests.count_waiting(call.place.channel) >= MAX_WAITING:
            return f"{MAX_WAITING:,} requests are already waiting in this channel"
        denied = [r for r in self.requests.from_origin(call.origin) if r.state is State.DENIED]
        if any(item.action == dump(action) for request in denied for item in request.items):
            return "a person has just denied exactly this"
        if len(denied) >= MAX_DENIALS:
            return f"{MAX_DENIALS} requests were denied, so no more are made until a person asks again"
        return None

    async def _refuse(self, assessed: Assessment, call: Call) -> Outcome:
        action, reason = assessed.action, assessed.verdict.reason
        self._ledger.record(call, LedgerEvent.REFUSED, action.kind, action.summary, reason)
        if assessed.shown and assessed.announce:
            await self._outbox.say(call, [Text(f"Refused: {reason}"), *assessed.shown], "refusal")
        return Outcome(Status.REFUSED, f"Refused: {reason}", notes=assessed.verdict.notes)

    def _open(
        self, assessed: dict[int, Assessment], call: Call, shown_under: str, state: State = State.WAITING
    ) -> Request:
        store, actions = self._store, [one.action for one in assessed.values()]
        trusted_only = any(action.trusted_only for action in actions)
        request = Request(
            id=self.requests.unused_id(),
            key=call.key,
            calls=tuple(assessed),
            place=call.place,
            asker=call.asker,
            origin=call.origin,
            by_model=call.by_model,
            policy_digest=shown_under,
            expires=store.clock() + call.config.approval_hours * 3600,
            items=[Item.of(one) for one in assessed.values()],
            trusted_only=trusted_only,
            buttons=actions[0].buttons,
            reports_back=actions[0].reports_back,
            carded=state is State.WAITING,
            state=state,
            revises=self._reviewed_author(call, trusted_only=trusted_only),
        )
        with store.transaction(durable=request.carded):
            self.requests.save(request)
            for item, one in zip(request.items, assessed.values(), strict=True) if request.carded else ():
                status = Status.HELD if one.verdict.is_firm else Status.WAITING
                self._ledger.record(
                    request.call(call), LedgerEvent.PARKED, item.kind, item.summary, item.reason, status
                )
        return request

    async def _resume(self, request: Request, call: Call) -> Outcome:
        if request.carded:
            try:
                await self.cards.post(request, call)
            except DoorError:
                if (request := self.requests.current(request)).state is State.WAITING:
                    self.decisions.void(request, "its card could not be shown", request.call(call))
                raise
            reasons = "; ".join(dict.fromkeys(item.reason for item in request.items))
            return Outcome(Status.WAITING, f"Not run yet: waiting for approval as {request.id}, because {reasons}.")
        if request.state is State.APPROVED:
            await self._runner.run(request, call)
        item = request.items[0]
        assert item.outcome is not None
        if item.outcome.status is Status.UNKNOWN and call.by_model:
            await self._outbox.say(call, [*item.shown, *outcome_parts(item.outcome)], "unknown")
        return item.outcome
