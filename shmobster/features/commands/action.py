"""A shell command."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Message, Part, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.command_check import CommandCheck
from shmobster.core.command_host import CommandHost, Untracked
from shmobster.core.identity import git_identity
from shmobster.core.options import Option
from shmobster.core.probes import Pin, find_facts, pin
from shmobster.errors import SandboxError
from shmobster.features.commands.binding import Binding, bind
from shmobster.features.commands.code_state import CodeState
from shmobster.features.commands.effect import edits_files, effect_parts
from shmobster.features.commands.handover import Handover, not_handed_over
from shmobster.features.commands.scripted import may_push
from shmobster.gate import intents
from shmobster.gate.commands import Needs
from shmobster.gate.describe import describe_grant
from shmobster.gate.gate import Gate
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.offload import off_loop, paced
from shmobster.sandbox.job import WORKSPACE, Doubted, Job, Preview
from shmobster.sandbox.workspace import Workspace
from shmobster.shell.analysis import Analysis
from shmobster.store.ledger import Status
from shmobster.text import counted

_RAN_WITH_LESS = (
    "With no card, it had {lacked} and could not write git's config or hooks. "
    "If that is why it failed, run it again with `needs` set, and it will wait for approval."
)
_ANY_PUSH = Option("with push", "also lets its code push anything to this channel's repos")
_PARSING_COST = 8  # of a character, against redacting one
_IN_THE_BACKGROUND = (
    "It runs in the background, for up to {minutes:g} min. Commands in this thread can reach its ports."
)
_HELD = (
    "It ran until vetting held back {packages}. Approving accepts what is listed for this channel, and runs it again."
)
_NOT_SHOWN = (
    "Nothing was really changed. The preview had no network or credentials, so it cannot show remote effects, "
    "and a command that needs them may act differently for real. Changes outside /workspace are not listed."
)


@dataclass(frozen=True)
class CommandServices:
    """What running a command takes."""

    gate: Gate
    workspace: Workspace
    approvals: Approvals
    checks: Sequence[CommandCheck]
    hosts: Sequence[CommandHost]  # at most one, once every feature is built
    # What cards were bound to, where Python's caches have been written since, and so are not to be used.
    newer_bytecode: set[CodeState] = field(default_factory=set)

    @property
    def host(self) -> CommandHost:
        """What keeps track of a command while it runs."""
        return next(iter(self.hosts), Untracked())


@dataclass(frozen=True)
class Shell(Action[CommandServices]):
    """The gate judges the command as written. What runs, and what a card shows, is what the checks made of it."""

    command: str
    needs: Needs = "nothing"
    background: bool = False
    held: tuple[Doubted, ...] = ()  # the packages that an earlier run of it was refused
    # As they were when it was assessed:
    start: str = ""
    pins: tuple[Pin, ...] = ()
    places: tuple[str, ...] = ()
    binding: Binding | None = None  # set once it is on a card
    runs: str = ""  # if a check rewrote the command
    kept: dict[str, Any] = field(default_factory=dict)  # for each check, by its name

    kind = "shell"
    shares_card = True

    @property
    def summary(self) -> str:
        return self.runs or self.command

    async def assess(self, call: Call, services: CommandServices, ahead: Sequence[Action[Any]]) -> Assessment:
        workspace, weight = services.workspace, _PARSING_COST * len(self.command)
        analysis = await off_loop(call.place.channel, services.gate.analyse, call, self.command, size=weight)
        verdict = await self._judge(analysis, call, services)
        if self.held and verdict.decision is not Decision.REFUSE:
            reason = f"vetting held back {counted(len(self.held), 'package')}"
            verdict = replace(verdict, decision=Decision.PARK, reason=reason, is_firm=True)
        as_asked = Code(self.command, "bash")
        if verdict.decision is Decision.REFUSE or (verdict.decision is Decision.RUN and not verdict.changes):
            return Assessment(self, verdict, (as_asked,))
        if verdict.decision is Decision.PARK:
            await workspace.admit(self._job(call, services, verdict.grant))
        # A change that needs no card may still end up on one, behind another.
        pins = await pin(services.gate.scripts(call, analysis), workspace, workspace.job(call))
        action = replace(self, start=workspace.directory(call), pins=pins, places=verdict.places)
        evidence: list[Part] = list(_held_parts(self.held))
        options: list[Option] = []
        for check in services.checks:
            if review := await check.review(call, analysis, verdict):
                verdict = review.verdict
                if verdict.decision is Decision.REFUSE:
                    return Assessment(self, verdict, (as_asked, *review.shown), announce=call.by_model)
                evidence += review.shown
                options += review.options
                action = replace(action, runs=review.runs or action.runs, kept=action.kept | {check.name: review.kept})
        facts = [
            f"It starts in {action.start}." if action.start != WORKSPACE else "",
            f"It is aimed at {', '.join(verdict.places)}." if verdict.places else "",
            describe_grant(call.config, call.policy, verdict.grant),
            _IN_THE_BACKGROUND.format(minutes=round(call.policy.job_timeout / 60, 1)) if self.background else "",
        ]
        shown = (Code(action.summary, "bash"), Text(" ".join(filter(None, facts))), *evidence)
        return Assessment(action, verdict, shown, options=tuple(options))

    async def bind(
        self, call: Call, services: CommandServices, assessed: Assessment, ahead: Sequence[Action[Any]]
    ) -> Assessment:
        gate, workspace, place = services.gate, services.workspace, services.workspace.job(call)
        analysis = gate.analyse(call, self.command)
        earlier = [gate.analyse(call, action.command) for action in ahead if isinstance(action, Shell)]
        binding, work = await bind(analysis, earlier, lambda text: paced(gate.analyse, call, text), workspace, place)
        edits_first = len(earlier) < len(ahead) or any(map(edits_files, (*earlier, analysis)))
        effect = await effect_parts(analysis, work, workspace, place, edits_first=edits_first)
        verdict, (command, *rest) = assessed.verdict, assessed.shown
        # Code could push what no card shows, so it gets only the pushes that this one does.
        could_push = bool(binding.code) and verdict.grant.network and verdict.grant.writable and may_push(place)
        if work.pushes is not None or could_push:
            updates = await work.updates(workspace, place, edits_first=edits_first)
            verdict = replace(verdict, grant=replace(verdict.grant, pushes=updates))
        action, options = replace(self, binding=binding), (*assessed.options, *([_ANY_PUSH] if could_push else []))
        return replace(assessed, action=action, verdict=verdict, shown=(command, *effect, *rest), options=options)

    async def recheck(self, call: Call, services: CommandServices) -> str | None:
        workspace = services.workspace
        if self.start != workspace.directory(call):
            return "this thread moved to another directory after the card was shown"
        now = await pin([one.path for one in self.pins], workspace, workspace.job(call))
        if changed := next((one.path for one, then in zip(now, self.pins, strict=True) if one != then), None):
            return f"{changed.removeprefix('./')} changed after the card was shown"
        verdict = await self._judge(services.gate.analyse(call, self.command), call, services)
        if verdict.decision is Decision.REFUSE:
            return verdict.reason
        if set(verdict.places) != set(self.places):
            return f"a remote changed after the card was shown, and now leads to {', '.join(verdict.places) or 'disk'}"
        for check in services.checks:
            if changed := await check.recheck(call, self.kept.get(check.name)):
                return changed
        return await self._moved(self.binding, call, services) if self.binding else None

    async def _moved(self, then: Binding, call: Call, services: CommandServices) -> str | None:
        analysis, *earlier = (services.gate.analyse(call, command) for command in (self.command, *then.ahead))
        gate, place = services.gate, services.workspace.job(call)
        now, _ = await bind(analysis, earlier, lambda text: paced(gate.analyse, call, text), services.workspace, place)
        changed = now.difference_from(then)
        if not changed and now.code and then.code and now.code.bytecode != then.code.bytecode:
            services.newer_bytecode.add(then.code)
        return changed

    async def take_options(self, call: Call, services: CommandServices, grant: Grant) -> Grant:
        for check in services.checks:
            grant = await check.take_options(call, self.kept.get(check.name), grant)
        is_freed = _ANY_PUSH.phrase in call.chosen and self.binding and self.binding.code
        return replace(grant, pushes=None) if is_freed else grant

    async def perform(self, call: Call, services: CommandServices, grant: Grant) -> Outcome:
        job = replace(self._job(call, services, grant), background=self.background, cleared=self.held)
        if self.binding and self.binding.code and self.binding.code in services.newer_bytecode:
            job = replace(job, env={**job.env, "PYTHONPYCACHEPREFIX": "/tmp/pycache"})
        return await services.host.run(call, job, partial(self._run, call, services))

    async def _run(self, call: Call, services: CommandServices, job: Job) -> Outcome:
        grant, analysis = job.grant, await paced(services.gate.analyse, call, self.command)
        async with AsyncExitStack() as stack:
            for check in services.checks:
                job = await stack.enter_async_context(check.running(call, analysis, self.kept.get(check.name), job))
            result = await services.workspace.run(job)
        notes = (*job.notes, *result.notes)
        if result.held and grant.writable:
            again = Shell(self.command, self.needs, self.background, result.held)
            asked = await services.approvals.submit(again, call.within("held"))
            headline = f"It ended with exit code {result.exit_code}, and is to run again. {asked.headline}"
            if asked.status is Status.WAITING:
                return Outcome(asked.status, headline, notes=job.notes)
            notes += (f"No card was raised for them. {asked.headline}",)
        if result.exit_code and grant.writable and not grant.git_config and call.by_model:
            lacked = "only its own credentials" if grant.credentials or grant.aws else "no credentials"
            notes += (_RAN_WITH_LESS.format(lacked=lacked if grant.network else "no network or credentials"),)
        if result.exit_code:
            notes += not_handed_over(self.kept.get(Handover.name), grant)
        status = Status.FAILED if result.exit_code else Status.DONE
        return Outcome(status, f"Exit code {result.exit_code}.", result.output, notes)

    async def preview(self, call: Call, services: CommandServices) -> Message:
        job, parts = self._job(call, services, Grant(writable=True)), list[Part]()
        async with AsyncExitStack() as stack:
            for check in services.checks:
                job, shown = await stack.enter_async_context(check.previewing(self.kept.get(check.name), job))
                parts += shown

            async def previewed(hosted: Job) -> Outcome:
                # With no thread, it reaches no background job's server.
                parts.extend(_preview_parts(await services.workspace.preview(replace(hosted, thread=""))))
                return Outcome(Status.DONE, "")

            try:
                outcome = await services.host.run(call, job, previewed)
            except SandboxError as error:
                return [*parts, Text(str(error))]
        return parts if outcome.status is Status.DONE else [*parts, Text("The preview was stopped.")]

    def _job(self, call: Call, services: CommandServices, grant: Grant) -> Job:
        job = services.workspace.job(call, self.summary, grant)
        # A read's job names no asker, so a sandbox that was started ahead fits it.
        env = {**job.env, **git_identity(call)} if grant.writable else job.env
        return replace(job, env=env, fresh_home=job.fresh_home or grant.isolated)

    async def _judge(self, analysis: Analysis, call: Call, services: CommandServices) -> Verdict:
        gate, workspace = services.gate, services.workspace
        facts = await find_facts(gate.questions(call, analysis), workspace, workspace.job(call))
        facts = replace(facts, has_jobs=services.host.has_jobs(call.place))
        return await paced(gate.decide, call, intents.Command(analysis, facts, self.needs))


def _held_parts(held: Sequence[Doubted]) -> Message:
    if not held:
        return []
    lines = "\n".join(f"• {finding}" for one in held for finding in one.findings)
    return [Text(_HELD.format(packages=counted(len(held), "package"))), Text(lines)]


def _preview_parts(preview: Preview) -> list[Part]:
    result, unlisted = preview.result, preview.total - len(preview.changes)
    count = {0: "No file", 1: "1 file"}.get(preview.total, f"{preview.total:,} files")
    parts: list[Part] = [Text(f"{count} would change.")]
    if preview.changes:
        lines = [f"{change.kind:<8}{change.path}" for change in preview.changes]
        parts.append(Code("\n".join([*lines, *([f"and {unlisted:,} more"] if unlisted else [])])))
    if preview.diff.strip():
        parts.append(Code(preview.diff, "diff"))
    parts.append(Text("\n".join([f"The preview ended with exit code {result.exit_code}.", *result.notes])))
    if result.output.strip():
        parts.append(Code(result.output))
    return [*parts, Text(_NOT_SHOWN)]
