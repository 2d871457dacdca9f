"""The request that puts a drafted skill, or a new version of one, into use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Part, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.diff import unified
from shmobster.errors import ActionError
from shmobster.features.skills.library import Library, SkillServices
from shmobster.features.skills.skill import Skill, Version
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.store.ledger import Status

MAX_TEXT = 12_000  # characters, so that a person can read all of it on one card


@dataclass(frozen=True)
class PromoteSkill(Action[SkillServices]):
    skill: Skill
    reason: str = ""  # the model's, for a version that it proposes
    number: int = 0  # the version that it becomes; set when it is assessed
    replaces: int = 0  # the version in use then, if any

    kind = "skill"
    trusted_only = True
    reports_back = False

    @property
    def summary(self) -> str:
        return f"promote skill {self.skill.name}" + (f", version {self.number}" if self.number else "")

    async def assess(self, call: Call, services: SkillServices, ahead: Sequence[Action[Any]]) -> Assessment:
        library, name, text = Library(call, services), self.skill.name, self.skill.text()
        if len(text) > MAX_TEXT:
            raise ActionError(f"a skill holds up to {MAX_TEXT:,} characters, and this one has {len(text):,}")
        current = library.in_use(name)
        pinned = replace(self, number=len(library.versions(name)) + 1, replaces=current.number if current else 0)
        shown: list[Part]
        if current is None:
            shown = [Text(f"A new skill for this channel: {name}"), Code(text, "markdown")]
        elif current.skill.text() == text:
            raise ActionError(f"version {current.number} of {name} already says exactly this")
        else:
            title = f"Skill {name}, version {current.number} to {pinned.number}"
            shown = [
                Text(title),
                Code(await off_loop(call.place.channel, _whole_diff, current.skill.text(), text), "diff"),
            ]
        shown += [Text(f"The model's reason: {self.reason}")] if self.reason else []
        why = "only a trusted user promotes a skill, and doing so approves none of its steps"
        return Assessment(pinned, services.gate.decide(call, intents.Administration(why)), tuple(shown))

    async def recheck(self, call: Call, services: SkillServices) -> str | None:
        library = Library(call, services)
        current = library.in_use(self.skill.name)
        now = len(library.versions(self.skill.name)) + 1, current.number if current else 0
        if now != (self.number, self.replaces):
            return f"skill {self.skill.name} changed after the card was shown"
        return library.withheld(self.skill)

    async def perform(self, call: Call, services: SkillServices, grant: Grant) -> Outcome:
        assert call.approver is not None
        library, name = Library(call, services), self.skill.name
        if all(version.request != call.request_id for version in library.versions(name)):
            # Another card for this skill may have been approved in the same instant.
            if why := await self.recheck(call, services):
                return Outcome(Status.FAILED, f"Not promoted: {why}.")
            now = services.store.clock()
            library.promote(Version(self.number, self.skill, call.approver.id, call.request_id, now))
        return Outcome(Status.DONE, f"Skill {name}, version {self.number}, is now in use in this channel.")

    async def recover(self, call: Call, services: SkillServices, grant: Grant) -> Outcome:
        return await self.perform(call, services, grant)


def _whole_diff(before: str, after: str) -> str:
    """Every line is kept, so the card holds the full text as well as the change."""
    return "".join(unified(before, after, "before", "after", context=MAX_TEXT).split("\n", 3)[3:])
