"""Words for why a call is no read, and the effect of a command from those of its calls."""

import re
from collections.abc import Sequence

from shmobster.shell.classification import Effect, Invocation
from shmobster.shell.rules.rule import Rule
from shmobster.shell.rules.use import RuleState, shown

_READERS_NAMED = 6
_VERBS = {
    "delete|destroy|terminate|rm|rmi|rb|del|purge|prune|uninstall|flushall|flushdb": "deletes what it is aimed at",
    "stop|kill|down|drain|shutdown|deallocate": "stops what is running",
    "restart|reboot": "restarts what is running",
    "apply|deploy|up|upgrade|rollback|undo|scale": "changes what is deployed",
    "push|publish|upload": "publishes to a remote",
    "fetch|pull|clone|download": "downloads, and writes files",
}


def what_it_does(rule: Rule, use: RuleState) -> str:
    """What a change does, in the rule's own words, or else going by its subcommand's verb."""
    verbs = re.split("[ _:-]", " ".join(use.subcommand).lower())
    said = next((words for pattern, words in _VERBS.items() if any(re.fullmatch(pattern, v) for v in verbs)), "")
    return str(rule.spec.get("does") or (said if "network" in use.tags else "") or "makes changes")


def worst_of(calls: Sequence[Invocation], shell_effect: Effect, shell_reason: str) -> tuple[Effect, str]:
    """The command's effect, with the reason of the part that matters most."""
    findings = [(_weight(call), call.effect, call.reason) for call in calls if call.effect is not Effect.READ]
    if shell_effect is not Effect.READ:
        findings.append((1, shell_effect, shell_reason))
    effect = max((effect for _, effect, _ in findings), default=Effect.READ)
    if findings:
        return effect, max(findings, key=lambda finding: finding[:2])[2]
    readers = list(dict.fromkeys(" ".join((c.program, *c.subcommand)) for c in calls if not c.is_wrapper))
    if len(readers) > 1:
        others = " and others" if len(readers) > _READERS_NAMED else ""
        return effect, f"{', '.join(map(shown, readers[:_READERS_NAMED]))}{others} only read"
    return effect, next((call.reason for call in calls if not call.is_wrapper), "nothing is changed")


def _weight(call: Invocation) -> int:
    """A remote change comes first, then a deletion, then unread code, and last a file that a wrapper leaves."""
    if call.is_("incidental"):
        return 0
    if call.network and not call.traits.ecosystem:
        return 5 if call.effect is Effect.MUTATE else 4
    return 4 if call.is_("never-routine") else 3 if call.runs_code else 2
