"""Turns a folder that a draft shares into a copy of its own, for a command that a mount would get in the way of."""

import posixpath
from dataclasses import replace

import anyio.to_thread

from shmobster.core.drafts import Shared
from shmobster.core.folders import remove_folder
from shmobster.errors import SandboxError
from shmobster.features.drafts.removals import names_outright, removed_by_scripts, removes_whole
from shmobster.features.drafts.site import OWN, Site, own_job
from shmobster.sandbox.files.paths import real
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Effect

_COPY = f"""
if [[ ! -d $1 ]]; then cp -p --reflink=auto -- "$1" {OWN}/copy; exit; fi
cd -- "$1"; mkdir {OWN}/copy
find . ! -samefile /dev/null ! -type s -print0 | tar -c --null --no-recursion -T - |
  tar -xp --no-same-owner -C {OWN}/copy
"""


async def make_way(site: Site, analysis: Analysis) -> Site:
    """A mount cannot be removed or moved, and a shared file cannot be written. So one that is in the way is copied."""
    if not (shared := [one for one in site.draft.shared if one.path != "~"]):
        return site
    calls = [call for call in analysis.all_calls if call.effect is not Effect.READ or call.writes]
    removed = await anyio.to_thread.run_sync(removed_by_scripts, calls, site.folder.resolve() / "work")
    for one in shared:
        if posixpath.basename(one.path) in removed or any(names_outright(call, one) for call in calls):
            is_doomed = any(removes_whole(call, one) for call in analysis.classification.calls[:1])
            site = await _own_copy(site, one, empty=is_doomed and one.is_folder)
            site.drafts.save(replace(site.drafts.of(site.call) or site.draft, shared=site.draft.shared))
            await remove_folder(one.changes(site.folder))
    return site


async def without_overlays_if_need_be(site: Site) -> Site:
    """Where the kernel or the volume allows no overlay, copy all that a new draft would share."""
    if site.draft.shared:
        trial = site.in_draft("true", writes=True)
        try:
            await site.workspace.script(site.drafts.inside(trial, site.draft, site.call))
        except SandboxError:
            for one in site.draft.shared:
                site = await _own_copy(site, one, overlays=False)
    return site


async def _own_copy(site: Site, one: Shared, *, empty: bool = False, overlays: bool = True) -> Site:
    staging, top = site.folder / "staging", site.folder.resolve()
    place = top / "home" if one.path == "~" else top / "work" / one.path
    if not empty and real(place) == str(place) and place.exists():
        site.call.progress(f"Copying {one.path} into the draft")
        await remove_folder(staging)
        staging.mkdir()
        job = site.drafts.inside(own_job(site.call, _COPY), replace(site.draft, shared=(one,)), site.call)
        if not overlays:
            job = replace(job, layers=tuple(replace(layer, changes=None) for layer in job.layers))
        await site.trusted(job, one.target, writes="staging")
        if real(place) == str(place):
            (staging / "copy").replace(place)
    return site.changed(shared=tuple(other for other in site.draft.shared if other != one))
