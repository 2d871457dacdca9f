"""The request that puts a drafted skill, or a new version of one, into use."""

import difflib
from dataclasses import dataclass, replace

from shmobster.conversation.message import Code, Part, Text
from shmobster.errors import ActionError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.learning.library import Library
from shmobster.learning.skill import Skill, Version
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context

MAX_TEXT = 12_000  # characters, so that a person can read all of it on one card


@dataclass(frozen=True)
class PromoteSkill(Action):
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

    async def assess(self, context: Context) -> Assessment:
        library, name, text = Library(context), self.skill.name, self.skill.text()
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
            shown = [Text(title), Code(_whole_diff(current.skill.text(), text), "diff")]
        shown += [Text(f"The model's reason: {self.reason}")] if self.reason else []
        why = "only a trusted user promotes a skill, and doing so approves none of its steps"
        return Assessment(pinned, Verdict(Decision.PARK, why), tuple(shown))

    async def recheck(self, context: Context) -> str | None:
        library = Library(context)
        current = library.in_use(self.skill.name)
        now = len(library.versions(self.skill.name)) + 1, current.number if current else 0
        if now != (self.number, self.replaces):
            return f"skill {self.skill.name} changed after the card was shown"
        return library.withheld(self.skill)

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        assert context.approver is not None
        library, name = Library(context), self.skill.name
        if all(version.request != context.request_id for version in library.versions(name)):
            # Another card for this skill may have been approved in the same instant.
            if why := await self.recheck(context):
                return Outcome(Status.FAILED, f"Not promoted: {why}.")
            now = context.services.store.clock()
            library.promote(Version(self.number, self.skill, context.approver.id, context.request_id, now))
        return Outcome(Status.DONE, f"Skill {name}, version {self.number}, is now in use in this channel.")

    async def recover(self, context: Context, grant: Grant) -> Outcome:
        return await self.perform(context, grant)


def _whole_diff(before: str, after: str) -> str:
    """Every line is context, so the card holds the full text as well as the change."""
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), n=MAX_TEXT, lineterm="")
    return "\n".join(list(lines)[3:])
