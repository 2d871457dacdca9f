"""The actions that start a draft on a branch, and that drop one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shmobster.call import Call
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.errors import ActionError
from shmobster.features.drafts.applying import NO_DRAFT
from shmobster.features.drafts.services import DraftServices
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.sandbox.workspace import check_ref
from shmobster.store.ledger import Status


@dataclass(frozen=True)
class StartBranch(Action[DraftServices]):
    """Gives the thread a draft on a branch. It changes nothing real, so it needs no card."""

    name: str
    start: str = ""

    kind = "branch"
    version = 2

    @property
    def summary(self) -> str:
        return f"start branch {self.name}"

    async def assess(self, call: Call, services: DraftServices, ahead: Sequence[Action[Any]]) -> Assessment:
        for ref in (self.name, self.start or self.name):
            check_ref(ref)
        if ahead:
            raise ActionError("a change before it still waits. Start the branch first, or once that has run")
        return Assessment(self, services.gate.decide(call, intents.DraftWork()))

    async def perform(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        headline, notes = await services.maker.start_branch(call, self.name, self.start)
        if services.drafts.options(call):
            notes.append("Changes here wait for a card, on which an approver can allow all the rest with one click.")
        return Outcome(Status.DONE, headline, notes=tuple(notes))

    async def recover(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        """A draft counts only once it is whole, so it can simply be made again."""
        return await self.perform(call, services, grant)


@dataclass(frozen=True)
class Discard(Action[DraftServices]):
    """Drops the thread's draft."""

    kind = "discard"

    @property
    def summary(self) -> str:
        return "discard the draft"

    async def assess(self, call: Call, services: DraftServices, ahead: Sequence[Action[Any]]) -> Assessment:
        if not services.maker.site(call):
            raise ActionError(NO_DRAFT)
        if services.has_jobs(call.place):
            raise ActionError("a background job is running in the draft. `jobs` lists it, and `stop ID` ends it")
        return Assessment(self, services.gate.decide(call, intents.DraftWork()))

    async def perform(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        async with services.maker.alone(call.place):
            if site := services.maker.site(call):
                await services.maker.drop(site.draft)
        return Outcome(Status.DONE, "Dropped this thread's draft. The thread sees this channel's directory again.")

    async def recover(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        """Dropping it twice does no more than dropping it once."""
        return await self.perform(call, services, grant)
