"""Changing a file. The card shows the diff, and the approval holds only for the bytes that it was made from."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.file_text import Edited, edited, readable, rewritten, unmasked
from shmobster.diff import unified
from shmobster.errors import ActionError
from shmobster.features.files.reads import FileServices
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.redaction.hidden import reveal_hidden, strip_hidden
from shmobster.sandbox.masking import Mask
from shmobster.sandbox.workspace import MEGABYTE, File
from shmobster.store.ledger import Status

MAX_BYTES = 2 * MEGABYTE
MAX_DIFF_CHARACTERS = 200_000


@dataclass(frozen=True, kw_only=True)
class _FileChange(Action[FileServices]):
    path: str
    # Set by `assess`:
    target: str = ""  # the file that `path` leads to, from the top of /workspace
    on_disk: str = ""  # its digest when the card was made
    replaces: str = ""  # its digest once the changes before this one on the card are done
    produces: str = ""  # and once this one is

    shares_card = True

    @abstractmethod
    def applied(self, file: File, call: Call, services: FileServices) -> Edited:
        """The file after this change. It is slow on a large file, so it belongs in a thread."""

    def can_follow(self, earlier: Action[Any]) -> bool:
        """What a command will leave in the file is not known, so no diff can be made against it."""
        return isinstance(earlier, _FileChange)

    async def assess(self, call: Call, services: FileServices, ahead: Sequence[Action[Any]]) -> Assessment:
        if self.path.endswith("/"):
            raise ActionError(f"{self.path} names a folder, not a file")
        name, found = await self._find(call, services)
        before = found
        earlier = [action for action in ahead if isinstance(action, _FileChange) and action.target == name]
        if earlier and (kept := earlier[-1]._recall(found.digest, services)) is not None:
            before = replace(found, content=kept)
        else:
            for action in earlier:
                before = replace(before, content=(await action._apply(before, call, services)).content)
        change = await self._apply(before, call, services)
        if change.content == before.content:
            raise ActionError(f"this would leave {self.path} as it is")
        produces = File(found.path, change.content).digest
        services.texts.remember(produces, change.content)
        old_name = "/dev/null" if before.content is None else f"a/{name}"
        diff = await off_loop(call.place.channel, _diff, change, old_name, name, services.workspace.mask(call.policy))
        if len(diff) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"its diff is over {MAX_DIFF_CHARACTERS:,} characters. Make it in smaller changes")
        pinned = replace(self, target=name, on_disk=found.digest, replaces=before.digest, produces=produces)
        shown = Code(diff, "diff") if diff else Text(f"{name}: an empty file, or a change of line endings only.")
        verdict = services.gate.decide(call, intents.FileEdit(name))
        where = [Text("It changes this thread's draft only.")] if verdict.grant.draft else []
        return Assessment(pinned, verdict, (shown, *where), options=services.drafts.options(call))

    async def take_options(self, call: Call, services: FileServices, grant: Grant) -> Grant:
        services.drafts.take_options(call)
        return grant

    async def recheck(self, call: Call, services: FileServices) -> str | None:
        name, now = await self._find(call, services)
        same = (name, now.digest) == (self.target, self.on_disk)
        return None if same else f"{self.path} changed after the card was shown"

    async def perform(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        notes = await services.workspace.prepare_change(call, grant)
        name, now = await self._find(call, services)
        if (name, now.digest) != (self.target, self.replaces):
            raise ActionError(f"Nothing was written: {self.path} has changed since its diff was made.")
        if (content := services.texts.recall(self.produces)) is None:
            content = (await self._apply(now, call, services)).content
        await services.workspace.write(call, replace(now, content=content), self.replaces, grant)
        return Outcome(Status.DONE, f"{'Created' if now.content is None else 'Changed'} {self.path}.", notes=notes)

    async def recover(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        """A write is one rename, so a file that is as it was has not been written."""
        _, now = await self._find(call, services)
        if now.digest == self.replaces:
            return await self.perform(call, services, grant)
        return await super().recover(call, services, grant)

    def _recall(self, on_disk: str, services: FileServices) -> bytes | None:
        return services.texts.recall(self.produces) if on_disk == self.on_disk else None

    async def _apply(self, file: File, call: Call, services: FileServices) -> Edited:
        return await off_loop(call.place.channel, self.applied, file, call, services, size=len(file.content or b""))

    async def _find(self, call: Call, services: FileServices) -> tuple[str, File]:
        file = await services.workspace.read(call, self.path, MAX_BYTES, unmasked=True)
        if not file.inside:
            raise ActionError(f"{self.path} is outside this channel's directory")
        return file.path, file


@dataclass(frozen=True, kw_only=True)
class WriteFile(_FileChange):
    """Creates a text file, or replaces all of one."""

    content: str

    kind = "write"

    @property
    def summary(self) -> str:
        return f"write {self.path}"

    def applied(self, file: File, call: Call, services: FileServices) -> Edited:
        if len(self.content) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"the content is over {MAX_DIFF_CHARACTERS:,} characters")
        text = readable(file.content or b"")
        if services.texts.finder(file.secrecy)(text) or strip_hidden(text) != text:
            raise ActionError(f"{self.path} holds text that is hidden from you, and would lose it. Use edit_file")
        restore = unmasked(text, self.content, services.workspace.mask(call.policy).disguises_in(text))
        content = rewritten(file.content, restore(self.content))
        return Edited(content, text, readable(content))


@dataclass(frozen=True, kw_only=True)
class EditFile(_FileChange):
    """Replaces exact text in a file."""

    old: str
    new: str
    everywhere: bool = False

    kind = "edit"

    @property
    def summary(self) -> str:
        return f"edit {self.path}"

    def applied(self, file: File, call: Call, services: FileServices) -> Edited:
        if file.content is None:
            raise ActionError(f"there is no file {self.path}")
        text, secrets = readable(file.content), services.texts.finder(file.secrecy)
        restore = unmasked(text, self.old, services.workspace.mask(call.policy).disguises_in(text))
        return edited(file.content, restore(self.old), restore(self.new), secrets, everywhere=self.everywhere)


def _diff(change: Edited, old_name: str, name: str, mask: Mask) -> str:
    before, after = (mask(reveal_hidden(text)) for text in (change.before, change.after))
    return unified(before, after, old_name, f"b/{name}")
