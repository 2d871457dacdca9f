"""A change to a channel's policy, asked for in chat."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.file_text import readable, rewritten
from shmobster.core.outbox import Outbox
from shmobster.diff import unified
from shmobster.errors import ActionError, SettingsError
from shmobster.features.policy_edit.policy_text import Change, changed
from shmobster.gate import intents
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.home import replace_file
from shmobster.settings.live import LiveSettings
from shmobster.store.ledger import Status


@dataclass(frozen=True)
class PolicyServices:
    """What changing a policy takes."""

    gate: Gate
    workspace: Workspace
    settings: LiveSettings
    outbox: Outbox


@dataclass(frozen=True)
class ChangePolicy(Action[PolicyServices]):
    changes: tuple[Change, ...]
    replaces: str = ""  # the digest of the file when the card was made

    kind = "policy"
    trusted_only = True
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"change the policy ({'; '.join(map(str, self.changes))})"

    async def assess(self, call: Call, services: PolicyServices, ahead: Sequence[Action[Any]]) -> Assessment:
        if not call.config.trusts(call.asker):
            raise ActionError("only a trusted user can ask for a policy change")
        path, content = _current(call, services)
        before, after = readable(content), readable(self._proposed(path, content, call, services))
        # No lines of context: the ones near a change may hold paths, or a credential's literal value.
        diff = await off_loop(call.place.channel, unified, before, after, path.name, path.name, 0)
        shown = (Text("Change this channel's policy:"), Code(_without_paths(diff, call, services), "diff"))
        verdict = services.gate.decide(call, intents.Administration("only a trusted user can change a policy"))
        return Assessment(replace(self, replaces=_digest(content)), verdict, shown)

    async def recheck(self, call: Call, services: PolicyServices) -> str | None:
        same = _digest(_current(call, services)[1]) == self.replaces
        return None if same else "the policy file changed after the card was shown"

    async def perform(self, call: Call, services: PolicyServices, grant: Grant) -> Outcome:
        path, content = _current(call, services)
        if _digest(content) != self.replaces:
            raise ActionError("Nothing was written: the policy file changed after the card was shown.")
        try:
            replace_file(path, self._proposed(path, content, call, services))
        except OSError as error:
            raise ActionError(f"The policy file could not be written: {error.strerror}.") from error
        for problem in services.settings.refresh():
            await services.outbox.tell_operator(problem)
        return Outcome(Status.DONE, "The policy is changed, and in force. Cards shown under the old one are void.")

    def _proposed(self, path: Path, content: bytes, call: Call, services: PolicyServices) -> bytes:
        settings, text = services.settings, readable(content)
        try:
            old = settings.parse_policy(content, path)
            for change in self.changes:
                change.check()
                text = changed(text, change)
            proposed = rewritten(content, text)
            new = settings.parse_policy(proposed, path)
        except SettingsError as error:
            fault = _without_paths(str(error).replace(str(path), path.name), call, services)
            raise ActionError(f"the policy would not be valid. {fault}") from error
        differ = {name for name in type(old).model_fields if getattr(old, name) != getattr(new, name)}
        if not differ:
            raise ActionError("the policy already says that")
        if others := differ - {change.setting.partition(".")[0] for change in self.changes}:
            raise ActionError(f"through a YAML alias this would also change `{min(others)}`")
        return proposed


def _current(call: Call, services: PolicyServices) -> tuple[Path, bytes]:
    """The channel's file. With none, the one that says what is in force without it."""
    settings, policy = services.settings, call.policy
    try:
        if path := settings.policy_file(policy.id):
            return path, path.read_bytes()
    except OSError as error:
        raise ActionError(f"the policy file cannot be read: {error.strerror}") from error
    path = settings.home.channels / f"{policy.id}.yaml"
    if path.exists():
        raise ActionError(f"{path.name} is there but not in force. An operator must repair it first")
    return path, f"id: {json.dumps(policy.id)}\ncwd: {policy.cwd.relative_to(settings.home.root)}\n".encode()


def _without_paths(text: str, call: Call, services: PolicyServices) -> str:
    text = text.replace(str(services.settings.home.root), "HOME")
    text = re.sub(r'("(?:cwd|file)": *)"[^"]*"', r'\1"…"', text)  # a one-line JSON file is all one changed line
    return services.workspace.conceal(call.policy, text)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
