"""Makes a thread's draft, moves it to a branch, and drops it."""

import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.core.drafts import Draft, Drafts
from shmobster.core.folders import remove_folder
from shmobster.core.setups import Setups
from shmobster.errors import ActionError
from shmobster.features.drafts import branches, record
from shmobster.features.drafts.copying import copy_directory
from shmobster.features.drafts.sharing import without_overlays_if_need_be
from shmobster.features.drafts.site import Site
from shmobster.sandbox.files.paths import within
from shmobster.sandbox.workspace import Workspace

_TOUCH_SECONDS = 600
_IN_A_DRAFT = (
    "This thread now works in its draft, a private copy at /workspace that lasts over turns. Its changes reach "
    "nobody else until a card with their diff is approved. People can say `diff`, `apply` or `discard`."
)
_NO_GIT = (
    "This directory is not the top of a git repository with a commit, so the draft has no branch, and cannot become a "
    "pull request. Offer its changes with `apply_draft`."
)
_IGNORE = "if [[ -d .git ]]; then mkdir -p .git/info; { echo; cat; } >> .git/info/exclude; fi"


class Maker:
    """One thread's draft is worked on by one task at a time."""

    def __init__(
        self,
        drafts: Drafts,
        workspace: Workspace,
        setups: Setups,
        clock: Callable[[], float],
        make_room: Callable[[Call], Awaitable[None]],
    ) -> None:
        self._drafts, self._workspace, self._setups = drafts, workspace, setups
        self._clock, self._make_room = clock, make_room
        self._has_overlays: set[str] = set()  # the channels in which one has worked
        self._locks: WeakValueDictionary[tuple[str, str], anyio.Lock] = WeakValueDictionary()

    def site(self, call: Call) -> Site | None:
        """The thread's draft, if it has one."""
        draft = self._drafts.of(call)
        return Site(call, draft, self._drafts, self._workspace) if draft else None

    @asynccontextmanager
    async def alone(self, place: Place) -> AsyncIterator[None]:
        """Keep other tasks from making, moving or dropping this thread's draft."""
        async with self._locks.setdefault((place.channel, place.thread), anyio.Lock(fast_acquire=True)):
            yield

    def touch(self, draft: Draft) -> None:
        """Note that a draft is in use, which keeps it from being pruned."""
        if draft.warned_at or self._clock() - draft.used_at > _TOUCH_SECONDS:
            self._drafts.save(replace(draft, used_at=self._clock(), warned_at=0))

    async def ensure(self, call: Call) -> list[str]:
        """Make the thread's draft from the directory as it stands, unless it has one. Returns notes for the model."""
        async with self.alone(call.place):
            if self.site(call):
                return []
            async with self.new_site(call) as site:
                return await self._as_it_stands(site)

    async def start_branch(self, call: Call, branch: str, start: str) -> tuple[str, list[str]]:
        """Put the thread's draft on a branch, and make the draft if need be. Returns a headline and notes."""
        async with self.alone(call.place):
            if site := self.site(call):
                return await self._switch(site, branch, start)
            async with self.new_site(call) as site:
                if not (places := await branches.find_places(site, branch, start)):
                    return "Started a draft.", [_NO_GIT, *await self._as_it_stands(site)]
                await branches.reset(site, branch, places.fork)
                await record.start_record(site)
                if places.tip:
                    await branches.reset(site, branch, places.tip)
                trusted = not (places.tip or start) and _only_cards_change(call)
                notes = await self.finish(site.changed(branch=branch, base=places.base), trusted=trusted)
                return f"On branch {branch}.", [places.note, *notes, *await branches.submodule_notes(site)]

    async def drop(self, draft: Draft) -> None:
        """Remove a draft, with all the work in it."""
        self._drafts.forget(draft)
        await remove_folder(self._drafts.folder(draft))

    @asynccontextmanager
    async def new_site(self, call: Call) -> AsyncIterator[Site]:
        """A copy of the directory, which is removed unless `finish` makes it the thread's draft."""
        call.progress("Making this thread's draft")
        thread = hashlib.sha256(call.place.thread.encode()).hexdigest()[:10]
        draft = Draft(f"{thread}-{time.time_ns():x}", call.place, self._clock())
        site = Site(call, draft, self._drafts, self._workspace)
        for unfinished in site.folder.parent.glob(f"{thread}-*"):
            await remove_folder(unfinished)
        await self._make_room(call)
        try:
            yield await copy_directory(site)
        except OSError as error:
            raise ActionError(f"This thread's draft could not be made: {error.strerror}.") from error
        finally:
            if not self.site(call):
                await remove_folder(site.folder)

    async def finish(self, site: Site, *, trusted: bool) -> list[str]:
        """Add what `setup` makes, and make the site its thread's draft. Returns notes for the model."""
        notes = [_IN_A_DRAFT]
        if site.call.policy.setup:
            try:
                site = await self._with_setup(site, trusted=trusted)
            except ActionError as error:
                notes.append(f"The draft lacks what `setup` makes. Tell the asker. {error}")
        if site.draft.shared and site.call.place.channel not in self._has_overlays:
            site = await without_overlays_if_need_be(site)
            self._has_overlays.update([site.call.place.channel] if site.draft.shared else [])
        self._drafts.save(site.draft)
        return notes

    async def _as_it_stands(self, site: Site) -> list[str]:
        await record.start_record(site)
        return await self.finish(site, trusted=_only_cards_change(site.call))

    async def _with_setup(self, site: Site, *, trusted: bool) -> Site:
        call, checkout = site.call, site.in_draft()
        built = await self._setups.result(call, checkout, trusted=trusted)
        await self._setups.furnish(call, built, checkout, site.folder)
        made = [*built.copied, *(one.path for one in built.shared if one.path != "~")]
        record.ignore(site, made)
        await site.trusted(site.in_draft(_IGNORE, writes=True), stdin=record.ignore_lines(made))
        kept = [one for one in site.draft.shared if not any(within(one.path, path) for path in made)]
        return site.changed(shared=(*kept, *built.shared))

    async def _switch(self, site: Site, branch: str, start: str) -> tuple[str, list[str]]:
        """Work that is on no branch of its own comes along. A branch's commits stay on that branch."""
        if not (places := await branches.find_places(site, branch, start)):
            return "This thread already has its draft.", [_NO_GIT]
        is_dirty, head = await branches.state(site)
        has_loose_work = is_dirty if site.draft.branch else bool(await record.changed_paths(site))
        if places.tip:
            await branches.switch(site, branch, places.tip)
            note = places.note
        elif has_loose_work:
            await branches.switch(site, branch, head)
            note = (
                f"The draft had changes, so the branch starts where the draft was, at {head[:12]}, and keeps them. "
                f"{places.base} is at {places.fork[:12]}."
            )
        else:
            await (branches.switch if site.draft.branch else _start_clean)(site, branch, places.fork)
            await record.restart_record(site)
            note = places.note
        self._drafts.save(replace(self._drafts.of(site.call) or site.draft, branch=branch, base=places.base))
        return f"On branch {branch}.", [note, *await branches.submodule_notes(site)]


async def _start_clean(site: Site, branch: str, commit: str) -> None:
    """What is uncommitted came from the channel's directory, and stays there."""
    await site.workspace.script(site.in_draft("git reset -q --hard; git clean -fdq", writes=True))
    await branches.switch(site, branch, commit)


def _only_cards_change(call: Call) -> bool:
    """Whether nothing in the channel's directory can have been written without a card."""
    policy = call.policy
    return policy.mode == "draft" or (policy.mode == "gated" and not policy.allow and not policy.allow_edits)
