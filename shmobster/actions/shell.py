"""A shell command."""

from dataclasses import dataclass, replace

from shmobster.actions.probes import Pin, find_facts, pin
from shmobster.actions.shared_checkout import make_room
from shmobster.actions.workplace import directory, job_for
from shmobster.conversation.message import Code, Message, Part, Text
from shmobster.errors import SandboxError
from shmobster.gate.account import describe_grant
from shmobster.gate.judge import Needs
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.sandbox.job import WORKSPACE, Job, Rehearsal

_RAN_WITH_LESS = (
    "With no card, it had {lacked} and could not write git's config or hooks. "
    "If that is why it failed, run it again with `needs` set, and it will wait for approval."
)
_NOT_SHOWN = (
    "Nothing was really changed. The rehearsal had no network or credentials, so it cannot show remote effects, "
    "and a command that needs them may act differently for real. Changes outside /workspace are not listed."
)


@dataclass(frozen=True)
class Shell(Action):
    command: str
    needs: Needs = "nothing"
    # As they were when it was assessed:
    start: str = ""
    pins: tuple[Pin, ...] = ()
    places: tuple[str, ...] = ()

    kind = "shell"
    shares_card = True

    @property
    def summary(self) -> str:
        return self.command

    async def assess(self, context: Context) -> Assessment:
        verdict = await self._judge(context)
        shown: list[Part] = [Code(self.command, "bash")]
        if verdict.decision is Decision.REFUSE:
            return Assessment(self, verdict, tuple(shown))
        if verdict.decision is Decision.PARK:
            await context.services.sandbox.admit(self.job(context, verdict.grant))
        # A change that needs no card may still end up on one, behind another.
        may_wait = verdict.decision is Decision.PARK or verdict.changes
        scripts = context.services.gate.scripts(self.command, context.policy) if may_wait else ()
        action = replace(self, start=directory(context), pins=await pin(scripts, context), places=verdict.places)
        facts = [
            f"It starts in {action.start}." if action.start != WORKSPACE else "",
            f"It is aimed at {', '.join(verdict.places)}." if verdict.places else "",
            describe_grant(context.config, context.policy, verdict.grant),
        ]
        return Assessment(action, verdict, (*shown, Text(" ".join(filter(None, facts)))))

    async def recheck(self, context: Context) -> str | None:
        if self.start != directory(context):
            return "this thread moved to another directory after the card was shown"
        now = await pin([one.path for one in self.pins], context)
        if changed := next((one.path for one, then in zip(now, self.pins, strict=True) if one != then), None):
            return f"{changed.removeprefix('./')} changed after the card was shown"
        verdict = await self._judge(context)
        if verdict.decision is Decision.REFUSE:
            return verdict.reason
        if set(verdict.places) != set(self.places):
            return f"a remote changed after the card was shown, and now leads to {', '.join(verdict.places) or 'disk'}"
        return None

    def job(self, context: Context, grant: Grant) -> Job:
        job = job_for(self.command, context, grant)
        return replace(job, fresh_home=True) if grant.sealed else job

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        notes = await make_room(self.command, context, grant)
        result = await context.services.sandbox.run(self.job(context, grant))
        notes += result.notes
        if result.exit_code and grant.writable and not grant.git_config and context.by_model:
            lacked = "only its own credentials" if grant.sealed else "no credentials"
            notes += (_RAN_WITH_LESS.format(lacked=lacked if grant.network else "no network or credentials"),)
        status = Status.FAILED if result.exit_code else Status.DONE
        return Outcome(status, f"Exit code {result.exit_code}.", result.output, notes)

    async def preview(self, context: Context) -> Message:
        try:
            rehearsal = await context.services.sandbox.rehearse(self.job(context, Grant(writable=True)))
        except SandboxError as error:
            return [Text(str(error))]
        return _rehearsal_parts(rehearsal)

    async def _judge(self, context: Context) -> Verdict:
        gate, policy = context.services.gate, context.policy
        questions = gate.questions(self.command, policy)
        facts = await find_facts(questions, context.services.sandbox, job_for("", context, Grant()))
        return gate.judge(self.command, policy, context.asker, facts, self.needs)


def _rehearsal_parts(rehearsal: Rehearsal) -> list[Part]:
    result, unlisted = rehearsal.result, rehearsal.total - len(rehearsal.changes)
    count = {0: "No file", 1: "1 file"}.get(rehearsal.total, f"{rehearsal.total:,} files")
    parts: list[Part] = [Text(f"{count} would change.")]
    if rehearsal.changes:
        lines = [f"{change.kind:<8}{change.path}" for change in rehearsal.changes]
        parts.append(Code("\n".join([*lines, *([f"and {unlisted:,} more"] if unlisted else [])])))
    if rehearsal.diff.strip():
        parts.append(Code(rehearsal.diff, "diff"))
    parts.append(Text("\n".join([f"The rehearsal ended with exit code {result.exit_code}.", *result.notes])))
    if result.output.strip():
        parts.append(Code(result.output))
    return [*parts, Text(_NOT_SHOWN)]
