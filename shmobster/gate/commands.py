"""Puts a channel's policy on top of the classifier's reading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from shmobster.conversation.incoming import Person
from shmobster.gate.allow import allowing
from shmobster.gate.caveats import caveats
from shmobster.gate.credentials import (
    credential_use,
    granting,
    paths_to_resolve,
    shows_only_a_placeholder,
    when_approved,
)
from shmobster.gate.facts import NO_FACTS, Facts, Questions
from shmobster.gate.git_config import writes_git_config
from shmobster.gate.inventory import inventories
from shmobster.gate.machine import gets_host_view
from shmobster.gate.scope.installs import installed_links, installs
from shmobster.gate.scope.reach import Reach, git_locations
from shmobster.gate.secret_reads import secret_reads, stored_secrets
from shmobster.gate.verdict import Decision, Drafting, Verdict
from shmobster.gate.yolt import Yolt
from shmobster.grant import IN_DRAFT, Grant
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Classification, Effect
from shmobster.shell.classify import Classifier
from shmobster.shell.steps import Step, steps_of

Needs = Literal["nothing", "network", "credentials"]  # what the asker says that a command needs
MAX_BYTES = 100_000  # Linux takes 128 KiB in one argument
MAX_CALLS = 500
MAX_GIT_LOCATIONS = 64


@dataclass(frozen=True)
class _Case:
    """One command before the gate."""

    reading: Classification
    steps: list[Step]
    reach: Reach
    policy: Policy
    facts: Facts
    may_take_stock: bool  # whether the asker may have an inventory of the machine
    needs: Needs
    drafting: Drafting
    approved: Grant  # what it gets with a card, beside leave to change things

    @property
    def is_read(self) -> bool:
        return self.reading.effect is Effect.READ


class CommandGate:
    """Judges shell commands."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.classifier = Classifier(config.rules)
        self.yolt = Yolt(config.yolt) if config.yolt else None
        self._classify = lru_cache(maxsize=32)(self.classifier.classify)

    def analyse(self, command: str, policy: Policy) -> Analysis:
        """Read a command. One that is past the size limit is not parsed."""
        if len(command) > MAX_BYTES:
            return Analysis(command, Classification(Effect.UNKNOWN, "it is too long", understood=False), [])
        classification = self._classify(command)
        return Analysis(command, classification, steps_of(classification, policy.env))

    def questions(self, analysis: Analysis, policy: Policy) -> Questions:
        """What `judge` needs to know about the directory. For most commands, nothing."""
        if _unfit(analysis):
            return Questions()
        steps = analysis.steps
        links = [link for step in steps for link in installed_links(step)] if policy.mode == "free" else []
        return Questions(git_locations(steps), (*paths_to_resolve(steps, analysis.classification, policy), *links))

    def judge(
        self,
        analysis: Analysis,
        policy: Policy,
        asker: Person,
        facts: Facts = NO_FACTS,
        needs: Needs = "nothing",
        drafting: Drafting = Drafting.NO,
    ) -> Verdict:
        """The verdict on a command, given the answers to its `questions`."""
        if reason := _unfit(analysis):
            return Verdict(Decision.REFUSE, reason)
        steps = analysis.steps
        reach = Reach(analysis, self._config, policy, facts)
        approved = Grant(network=True, registries=any(map(installs, steps)), pod_commands=_pod_commands(steps))
        approved = granting(approved, when_approved(analysis, policy, confined=self._config.confined), policy)
        is_shown = policy.host_view and analysis.classification.effect is Effect.READ and not asker.is_outsider
        may_take_stock = is_shown or self._config.trusts(asker)
        case = _Case(analysis.classification, steps, reach, policy, facts, may_take_stock, needs, drafting, approved)
        if reason := reach.refusal():
            return Verdict(Decision.REFUSE, reason)
        if case.is_read and any(map(_escapes_its_transaction, steps)):
            return Verdict(Decision.REFUSE, "its session could not be made read-only. Write `psql` with no folder")
        if policy.mode == "read-only" and not case.is_read:
            return Verdict(Decision.REFUSE, f"this channel is read-only, and {case.reading.reason}")
        verdict = _run_or_park(case)
        if verdict.decision is Decision.RUN and self.yolt and (reason := self.yolt.objection(analysis.command)):
            verdict = _parked(case, reason, writable=policy.mode != "read-only")
        if verdict.changes and drafting in (Drafting.ASKS, Drafting.RUNS):
            verdict = replace(verdict, grant=replace(verdict.grant, draft=True))
        if not self._config.confined:
            reason = verdict.reason if verdict.decision is Decision.PARK else "every command waits here"
            verdict = _parked(case, f"{reason}; there is no sandbox, so it would run unconfined")
            return replace(verdict, places=reach.places)
        if host_view := not verdict.changes and gets_host_view(steps, case.reading, policy):
            verdict = replace(verdict, grant=Grant(host_view=True))
        notes = caveats(steps, case.reading, policy, host_view=host_view)
        return replace(verdict, notes=tuple(notes), places=reach.places)


def _unfit(analysis: Analysis) -> str | None:
    """Why the command cannot be judged at all."""
    command, classification = analysis.command, analysis.classification
    if not command.strip():
        return "the command is empty"
    if len(command) > MAX_BYTES or len(command.encode(errors="replace")) > MAX_BYTES:
        return f"the command is longer than {MAX_BYTES:,} bytes. Put long text in a file with the edit tools"
    if "\0" in command:
        return "the command holds a NUL character, which no shell can take"
    if classification.over_limit:
        return classification.reason
    if len(classification.calls) > MAX_CALLS:
        return f"the command starts more than {MAX_CALLS} programs. Split it up"
    if len(git_locations(analysis.steps)) > MAX_GIT_LOCATIONS:
        return f"the command may work in more than {MAX_GIT_LOCATIONS} repositories. Split it up"
    return None


def _run_or_park(case: _Case) -> Verdict:
    """Run it if something releases every part of it, and nothing holds it back."""
    reading, policy, online = case.reading, case.policy, case.reach.online
    covered = list(zip(case.steps, allowing(reading, policy.allow), strict=True))
    rules = [pattern for _, pattern in covered if pattern]
    uncovered = [step for step, pattern in covered if not pattern]
    changes = [step for step in uncovered if step.call.effect is not Effect.READ]
    held = credential_use(case.steps, case.reach.by_step, reading, policy, case.facts)
    grant = granting(Grant(isolated=held.has_real_values, pod_commands=case.approved.pod_commands), held.names, policy)
    if case.is_read:
        release, grant = reading.reason, replace(grant, network=bool(online) or held.is_for_a_program)
        if case.drafting.needs_no_card and online and not held.names and _needs_only_registries(case):
            grant = replace(grant, network=False, registries=True)
            case = replace(case, needs="nothing" if case.needs == "network" else case.needs)
    elif case.drafting.needs_no_card and not held.names and _needs_only_registries(case):
        return _in_draft(case, Decision.RUN, "it changes only this thread's draft")
    elif rules and not changes:
        release = f"this channel allows `{rules[0].text}`"
        registries = any(installs(step) for step, pattern in covered if pattern)
        grant = replace(grant, writable=True, network=True, registries=registries)
    elif case.drafting is Drafting.ASKS and not held.names and _needs_only_registries(case):
        return _in_draft(case, Decision.PARK, changes[0].call.reason if rules else reading.reason)
    elif case.drafting.needs_no_card and (online or held.names):
        what = f"{online[-1].name} needs the network" if online else f"it needs {held.names[0]}"
        return _parked(case, f"{what}, which a draft does not give")
    elif policy.mode != "free":
        return _parked(case, changes[0].call.reason if rules else reading.reason)
    elif online or held.names:
        what = f"{online[0].name} needs the network" if online else f"it needs {held.names[0]}"
        return _parked(case, f"{what}, which free mode does not give")
    else:
        release, grant = "this channel is in free mode", Grant(writable=True)
    if reason := next(filter(None, (*_holds(case, uncovered), held.objection, _unmet(case, grant))), None):
        return _parked(case, reason)
    return Verdict(Decision.RUN, release, grant, changes=not case.is_read)


def _needs_only_registries(case: _Case) -> bool:
    online, aimed = case.reach.online, zip(case.steps, case.reach.by_step, strict=True)
    return all(installs(step) and not targets for step, targets in aimed if step in online)


def _in_draft(case: _Case, decision: Decision, reason: str) -> Verdict:
    """The verdict on a change that a draft can hold. No `allow` pattern adds the network to it."""
    if case.needs == "credentials" or (case.needs == "network" and not any(map(installs, case.steps))):
        return _parked(case, f"it asks for {'the network' if case.needs == 'network' else 'credentials'}")
    if hold := next(filter(None, _holds(case, case.steps, own_git=True)), None):
        parked = _parked(case, hold)
        return replace(parked, grant=replace(parked.grant, draft=True, registries=True))
    return Verdict(decision, reason, IN_DRAFT)


def _holds(case: _Case, uncovered: list[Step], *, own_git: bool = False) -> Iterator[str | None]:
    """Reasons to ask a person even so. An `allow` pattern answers only some of them."""
    for step in case.steps:
        if not (case.is_read and shows_only_a_placeholder(step, case.policy)):
            yield from secret_reads(step.call)
        yield from stored_secrets(step.call, case.policy.unmask)
    if not case.may_take_stock:
        for what in inventories(uncovered, case.reading):
            yield f"{what} describes the machine, and the asker is not a trusted user"
    yield from map(case.reach.doubt, uncovered)
    yield from map(case.reach.detour, case.steps)
    if not own_git and writes_git_config(case.steps, case.reading):
        yield "it changes git's config or hooks"


def _parked(case: _Case, reason: str, *, writable: bool = False) -> Verdict:
    """The verdict on a command that waits for a card. A read that waits is still only a read."""
    writable = writable or not case.is_read
    # A Makefile or a script may install, though its text does not show it.
    registries = case.approved.registries or (writable and any(step.call.runs_code for step in case.steps))
    grant = replace(case.approved, writable=writable, git_config=writable, registries=registries)
    return Verdict(Decision.PARK, reason, grant, changes=writable)


def _escapes_its_transaction(step: Step) -> bool:
    """Whether psql skips the file that makes a read's session read-only, and also the wrapper that would undo that."""
    call = step.call
    return call.name == "psql" and "/" in call.head.text and call.arguments.has("-X", "--no-psqlrc")


def _pod_commands(steps: list[Step]) -> tuple[tuple[str, ...], ...]:
    """The words of each proved read that the command runs in a pod, which the proxy will then let through."""
    calls = (step.call for step in steps if step.call.subcommand == ("exec",) and step.call.effect is Effect.READ)
    words = ([word.text for word in call.args] for call in calls)
    return tuple(tuple(given[given.index("--") + 1 :]) for given in words if "--" in given)


def _unmet(case: _Case, grant: Grant) -> str | None:
    needs = case.needs
    if needs == "network" and not grant.network and (case.policy.mode == "free" or not case.is_read):
        return "it asks for the network"
    if needs == "network" and not grant.registries and any(map(installs, case.steps)):
        return "it asks for the package registries"
    has_any = case.policy.credentials or case.policy.aws_profile
    if needs == "credentials" and not (grant.credentials or grant.aws) and (has_any or case.policy.mode == "free"):
        return "it asks for this channel's credentials"
    return None
