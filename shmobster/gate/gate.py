"""The one place that turns an intent and a channel's policy into a verdict."""

import shlex
from collections.abc import Callable
from dataclasses import replace

from shmobster.call import Call
from shmobster.errors import SettingsError
from shmobster.gate import intents
from shmobster.gate.commands import CommandGate
from shmobster.gate.facts import Questions
from shmobster.gate.scripts import named_scripts
from shmobster.gate.verdict import Decision, Drafting, Verdict
from shmobster.grant import IN_DRAFT, Grant
from shmobster.settings.config import Config
from shmobster.settings.patterns import matcher
from shmobster.shell.analysis import Analysis

_GIT_FOLDERS = {".git", ".githooks", ".husky"}


class Gate:
    """Decides whether an action runs, waits or is refused. Nothing else applies a policy's `mode`."""

    def __init__(self, draft_is_allowed: Callable[[Call], bool | None] = lambda _call: None) -> None:
        """`draft_is_allowed` tells whether an approver let the thread's draft run, or None if it has no draft."""
        self._draft_is_allowed = draft_is_allowed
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
        return self.commands(call.config).questions(analysis, call.policy)

    def scripts(self, call: Call, analysis: Analysis) -> tuple[str, ...]:
        """The files that an approval of the command is bound to."""
        return named_scripts(analysis)

    def drafting(self, call: Call) -> Drafting:
        """Where the thread's changes go."""
        return Drafting.of(call.config, call.policy, self._draft_is_allowed(call))

    def decide(self, call: Call, intent: intents.Intent) -> Verdict:
        """The verdict on an intent, under the call's policy. With nobody watching, only a read runs."""
        if not call.is_unattended:
            return self._decide(call, intent)
        mode = "read-only" if call.policy.mode == "read-only" else "gated"
        strict = call.policy.model_copy(update={"mode": mode, "allow": (), "allow_edits": ()})
        verdict = self._decide(replace(call, policy=strict), intent)
        if verdict.decision is Decision.RUN and verdict.changes:
            return replace(verdict, decision=Decision.PARK, reason="nobody is watching this work, so each change waits")
        return verdict

    def _decide(self, call: Call, intent: intents.Intent) -> Verdict:
        match intent:
            case intents.Command(analysis, facts, needs):
                return self.commands(call.config).judge(
                    analysis, call.policy, call.asker, facts, needs, self.drafting(call)
                )
            case intents.FileRead(path):
                judged = self.decide(call, intents.Command(self.analyse(call, f"cat -- {shlex.quote(path)}")))
                return Verdict(judged.decision, judged.reason, changes=False)
            case intents.PageRead(host):
                return Verdict(Decision.PARK, f"it reads a page on {host}, once", changes=False, is_evident=True)
            case intents.McpCall(server, tool):
                return self._mcp_call(call, server, tool)
            case intents.Administration(reason):
                return Verdict(Decision.PARK, reason)
            case _ if call.policy.mode == "read-only":
                return Verdict(Decision.REFUSE, "this channel is read-only")
            case intents.FileEdit(name):
                return _edit(call, name, self.drafting(call))
            case intents.DraftWork() if not call.config.confined:
                return Verdict(Decision.REFUSE, "a draft needs the sandbox, and the config says `sandbox: none`")
            case intents.DraftWork():
                return Verdict(Decision.RUN, "it changes only this thread's draft", IN_DRAFT)
            case intents.TestRun(None):
                return Verdict(Decision.RUN, "the policy names this command")
            case intents.TestRun(Analysis() as analysis):
                judged = self.decide(call, intents.Command(analysis))
                return Verdict(judged.decision, judged.reason)
            case intents.RealChange(reason, grant):
                return Verdict(Decision.PARK, reason, grant)
        raise AssertionError(intent)

    def _mcp_call(self, call: Call, name: str, tool: str | None) -> Verdict:
        server, listed = call.config.mcp_servers.get(name), call.policy.mcp.get(name)
        if server is None or listed is None or tool not in (None, *listed.names):
            return Verdict(Decision.REFUSE, f"this channel's `mcp` does not list {tool} of {name}")
        has_network = bool(server.command and (server.hosts or server.credentials))
        grant = Grant(network=has_network, credentials=tuple(server.credentials))
        if tool in (None, *listed.reads):
            return Verdict(Decision.RUN, "the policy lists this tool as a read", grant, changes=False)
        change = intents.RealChange("the policy lists this tool as a change", replace(grant, writable=True))
        return self._decide(call, change)


def _edit(call: Call, name: str, drafting: Drafting) -> Verdict:
    policy, grant = call.policy, Grant(writable=True, draft=drafting is not Drafting.NO)
    if drafting.needs_no_card:
        return Verdict(Decision.RUN, "it changes only this thread's draft", replace(grant, git_config=True))
    if _GIT_FOLDERS & set(name.casefold().split("/")):
        return Verdict(Decision.PARK, f"git can run what {name} holds", replace(grant, git_config=True))
    if not call.config.confined:
        return Verdict(Decision.PARK, "there is no sandbox, so every change waits", grant)
    if policy.mode == "free":
        return Verdict(Decision.RUN, "this channel's mode is free", grant)
    if policy.verify and policy.verify.relies_on(name):
        return Verdict(Decision.PARK, f"the verifier relies on {name}", grant)
    if matcher(policy.allow_edits, anchored=True)(name):
        return Verdict(Decision.RUN, f"allow_edits covers {name}", grant)
    return Verdict(Decision.PARK, f"it changes {name}", grant, is_evident=True)
