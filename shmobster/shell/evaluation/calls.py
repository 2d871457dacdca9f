"""Judges one call: by its rule, and by what it runs on another machine."""

import re
from collections.abc import Iterator, Sequence

from shmobster.shell.classification import Effect, Invocation
from shmobster.shell.evaluation.state import ShellState
from shmobster.shell.rules.apply import apply_rule
from shmobster.shell.rules.book import RuleBook
from shmobster.shell.rules.use import NotProvenError, RuleState, Started, Value, shown

_SYSTEM_PATH = re.compile(r"(?:/usr(?:/local)?)?/s?bin/([^/]+)")
_LOOPBACK = re.compile(r"(https?://)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?].*)?")


def examine(started: Started, book: RuleBook) -> RuleState:
    """Applies the program's rule. A program that is only guessed at keeps its rule's facts, and is never a read."""
    name = started.words[0]
    system = _SYSTEM_PATH.fullmatch(name.text) if name.literal else None
    use = RuleState(system[1] if system else name.text, started.words[1:], started.stdin)
    rule = book.find(use.program) if name.literal else None
    if rule:
        apply_rule(rule, use)
    else:
        if guessed := book.guess(name.text):
            apply_rule(guessed, use)
        use.tags, use.stdout = use.tags | {"unknown"}, Value()
        if not name.literal:
            use.doubt(NotProvenError("names a program that is only known at run time"))
        elif "/" in use.program:
            use.doubt(NotProvenError("is a program given by its path, which could do anything"))
        else:
            use.doubt(NotProvenError("is not a program that the gate knows"))
    for variable, value in started.env:
        if not (book.environment.may_export(variable, value) or (rule and variable in rule.words("env"))):
            use.doubt(NotProvenError(f"is run with {shown(variable)} set, which could change what it does"))
    return use


def judge_remote(use: RuleState, calls: Sequence[Invocation], state: ShellState, worst: tuple[Effect, str]) -> None:
    """Gives `ssh HOST COMMAND` and its kin the effect of their command."""
    effect, reason = worst
    if effect is not Effect.READ:
        use.doubt(NotProvenError(f"runs a command in which {reason}", effect))
    for doubt in _needs_a_sandbox(calls, state):
        use.doubt(NotProvenError(f"runs a command in which {doubt}"))
    prints_environment = any(call.is_("environment") and not call.is_wrapper for call in calls)
    if prints_environment or state.variables.inherited(state.expanded) or any(c.reveals_secrets for c in calls):
        use.tags |= {"secret"}
    if use.effect is Effect.READ:
        use.reason = f"runs a command in which {reason}"


def _needs_a_sandbox(calls: Sequence[Invocation], state: ShellState) -> Iterator[str]:
    """Here the sandbox and the proxy stand behind the rules. There, nothing does."""
    yield from (f"the shell opens {shown(word.text)}" for word in state.opened)
    for call in calls:
        stays_there = all(word.literal and _LOOPBACK.fullmatch(word.text) for word in call.targets)
        if not stays_there or (call.network and not call.targets and not call.is_("daemon", "resolver")):
            yield f"{shown(call.label)} contacts another host, where this channel's scope does not hold"
        elif call.is_("database"):
            yield f"{shown(call.label)} would have no read-only session"
        elif call.traits.manifests or call.traits.ecosystem or call.is_("loads-project"):
            yield f"{shown(call.label)} can run the project's own code"
