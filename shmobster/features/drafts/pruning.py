"""Bounds the disk that drafts take. A draft with unsaved work goes only after its thread was told."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.conversation.message import Text
from shmobster.core.drafts import Draft
from shmobster.core.folders import remove_folder
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError, DoorError, ShmobsterError
from shmobster.features.drafts.changes import draft_changes
from shmobster.features.drafts.services import DraftServices
from shmobster.features.drafts.site import unasked_call
from shmobster.settings.live import LiveSettings

log = logging.getLogger(__name__)

DAY = 86_400
IDLE_SECONDS, NOTICE_SECONDS = 14 * DAY, 3 * DAY
UNDO_SECONDS = 30 * DAY
MOST_DRAFTS = 100  # in one channel
_CROWDED_IDLE_SECONDS = 3600  # in a channel that is past a limit
_SPARE_RESULTS = 3  # of `setup`, that no draft uses
_UNSAVED_COMMITS = """
[[ -e .git ]] || exit 0
git stash list -1
git rev-list -1 --ignore-missing --branches HEAD --not --remotes $(cut -d' ' -f1 /run/draft/borrowed/packed-refs)
"""


@dataclass(frozen=True)
class Pruner:
    """Removes idle drafts, and the results of `setup` and the applied changes that are no longer needed."""

    services: DraftServices
    settings: LiveSettings
    outbox: Outbox

    async def prune(self) -> None:
        """Go over every channel that has had a draft."""
        for folder in (self.settings.home.state / "channels").glob("*/drafts"):
            if not self.settings.is_closed(channel := folder.parent.name):
                await self._prune_channel(channel)

    async def make_room(self, call: Call) -> None:
        """Raises ActionError if the channel may have no further draft."""
        channel = call.place.channel
        if self.services.usage.last_mb(channel):  # the first measuring after a start holds no draft up
            await self.services.usage.refresh(channel, call.policy.drafts_mb)
        if self._is_crowded(channel):
            await self._prune_channel(channel)
        if self._is_crowded(channel):
            raise ActionError(
                f"This channel's drafts are at their limit of {MOST_DRAFTS}, or of {call.policy.drafts_mb:,} MB "
                "(`drafts_mb` in its policy). `discard` in a thread drops that thread's draft."
            )

    async def erase(self, _person: str, threads: list[Place]) -> list[str]:
        """Drop the drafts of the threads that a person spoke in. Returns a note for each that has unsaved work."""
        notes = []
        for place in threads:
            for draft in [one for one in self.services.drafts.in_channel(place.channel) if one.place == place]:
                if await self._has_work(unasked_call(self.settings, place)):
                    notes.append(
                        f"The draft of thread {place.thread} in {place.channel} is kept, since it has unsaved work. "
                        "`discard` in that thread drops it."
                    )
                else:
                    await self.services.maker.drop(draft)
        return notes

    def _is_crowded(self, channel: str) -> bool:
        is_full = self.services.usage.last_mb(channel) >= self.settings.policy(channel).drafts_mb
        return is_full or len(self.services.drafts.in_channel(channel)) >= MOST_DRAFTS

    async def _prune_channel(self, channel: str) -> None:
        drafts, state = self.services.drafts, self.settings.home.channel_state(channel)
        await self.services.usage.measure(channel)
        own = (draft for draft in drafts.of_this_door() if draft.place.channel == channel)
        for draft in sorted(own, key=lambda draft: draft.used_at):
            limit = _CROWDED_IDLE_SECONDS if self._is_crowded(channel) else IDLE_SECONDS
            if self.services.store.clock() - draft.used_at > limit and await self._retire(draft):
                await self.services.usage.measure(channel)
        kept = drafts.in_channel(channel)
        needed = {name for draft in kept for name in (draft.id, *(one.setup for one in draft.shared))}
        results = _newest_first(path for path in (state / "setups").glob("*") if path.name not in needed)
        await _remove_older((path for path in (state / "drafts").glob("*") if path.name not in needed), DAY)
        await _remove_older(results[:_SPARE_RESULTS], IDLE_SECONDS)
        await _remove_older(results[_SPARE_RESULTS:], DAY)
        await _remove_older(self.services.shelf(channel).glob("*"), UNDO_SECONDS)

    async def _retire(self, draft: Draft) -> bool:
        """Remove an idle draft, or give notice of that. Returns whether it is gone."""
        services, place, now = self.services, draft.place, self.services.store.clock()
        if services.has_jobs(place) or services.approvals.requests.waiting_in(place):
            return False
        call = unasked_call(self.settings, place)
        async with services.maker.alone(place):
            is_due = now - draft.warned_at > NOTICE_SECONDS if draft.warned_at else not await self._has_work(call)
            if draft not in services.drafts.in_channel(place.channel):  # it was used meanwhile
                return False
            if is_due:
                await services.maker.drop(draft)
            elif not draft.warned_at:
                await self._give_notice(draft)
        return is_due

    async def _has_work(self, call: Call) -> bool:
        if not (site := self.services.maker.site(call)):
            return not call.config.confined
        try:
            return any(await draft_changes(site)) or bool(await site.workspace.script(site.in_draft(_UNSAVED_COMMITS)))
        except ShmobsterError:
            return True

    async def _give_notice(self, draft: Draft) -> None:
        text = (
            f"This thread's draft is idle and has work that was not applied. I will remove it in "
            f"{NOTICE_SECONDS // DAY} days unless it is used. `diff` shows the work and keeps the draft, `apply` "
            "offers it for the channel's directory, and `discard` drops it now."
        )
        try:
            await self.outbox.send(draft.place, [Text(text)], f"idle:{draft.id}:{draft.used_at:.0f}")
        except DoorError as error:
            log.warning(
                "An idle draft in %s is kept, since its thread could not be told: %s", draft.place.channel, error
            )
            return
        if draft in self.services.drafts.in_channel(draft.place.channel):
            self.services.drafts.save(replace(draft, warned_at=self.services.store.clock()))


def _newest_first(folders: Iterable[Path]) -> list[Path]:
    return sorted(folders, key=lambda folder: folder.stat().st_mtime, reverse=True)


async def _remove_older(folders: Iterable[Path], seconds: float) -> None:
    for folder in [folder for folder in folders if time.time() - folder.stat().st_mtime > seconds]:
        await remove_folder(folder)
