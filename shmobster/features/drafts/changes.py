"""Finds what a draft has changed, and what that makes of the channel's directory as it is now."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from shmobster.call import Call
from shmobster.core.diff_card import FOLDER, FileChange, Version
from shmobster.errors import ActionError
from shmobster.features.drafts import record
from shmobster.features.drafts.record import Recorded
from shmobster.features.drafts.site import Site, own_job
from shmobster.features.drafts.versions import merge, read_versions
from shmobster.redaction.secret_files import kind_of
from shmobster.sandbox.files.paths import parents, within
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.patterns import covers

MAX_FILES = 2000


@dataclass(frozen=True)
class Change(FileChange):
    """A change in a draft, with how the draft's record has its path."""

    recorded: Recorded | None = None


@dataclass
class Rebased:
    """Changes, fitted to the channel's directory."""

    changes: dict[str, Change] = field(default_factory=dict)
    merged: list[str] = field(default_factory=list)  # someone else's edit is kept in each
    conflicts: dict[str, Change | None] = field(default_factory=dict)  # for text: their version, and one with markers


async def draft_changes(site: Site) -> tuple[dict[str, Change], list[str]]:
    """What the draft has changed, and the paths among that which may never leave it."""
    recorded = await record.changed_paths(site)
    if len(recorded) > MAX_FILES:
        tops = ", ".join(list(dict.fromkeys(path.partition("/")[0] for path in recorded))[:10])
        raise ActionError(
            f"the draft changes {len(recorded):,} files, and the limit is {MAX_FILES:,}. They are in {tops}. "
            "Remove generated files, or have git ignore them"
        )
    if not recorded:
        return {}, []
    now = await read_versions(site.workspace, site.with_shared(), recorded)
    contents = await record.recorded_contents(site, (one.blob for one in recorded.values() if one))
    masked = {*await site.workspace.masked(site.in_draft()), *await site.workspace.masked(own_job(site.call, ""))}
    is_excluded, changes, withheld = covers(site.call.policy.exclude), {}, []
    for path, known in recorded.items():
        new = now[path] if path in now and now[path].mode != FOLDER else None
        if as_recorded(site, new) == known:
            continue
        old = Version(known.mode, contents.get(known.blob, b"")) if known else None
        if is_excluded(path) or ".git" in path.casefold().split("/") or path in masked or _is_shared_key(site, path):
            withheld.append(path)
        else:
            changes[path] = Change(old, new, not known or known.blob in contents, known)
    return changes, withheld


async def rebase(call: Call, workspace: Workspace, changes: Mapping[str, Change], hash_name: str) -> Rebased:
    """Fit the changes to the channel's directory, keeping every edit that was made there meanwhile."""
    job, result = own_job(call, ""), Rebased()
    found = await read_versions(workspace, job, changes)
    removed = {path for path, change in changes.items() if not change.new}
    for path, change in changes.items():
        theirs = found.get(path)
        if theirs and theirs.mode == FOLDER and (not change.new or any(one.startswith(f"{path}/") for one in removed)):
            theirs = None  # a folder is no file's version, and one that is emptied makes way
        in_the_way = [one for one in parents(path) if one in found and found[one].mode != FOLDER and one not in removed]
        if theirs == change.new:
            continue
        if in_the_way:
            result.conflicts[path] = None
        elif theirs == change.old if change.old_is_known else _id(theirs, hash_name) == change.recorded:
            result.changes[path] = Change(theirs, change.new)
        elif theirs and theirs.is_text and change.new and change.new.is_text and change.old_is_known:
            both, is_clean = await merge(workspace, job, change.old or Version(theirs.mode), change.new, theirs)
            if not is_clean:
                result.conflicts[path] = Change(theirs, both)
            elif both != theirs:
                result.changes[path] = Change(theirs, both)
                result.merged.append(path)
        else:
            result.conflicts[path] = None
    return result


def _is_shared_key(site: Site, path: str) -> bool:
    """What a command writes to a shared folder is not searched for secret files, so the name decides."""
    return any(within(path, one.path) for one in site.draft.shared) and kind_of(path) is not None


def as_recorded(site: Site, version: Version | None) -> Recorded | None:
    """How the draft's record would have this version."""
    return _id(version, site.draft.hash_name)


def _id(version: Version | None, hash_name: str) -> Recorded | None:
    return Recorded(version.mode, record.blob_id(hash_name, version.content)) if version else None
