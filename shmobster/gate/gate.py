"""The one place that turns an intent and a channel's policy into a verdict."""

import shlex
from dataclasses import replace

from shmobster.call import Call
from shmobster.errors import SettingsError
from shmobster.gate import intents
from shmobster.gate.commands import CommandGate
from shmobster.gate.facts import Questions
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.settings.config import Config
from shmobster.settings.patterns import matcher
from shmobster.shell.analysis import Analysis

_GIT_FOLDERS = {".git", ".githooks", ".husky"}


class Gate:
    """Decides whether an action runs, waits or is refused. Nothing else applies a policy's `mode`."""

    def __init__(self) -> None:
        self._loaded: tuple[Config, CommandGate] | None = None
        self.problem = ""  # why the newest rules are not in force

    def commands(self, config: Config) -> CommandGate:
        """The gate for commands, with this config's rules; or, if those are broken, with the last good ones."""
        if self._loaded is None or self._loaded[0] is not config:
            try:
                self._loaded, self.problem = (config, CommandGate(config)), ""
            except SettingsError as error:
                if self._loaded is None:
                    raise
                self._loaded, self.problem = (config, self._loaded[1]), str(error)
        return self._loaded[1]

    def analyse(self, call: Call, command: str) -> Analysis:
        """Read a command. Asking again about a recent one costs no second parse."""
        return self.commands(call.config).analyse(command, call.policy)

    def questions(self, call: Call, analysis: Analysis) -> Questions:
        """What must be found out about the directory before the command can be judged."""
        return self.commands(call.config).questions(analysis.command, call.policy)

    def scripts(self, call: Call, analysis: Analysis) -> tuple[str, ...]:
        """The files that an approval of the command is bound to."""
        return self.commands(call.config).scripts(analysis.command, call.policy)

    def decide(self, call: Call, intent: intents.Intent) -> Verdict:
        """The verdict on an intent, under the call's policy."""
        match intent:
            case intents.Command(analysis, facts, needs):
                return self.commands(call.config).judge(analysis.command, call.policy, call.asker, facts, needs)
            case intents.FileRead(path):
                judged = self.decide(call, intents.Command(self.analyse(call, f"cat -- {shlex.quote(path)}")))
                return Verdict(judged.decision, judged.reason, changes=False)
            case intents.Administration(reason):
                return Verdict(Decision.PARK, reason)
            case _ if call.policy.mode == "read-only":
                return Verdict(Decision.REFUSE, "this channel is read-only")
            case intents.FileEdit(name):
                return _edit(call, name)
            case intents.Branching():
                return _branching(call)
            case intents.TestRun(None):
                return Verdict(Decision.RUN, "the policy names this command")
            case intents.TestRun(Analysis() as analysis):
                judged = self.decide(call, intents.Command(analysis))
                return Verdict(judged.decision, judged.reason)
            case intents.RealChange(reason, grant):
                return Verdict(Decision.PARK, reason, grant)
        raise AssertionError(intent)


def _edit(call: Call, name: str) -> Verdict:
    policy, grant = call.policy, Grant(writable=True)
    if _GIT_FOLDERS & set(name.casefold().split("/")):
        return Verdict(Decision.PARK, f"git can run what {name} holds", replace(grant, git_config=True))
    if call.config.sandbox == "none":
        return Verdict(Decision.PARK, "there is no sandbox, so every change waits", grant)
    if policy.mode == "free":
        return Verdict(Decision.RUN, "this channel's mode is free", grant)
    if policy.verify and matcher(policy.verify.dependencies, anchored=True)(name):
        return Verdict(Decision.PARK, f"the verifier relies on {name}", grant)
    if matcher(policy.allow_edits, anchored=True)(name):
        return Verdict(Decision.RUN, f"allow_edits covers {name}", grant)
    return Verdict(Decision.PARK, f"it changes {name}", grant)


def _branching(call: Call) -> Verdict:
    grant = Grant(writable=True)
    if call.config.sandbox != "none" and (call.policy.mode == "free" or call.policy.allow_edits):
        return Verdict(Decision.RUN, "this channel allows edits", grant)
    return Verdict(Decision.PARK, "it adds a branch and a worktree to the repository", grant)
