"""`approve NAME@VERSION`: clears exact versions for a channel, with no command to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.features.vetting.services import VettingServices
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.sandbox.job import Doubted
from shmobster.store.ledger import Status


@dataclass(frozen=True)
class ClearPackages(Action[VettingServices]):
    """Accepts the findings on some versions, for this channel's installs and for whoever asks `vet` here."""

    versions: tuple[Doubted, ...]

    kind = "packages"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return " ".join(one.package for one in self.versions)

    async def assess(self, call: Call, services: VettingServices, ahead: Sequence[Action[Any]]) -> Assessment:
        verdict = services.gate.decide(call, intents.Administration("it clears packages for this channel"))
        return Assessment(self, verdict, (Code(self.summary), *map(Text, self._accepted)))

    async def perform(self, call: Call, services: VettingServices, grant: Grant) -> Outcome:
        from shmobster.features.vetting.memory import Memory

        assert call.approver
        Memory(services.store, call.place.channel, services.outbox.door_name).approve(self.versions, call.approver.id)
        return Outcome(Status.DONE, f"Cleared for this channel: {self.summary}.", notes=self._accepted)

    @property
    def _accepted(self) -> tuple[str, ...]:
        lines = [f"• {finding}" for one in self.versions for finding in one.findings]
        return ("\n".join(["This accepts:", *lines]),) if lines else ()
