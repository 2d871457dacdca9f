"""Where every action is handed in: it runs, parks or is refused. Handing in the same key again repeats no change."""

import json
from collections.abc import Sequence
from dataclasses import replace

import anyio

from shmobster.conversation.message import Text
from shmobster.errors import DoorError, ShmobsterError, StoreError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.redactor import holds_marker
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.card import outcome_parts, post_card
from shmobster.requests.context import Context
from shmobster.requests.deciding import void
from shmobster.requests.request import Item, Request, Requests, State
from shmobster.requests.running import run_approved, run_read
from shmobster.store.codec import dump

MAX_WAITING = 1000  # open cards in one channel
MAX_DENIALS = 2  # before the model must hear from a person again
HOLDS_SECRET = (
    "it holds a secret, or the marker that stands for one. Secrets reach commands only through a policy's `credentials`"
)


class Desk:
    def __init__(self, requests: Requests) -> None:
        self.requests = requests

    async def submit(self, action: Action, context: Context) -> Outcome:
        return (await self.submit_step([action], context))[0]

    async def submit_step(self, actions: Sequence[Action], context: Context) -> list[Outcome]:
        """Reads run side by side, changes in order, and what must wait shares a card where it can."""
        context = replace(context, approver=None, request_id="")
        outcomes: dict[int, Outcome] = {}
        parked: dict[int, Assessment] = {}
        reads: dict[int, Assessment] = {}

        async def read(index: int) -> None:
            outcomes[index] = await run_read(reads.pop(index), context.within(index))

        async def finish_reads() -> None:
            async with anyio.create_task_group() as group:
                for index in list(reads):
                    group.start_soon(read, index)

        shown_under = context.terms
        shared = self.requests.by_key(context.within("card").key)
        for index, action in enumerate(actions):
            here = context.within(index)
            on_shared_card = shared if shared and index in shared.calls else None
            if earlier := self.requests.by_key(here.key) or on_shared_card:
                outcomes[index] = await self._carry_on(earlier, here)
                continue
            assessed = await self._assess(action, replace(here, ahead=tuple(one.action for one in parked.values())))
            if assessed.verdict.decision is Decision.REFUSE:
                outcomes[index] = await self._refuse(assessed, here)
            elif assessed.verdict.decision is Decision.PARK and assessed.action.shares_card and not shared:
                parked[index] = assessed
            elif assessed.verdict.decision is Decision.PARK:
                outcomes[index] = await self._carry_on(self._open({index: assessed}, here, shown_under), here)
            elif assessed.verdict.changes:
                await finish_reads()
                request = self._open({index: assessed}, here, shown_under, State.APPROVED)
                outcomes[index] = await self._carry_on(request, here)
            else:
                reads[index] = assessed
        await finish_reads()
        if parked:
            request = self._open(parked, context.within("card"), shown_under)
            outcomes |= dict.fromkeys(parked, await self._carry_on(request, context))
        return [outcomes[index] for index in range(len(actions))]

    async def _assess(self, action: Action, context: Context) -> Assessment:
        def refusal(reason: str) -> Assessment:
            return Assessment(action, Verdict(Decision.REFUSE, reason))

        if self._holds_secret(action, context):
            return refusal(HOLDS_SECRET)
        try:
            assessed = await action.assess(context)
        except StoreError:
            raise
        except ShmobsterError as error:
            return refusal(context.explain(error))
        verdict = assessed.verdict
        if assessed.action != action and self._holds_secret(assessed.action, context):
            return refusal(HOLDS_SECRET)
        # Run now, a change would overtake one that waits before it.
        hold = context.hold or ("it follows a change that waits" if context.ahead else "")
        if hold and verdict.decision is Decision.RUN and verdict.changes and action.shares_card:
            verdict = replace(verdict, decision=Decision.PARK, reason=hold)
        if verdict.decision is Decision.PARK and (reason := self._no_more_cards(assessed.action, context)):
            return refusal(reason)
        return replace(assessed, verdict=verdict)

    def _holds_secret(self, action: Action, context: Context) -> bool:
        # The store would redact such an action, and what runs is never a redacted copy.
        return holds_marker(json.dumps(context.services.store.redactor.tree(dump(action))))

    def _no_more_cards(self, action: Action, context: Context) -> str | None:
        if self.requests.count_waiting(context.place.channel) >= MAX_WAITING:
            return f"{MAX_WAITING:,} requests are already waiting in this channel"
        denied = [r for r in self.requests.from_origin(context.origin) if r.state is State.DENIED]
        if any(item.action == dump(action) for request in denied for item in request.items):
            return "a person has just denied exactly this"
        if len(denied) >= MAX_DENIALS:
            return f"{MAX_DENIALS} requests were denied, so no more are made until a person asks again"
        return None

    async def _refuse(self, assessed: Assessment, context: Context) -> Outcome:
        action, reason = assessed.action, assessed.verdict.reason
        context.record("refused", action.kind, action.summary, reason)
        if assessed.shown and assessed.announce:
            await context.say([Text(f"Refused: {reason}"), *assessed.shown], "refusal")
        return Outcome(Status.REFUSED, f"Refused: {reason}", notes=assessed.verdict.notes)

    def _open(
        self, assessed: dict[int, Assessment], context: Context, shown_under: str, state: State = State.WAITING
    ) -> Request:
        store, actions = context.services.store, [one.action for one in assessed.values()]
        request = Request(
            id=self.requests.unused_id(),
            key=context.key,
            calls=tuple(assessed),
            place=context.place,
            asker=context.asker,
            origin=context.origin,
            by_model=context.by_model,
            terms=shown_under,
            expires=store.clock() + context.config.approval_hours * 3600,
            items=[Item.of(one) for one in assessed.values()],
            trusted_only=any(action.trusted_only for action in actions),
            buttons=actions[0].buttons,
            carded=state is State.WAITING,
            state=state,
        )
        with store.transaction(durable=request.carded):
            self.requests.save(request)
            for item in request.items if request.carded else ():
                request.context(context).record("parked", item.kind, item.summary, item.reason)
        return request

    async def _carry_on(self, request: Request, context: Context) -> Outcome:
        if request.carded:
            try:
                await post_card(request, context)
            except DoorError:
                if request.state is State.WAITING:
                    void(request, "its card could not be shown", request.context(context))
                raise
            reasons = "; ".join(dict.fromkeys(item.reason for item in request.items))
            return Outcome(Status.WAITING, f"Not run yet: waiting for approval as {request.id}, because {reasons}.")
        if request.state is State.APPROVED:
            await run_approved(request, context)
        item = request.items[0]
        assert item.outcome is not None
        if item.outcome.status is Status.UNKNOWN and context.by_model:
            await context.say([*item.shown, *outcome_parts(item.outcome)], "unknown")
        return item.outcome
