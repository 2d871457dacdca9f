"""Changing a file. The card shows the diff, and the approval holds only for the bytes that it was made from."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from shmobster.actions.branching import StartBranch
from shmobster.actions.files import MEGABYTE, File, load, locate, save, unified_diff
from shmobster.actions.patterns import matcher
from shmobster.actions.shared_checkout import check_own_checkout
from shmobster.actions.text import edited, readable, rewritten
from shmobster.actions.workplace import WORKTREES, directory, own_folder
from shmobster.conversation.message import Code, Text
from shmobster.errors import ActionError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.redactor.hidden import reveal_hidden
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context

MAX_BYTES = 2 * MEGABYTE
MAX_DIFF_CHARACTERS = 200_000
_GIT_FOLDERS = {".git", ".githooks", ".husky"}


@dataclass(frozen=True, kw_only=True)
class _FileChange(Action):
    path: str
    # Set by `assess`:
    target: str = ""  # the file that `path` leads to, from the top of the checkout
    on_disk: str = ""  # its digest when the card was made
    replaces: str = ""  # its digest once the changes before this one on the card are done

    shares_card = True

    @abstractmethod
    def applied(self, content: bytes | None, context: Context) -> bytes: ...

    async def assess(self, context: Context) -> Assessment:
        if context.policy.mode == "read-only":
            raise ActionError("this channel is read-only")
        if self.path.endswith("/"):
            raise ActionError(f"{self.path} names a folder, not a file")
        if any(isinstance(action, StartBranch) for action in context.ahead):
            raise ActionError("the branch is not started yet. Make this change once it is")
        if not context.ahead:  # or a command before it may yet give the thread a checkout
            await check_own_checkout(context)
        name, found = await self._find(context)
        before = found
        for earlier in context.ahead:
            if isinstance(earlier, _FileChange) and earlier.target == name:
                before = replace(before, content=earlier.applied(before.content, context))
        after = self.applied(before.content, context)
        if after == before.content:
            raise ActionError(f"this would leave {self.path} as it is")
        old = None if before.content is None else _for_reviewers(before.content, context)
        diff = await unified_diff(old, _for_reviewers(after, context), name, context)
        if len(diff) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"its diff is over {MAX_DIFF_CHARACTERS:,} characters. Make it in smaller changes")
        pinned = replace(self, target=name, on_disk=found.digest, replaces=before.digest)
        shown = Code(diff, "diff") if diff else Text(f"{name}: an empty file, or a change of line endings only.")
        return Assessment(pinned, _verdict(name, context), (shown,))

    async def recheck(self, context: Context) -> str | None:
        name, now = await self._find(context)
        same = (name, now.digest) == (self.target, self.on_disk)
        return None if same else f"{self.path} changed after the card was shown"

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        await check_own_checkout(context)
        name, now = await self._find(context)
        if (name, now.digest) != (self.target, self.replaces):
            raise ActionError(f"Nothing was written: {self.path} has changed since its diff was made.")
        await save(File(now.path, self.applied(now.content, context)), self.replaces, context, grant)
        return Outcome(Status.DONE, f"{'Created' if now.content is None else 'Changed'} {self.path}.")

    async def recover(self, context: Context, grant: Grant) -> Outcome:
        """A write is one rename, so a file that is as it was has not been written."""
        _, now = await self._find(context)
        if now.digest == self.replaces:
            return await self.perform(context, grant)
        return await super().recover(context, grant)

    async def _find(self, context: Context) -> tuple[str, File]:
        file = await load(locate(self.path, context), context, MAX_BYTES)
        return _name_in_checkout(file, self.path, context), file


@dataclass(frozen=True, kw_only=True)
class WriteFile(_FileChange):
    content: str

    kind = "write"

    @property
    def summary(self) -> str:
        return f"write {self.path}"

    def applied(self, content: bytes | None, context: Context) -> bytes:
        if len(self.content) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"the content is over {MAX_DIFF_CHARACTERS:,} characters")
        text = readable(content or b"")
        if context.conceal(text) != text:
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

    def applied(self, content: bytes | None, context: Context) -> bytes:
        if content is None:
            raise ActionError(f"there is no file {self.path}")
        return edited(content, self.old, self.new, context.services.store.redactor, everywhere=self.everywhere)


def _name_in_checkout(file: File, given: str, context: Context) -> str:
    own = own_folder(context)
    if not file.inside:
        raise ActionError(f"{given} is outside this channel's directory")
    in_own_checkout = file.path.startswith(f"{own}/") if own else not file.path.startswith(f"{WORKTREES}/")
    if not in_own_checkout:
        raise ActionError(f"{given} belongs to another checkout. This thread works in {directory(context)}")
    return file.path.removeprefix(f"{own}/")


def _for_reviewers(content: bytes, context: Context) -> str:
    """Redacted whole, before the diff cuts lines out of it."""
    return context.conceal(reveal_hidden(context.services.store.redactor.redact(readable(content))))


def _verdict(name: str, context: Context) -> Verdict:
    policy, grant = context.policy, Grant(writable=True)
    if _GIT_FOLDERS & set(name.casefold().split("/")):
        return Verdict(Decision.PARK, f"git can run what {name} holds", replace(grant, git_config=True))
    if context.config.sandbox == "none":
        return Verdict(Decision.PARK, "there is no sandbox, so every change waits", grant)
    if policy.mode == "free":
        return Verdict(Decision.RUN, "this channel's mode is free", grant)
    if policy.verify and matcher(policy.verify.dependencies, anchored=True)(name):
        return Verdict(Decision.PARK, f"the verifier relies on {name}", grant)
    if matcher(policy.allow_edits, anchored=True)(name):
        return Verdict(Decision.RUN, f"allow_edits covers {name}", grant)
    return Verdict(Decision.PARK, f"it changes {name}", grant)
