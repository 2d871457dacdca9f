"""Changing a file. The card shows the diff, and the approval holds only for the bytes that it was made from."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.file_text import edited, readable, rewritten
from shmobster.errors import ActionError
from shmobster.features.files.reads import FileServices
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.redaction.hidden import reveal_hidden
from shmobster.sandbox.job import WORKSPACE
from shmobster.sandbox.workspace import MEGABYTE, File
from shmobster.store.ledger import Status

MAX_BYTES = 2 * MEGABYTE
MAX_DIFF_CHARACTERS = 200_000


@dataclass(frozen=True, kw_only=True)
class _FileChange(Action[FileServices]):
    path: str
    # Set by `assess`:
    target: str = ""  # the file that `path` leads to, from the top of the checkout
    on_disk: str = ""  # its digest when the card was made
    replaces: str = ""  # its digest once the changes before this one on the card are done

    shares_card = True

    @abstractmethod
    def applied(self, content: bytes | None, call: Call, services: FileServices) -> bytes: ...

    async def assess(self, call: Call, services: FileServices, ahead: Sequence[Action[Any]]) -> Assessment:
        if self.path.endswith("/"):
            raise ActionError(f"{self.path} names a folder, not a file")
        if any(action.moves_thread for action in ahead):
            raise ActionError("the branch is not started yet. Make this change once it is")
        if not ahead:  # or a command before it may yet give the thread a checkout
            await services.workspace.prepare_change(call)
        name, found = await self._find(call, services)
        before = found
        for earlier in ahead:
            if isinstance(earlier, _FileChange) and earlier.target == name:
                before = replace(before, content=earlier.applied(before.content, call, services))
        after = self.applied(before.content, call, services)
        if after == before.content:
            raise ActionError(f"this would leave {self.path} as it is")
        old = None if before.content is None else _for_reviewers(before.content, call, services)
        diff = await services.workspace.diff(call, old, _for_reviewers(after, call, services), name)
        if len(diff) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"its diff is over {MAX_DIFF_CHARACTERS:,} characters. Make it in smaller changes")
        pinned = replace(self, target=name, on_disk=found.digest, replaces=before.digest)
        shown = Code(diff, "diff") if diff else Text(f"{name}: an empty file, or a change of line endings only.")
        return Assessment(pinned, services.gate.decide(call, intents.FileEdit(name)), (shown,))

    async def recheck(self, call: Call, services: FileServices) -> str | None:
        name, now = await self._find(call, services)
        same = (name, now.digest) == (self.target, self.on_disk)
        return None if same else f"{self.path} changed after the card was shown"

    async def perform(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        await services.workspace.prepare_change(call)
        name, now = await self._find(call, services)
        if (name, now.digest) != (self.target, self.replaces):
            raise ActionError(f"Nothing was written: {self.path} has changed since its diff was made.")
        await services.workspace.write(
            call, File(now.path, self.applied(now.content, call, services)), self.replaces, grant
        )
        return Outcome(Status.DONE, f"{'Created' if now.content is None else 'Changed'} {self.path}.")

    async def recover(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        """A write is one rename, so a file that is as it was has not been written."""
        _, now = await self._find(call, services)
        if now.digest == self.replaces:
            return await self.perform(call, services, grant)
        return await super().recover(call, services, grant)

    async def _find(self, call: Call, services: FileServices) -> tuple[str, File]:
        file = await services.workspace.read(call, self.path, MAX_BYTES)
        return _name_in_checkout(file, self.path, call, services), file


@dataclass(frozen=True, kw_only=True)
class WriteFile(_FileChange):
    content: str

    kind = "write"

    @property
    def summary(self) -> str:
        return f"write {self.path}"

    def applied(self, content: bytes | None, call: Call, services: FileServices) -> bytes:
        if len(self.content) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"the content is over {MAX_DIFF_CHARACTERS:,} characters")
        text = readable(content or b"")
        if services.workspace.conceal(call.policy, text) != text:
            raise ActionError(f"{self.path} holds text that is hidden from you, and would lose it. Use edit_file")
        return rewritten(content, self.content)


@dataclass(frozen=True, kw_only=True)
class EditFile(_FileChange):
    old: str
    new: str
    everywhere: bool = False

    kind = "edit"

    @property
    def summary(self) -> str:
        return f"edit {self.path}"

    def applied(self, content: bytes | None, call: Call, services: FileServices) -> bytes:
        if content is None:
            raise ActionError(f"there is no file {self.path}")
        return edited(content, self.old, self.new, services.store.redactor, everywhere=self.everywhere)


def _name_in_checkout(file: File, given: str, call: Call, services: FileServices) -> str:
    own = services.workspace.directory(call).removeprefix(WORKSPACE).lstrip("/")
    if not file.inside:
        raise ActionError(f"{given} is outside this channel's directory")
    in_own_checkout = file.path.startswith(f"{own}/") if own else not file.path.startswith(".worktrees/")
    if not in_own_checkout:
        raise ActionError(
            f"{given} belongs to another checkout. This thread works in {services.workspace.directory(call)}"
        )
    return file.path.removeprefix(f"{own}/")


def _for_reviewers(content: bytes, call: Call, services: FileServices) -> str:
    """Redacted whole, before the diff cuts lines out of it."""
    return services.workspace.conceal(call.policy, reveal_hidden(services.store.redactor.redact(readable(content))))
