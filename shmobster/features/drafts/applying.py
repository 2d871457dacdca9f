"""The cards that write a draft's changes to the channel's directory, and that reverse them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import anyio.to_thread

from shmobster.call import Call
from shmobster.conversation.message import Part, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.diff_card import named, refuse_masks, shown
from shmobster.errors import ActionError
from shmobster.features.drafts import record
from shmobster.features.drafts.changes import Change, Rebased, as_recorded, draft_changes, rebase
from shmobster.features.drafts.parcel import Parcel
from shmobster.features.drafts.services import DraftServices
from shmobster.features.drafts.site import Site
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.sandbox.workspace import File
from shmobster.store.ledger import Status
from shmobster.text import counted, excerpt

_MAX_ACCOUNT = 1500
NO_DRAFT = "this thread has no draft"
NO_CHANGES = "the draft has no changes. Files that git ignores do not count"


@dataclass(frozen=True, kw_only=True)
class _Writing(Action[DraftServices]):
    """Writes a parcel."""

    # Set by `assess`:
    parcel: str = ""
    files: int = 0

    buttons = ("Approve", "Deny")

    async def recheck(self, call: Call, services: DraftServices) -> str | None:
        paths = await self._parcel(call, services).outdated(call, services.workspace)
        return f"{named(paths)} changed in this channel's directory after the card was shown" if paths else None

    async def perform(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        await self._parcel(call, services).write(call, services.workspace, resumed=False)
        return await self._written(call, services)

    async def recover(self, call: Call, services: DraftServices, grant: Grant) -> Outcome:
        """Each file is either as it was or as it will be, so the rest can be written."""
        await self._parcel(call, services).write(call, services.workspace, resumed=True)
        return await self._written(call, services)

    async def _written(self, call: Call, services: DraftServices) -> Outcome:
        raise NotImplementedError

    def _parcel(self, call: Call, services: DraftServices) -> Parcel:
        return Parcel(services.shelf(call.place.channel) / self.parcel)

    async def _offer(
        self, call: Call, services: DraftServices, fitted: Rebased, parcel: Parcel, *said: str
    ) -> Assessment:
        merged = f"Edits that were made there meanwhile are kept in {named(fitted.merged)}." if fitted.merged else ""
        parts: list[Part] = [Text(" ".join(filter(None, (*said, merged))))]
        parts += await shown(call, services.workspace, services.store.redactor, fitted.changes)
        verdict = services.gate.decide(call, intents.RealChange("it changes this channel's directory"))
        verdict = replace(verdict, is_evident=True)
        return Assessment(replace(self, parcel=parcel.folder.name, files=len(fitted.changes)), verdict, tuple(parts))


@dataclass(frozen=True, kw_only=True)
class ApplyDraft(_Writing):
    """Writes a draft's changes, exactly as its card showed them."""

    account: str = ""  # the model's

    kind = "apply"

    @property
    def summary(self) -> str:
        return f"apply the draft ({counted(self.files, 'file')})" if self.files else "apply the draft"

    async def assess(self, call: Call, services: DraftServices, ahead: Sequence[Action[Any]]) -> Assessment:
        if not (site := services.maker.site(call)):
            raise ActionError(f"{NO_DRAFT}, so there is nothing to apply")
        if ahead:
            raise ActionError("a change before it still waits. Apply the draft once that has run")
        drafted, withheld = await draft_changes(site)
        if not drafted:
            raise ActionError(f"{NO_CHANGES}. {withheld_note(withheld)}".rstrip(". "))
        refuse_masks(drafted)
        fitted = await rebase(call, services.workspace, drafted, site.draft.hash_name)
        if fitted.conflicts:
            raise ActionError(await _explain_conflicts(site, services, fitted.conflicts, drafted))
        if not fitted.changes:
            raise ActionError("this channel's directory already has all of the draft's changes")
        parcel = await _pack(call, services, fitted.changes, drafted, site.draft.id)
        what = f"Write {counted(len(fitted.changes), 'file')} from this thread's draft to this channel's directory."
        offered = await self._offer(call, services, fitted, parcel, what, withheld_note(withheld))
        account = [Text(f"The model's notes: “{excerpt(self.account, _MAX_ACCOUNT)}”")] if self.account.strip() else []
        effect, *files = offered.shown
        return replace(offered, shown=(effect, *account, *files))

    async def _written(self, call: Call, services: DraftServices) -> Outcome:
        parcel, site = self._parcel(call, services), services.maker.site(call)
        if site and site.draft.id == parcel.draft:
            drafted = await anyio.to_thread.run_sync(parcel.drafted)
            await record.settle(site, {path: as_recorded(site, one.new) for path, one in drafted.items()}, parcel.mount)
        done = f"Wrote {counted(self.files, 'file')} to this channel's directory. Nothing was committed there."
        return Outcome(Status.DONE, done, notes=(f"`undo {call.request_id}` reverses it.",))


@dataclass(frozen=True, kw_only=True)
class Undo(_Writing):
    """Reverses an applied draft."""

    request: str

    kind = "undo"

    @property
    def summary(self) -> str:
        return f"undo {self.request}"

    async def assess(self, call: Call, services: DraftServices, ahead: Sequence[Action[Any]]) -> Assessment:
        applied = await anyio.to_thread.run_sync(self._applied(call, services)[1].changes)
        backwards = {path: Change(change.new, change.old) for path, change in applied.items()}
        fitted = await rebase(call, services.workspace, backwards, "sha1")
        if fitted.conflicts:
            raise ActionError(
                f"{named([*fitted.conflicts])} changed after {self.request}, and undoing it would lose that"
            )
        if not fitted.changes:
            raise ActionError(f"{self.request} is already undone")
        parcel = await _pack(call, services, fitted.changes, {}, "")
        return await self._offer(call, services, fitted, parcel, f"Reverse {self.request} in this channel's directory.")

    async def _written(self, call: Call, services: DraftServices) -> Outcome:
        there, applied = self._applied(call, services)
        if (site := services.maker.site(there)) and site.draft.id == applied.draft:  # so that it can be applied again
            drafted = await anyio.to_thread.run_sync(applied.drafted)
            await record.settle(site, {path: one.recorded for path, one in drafted.items()}, applied.mount)
        return Outcome(Status.DONE, f"Reversed {self.request}, in {counted(self.files, 'file')}.")

    def _applied(self, call: Call, services: DraftServices) -> tuple[Call, Parcel]:
        """A call in the thread that applied it, and what was written."""
        request = services.approvals.requests.get(self.request, call.place.channel)
        if not request or request.items[0].kind != ApplyDraft.kind:
            raise ActionError(f"{self.request} is not the id of a card that applied a draft in this channel")
        item = request.items[0]
        if not item.outcome or item.outcome.status is not Status.DONE:
            raise ActionError(f"{self.request} wrote nothing, so there is nothing to undo")
        return replace(call, place=request.place), Parcel(services.shelf(call.place.channel) / item.action["parcel"])


def withheld_note(paths: Sequence[str]) -> str:
    """Says which of a draft's changes never leave it."""
    return f"Left out, as secret or excluded files: {named(paths)}." if paths else ""


async def _pack(
    call: Call, services: DraftServices, changes: Mapping[str, Change], drafted: Mapping[str, Change], draft: str
) -> Parcel:
    return await anyio.to_thread.run_sync(Parcel.pack, services.shelf(call.place.channel), changes, drafted, draft)


async def _explain_conflicts(
    site: Site, services: DraftServices, conflicts: Mapping[str, Change | None], drafted: Mapping[str, Change]
) -> str:
    """The model cannot see the channel's directory from its draft, so it is given both versions there to merge."""
    call, cause = site.call, f"{named([*conflicts])} also changed in this channel's directory, in a way that conflicts"
    if not call.by_model:
        return f"{cause}. Ask me to merge the two, or `discard` the draft"
    marked = {path: change for path, change in conflicts.items() if change and change.new}
    for path, change in marked.items():
        own = drafted[path].new
        assert change.new and own
        grant = Grant(writable=True, git_config=True, draft=True)
        await services.workspace.write(call, File(path, change.new.content), File(path, own.content).digest, grant)
    if marked:
        theirs = await _pack(call, services, marked, {}, "")
        await record.settle(site, {path: as_recorded(site, one.old) for path, one in marked.items()}, theirs.mount)
    rest = [path for path in conflicts if path not in marked]
    steps = [f"The draft's {named([*marked])} now holds both versions between conflict markers: resolve them"] * bool(
        marked
    )
    steps += [f"{named(rest)} cannot be merged: put it back as it was, and tell the asker"] * bool(rest)
    return ". ".join([cause, *steps, "Then apply the draft again"])
