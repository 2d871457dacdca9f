"""Turns a git worktree that version 1 gave a thread, under `.worktrees/`, into that thread's draft.

The worktree itself is left as it is, for the operator to remove.
"""

import logging

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.errors import ActionError
from shmobster.features.drafts import branches, record
from shmobster.features.drafts.services import DraftServices
from shmobster.features.drafts.site import OWN, own_job, split, unasked_call
from shmobster.settings.live import LiveSettings

log = logging.getLogger(__name__)

# Prints its branch, its commit, and where that forks from the channel's own checkout.
_ABOUT = r"""
head=$(git rev-parse HEAD); cd -- "$1"
tip=$(git rev-parse HEAD) branch=$(git symbolic-ref -q --short HEAD || echo "${1##*/}")
printf '%s\0' "$branch" "$tip" "$(git merge-base "$head" HEAD || echo "$tip")"
"""
_UNCOMMITTED = rf"""
cd -- "$1"; git() {{ command git -c core.fsmonitor=false "$@"; }}
{{ git diff -z --name-only --no-renames --ignore-submodules HEAD; git ls-files -zo --exclude-standard; }} |
  while IFS= read -rd '' path; do
    [[ $path != */ && ! -c $path ]] || continue
    rm -rf -- "{OWN}/$path"
    if [[ -e $path || -L $path ]]; then cp -a --parents -- "$path" {OWN}; fi
  done
"""


async def rescue_all(services: DraftServices, settings: LiveSettings) -> None:
    """Make a draft of every thread's worktree."""
    for channel, thread in services.store.query("SELECT channel, thread FROM worktrees").fetchall():
        if not settings.is_closed(channel):
            await rescue(services, unasked_call(settings, Place(channel, thread)))


async def rescue(services: DraftServices, call: Call) -> str:
    """Make the thread's worktree its draft, if it has one. Returns a note for the model."""
    place, store, maker = call.place, services.store, services.maker
    where = "FROM worktrees WHERE channel = ? AND thread = ?"
    if not call.config.confined or not store.query(f"SELECT 1 {where}", place.channel, place.thread).fetchone():
        return ""
    async with maker.alone(place):
        row, note = store.query(f"SELECT folder {where}", place.channel, place.thread).fetchone(), ""
        if row and not maker.site(call) and (call.policy.cwd / row["folder"]).is_dir():
            try:
                note = await _copy(services, call, row["folder"])
            except ActionError as error:
                note = (
                    f"This thread's earlier work is still in {row['folder']}, but could not be made its draft: {error}"
                )
                log.warning("In %s: %s", place.channel, note)
        store.write(f"DELETE {where}", place.channel, place.thread)
    return note


async def _copy(services: DraftServices, call: Call, folder: str) -> str:
    branch, tip, fork = split(await services.workspace.script(own_job(call, _ABOUT), folder))
    async with services.maker.new_site(call) as site:
        await branches.reset(site, branch, fork)
        await record.start_record(site)
        await branches.reset(site, branch, tip)
        await site.trusted(own_job(call, _UNCOMMITTED), folder, writes="work")
        notes = await services.maker.finish(site.changed(branch=branch), trusted=False)
    return " ".join([f"This thread's work on {branch} has moved from {folder}.", *notes])
