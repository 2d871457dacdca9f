"""A change to a channel's policy, asked for in chat."""

import difflib
import hashlib
import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.actions.policy_text import Change, changed
from shmobster.actions.text import readable, rewritten
from shmobster.conversation.message import Code, Text
from shmobster.errors import ActionError, SettingsError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context


@dataclass(frozen=True)
class ChangePolicy(Action):
    changes: tuple[Change, ...]
    replaces: str = ""  # the digest of the file when the card was made

    kind = "policy"
    trusted_only = True
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"change the policy ({'; '.join(map(str, self.changes))})"

    async def assess(self, context: Context) -> Assessment:
        if not context.config.trusts(context.asker):
            raise ActionError("only a trusted user can ask for a policy change")
        path, content = _current(context)
        before, after = readable(content), readable(self._proposed(path, content, context))
        # No lines of context: the ones near a change may hold paths, or a credential's literal value.
        lines = difflib.unified_diff(before.splitlines(), after.splitlines(), path.name, path.name, n=0, lineterm="")
        shown = (Text("Change this channel's policy:"), Code(_without_paths("\n".join(lines), context), "diff"))
        verdict = Verdict(Decision.PARK, "only a trusted user can change a policy")
        return Assessment(replace(self, replaces=_digest(content)), verdict, shown)

    async def recheck(self, context: Context) -> str | None:
        same = _digest(_current(context)[1]) == self.replaces
        return None if same else "the policy file changed after the card was shown"

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        path, content = _current(context)
        if _digest(content) != self.replaces:
            raise ActionError("Nothing was written: the policy file changed after the card was shown.")
        try:
            _replace_file(path.resolve(), self._proposed(path, content, context))
        except OSError as error:
            raise ActionError(f"The policy file could not be written: {error.strerror}.") from error
        for problem in context.services.settings.refresh():
            await context.services.outbox.tell_operator(problem)
        return Outcome(Status.DONE, "The policy is changed, and in force. Cards shown under the old one are void.")

    def _proposed(self, path: Path, content: bytes, context: Context) -> bytes:
        settings, text = context.services.settings, readable(content)
        try:
            old = settings.parse_policy(content, path)
            for change in self.changes:
                change.check()
                text = changed(text, change)
            proposed = rewritten(content, text)
            new = settings.parse_policy(proposed, path)
        except SettingsError as error:
            fault = _without_paths(str(error).replace(str(path), path.name), context)
            raise ActionError(f"the policy would not be valid. {fault}") from error
        differ = {name for name in type(old).model_fields if getattr(old, name) != getattr(new, name)}
        if not differ:
            raise ActionError("the policy already says that")
        if others := differ - {change.setting.partition(".")[0] for change in self.changes}:
            raise ActionError(f"through a YAML alias this would also change `{min(others)}`")
        return proposed


def _current(context: Context) -> tuple[Path, bytes]:
    """The channel's file. With none, the one that says what is in force without it."""
    settings, policy = context.services.settings, context.policy
    try:
        if path := settings.policy_file(policy.id):
            return path, path.read_bytes()
    except OSError as error:
        raise ActionError(f"the policy file cannot be read: {error.strerror}") from error
    path = settings.home.channels / f"{policy.id}.yaml"
    if path.exists():
        raise ActionError(f"{path.name} is there but not in force. An operator must repair it first")
    return path, f"id: {json.dumps(policy.id)}\ncwd: {policy.cwd.relative_to(settings.home.root)}\n".encode()


def _without_paths(text: str, context: Context) -> str:
    text = text.replace(str(context.services.settings.home.root), "HOME")
    text = re.sub(r'("(?:cwd|file)": *)"[^"]*"', r'\1"…"', text)  # a one-line JSON file is all one changed line
    return context.conceal(text)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _replace_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, name)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
