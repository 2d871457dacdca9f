"""Which thread has a draft, and how a job is run in one. The drafts feature makes them.

A draft's folder holds:

    work/  home/  tmp/   what its commands see as /workspace, $HOME and /tmp
    changes/             what they wrote to each shared folder
    borrowed/            the git objects that it started with, read-only to them
    record/              the bot's own record of the files as they were, which they never see
"""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.core.options import Option
from shmobster.sandbox.job import HOME, WORKSPACE, Job, Layer, Mount
from shmobster.settings.home import Home
from shmobster.store.codec import dump, load
from shmobster.store.database import Store

BORROWED = "/run/draft/borrowed"
LIVE = "/run/draft/live"  # the channel's own objects, where they could not be linked into `borrowed`
OBJECT_FOLDERS = ("objects", "lfs/objects")
ALLOW_IN_DRAFT = Option(
    "for draft", "also lets all later changes run in this thread's draft, with no credentials", "Allow in draft"
)


@dataclass(frozen=True)
class Shared:
    """A large folder or file that a draft sees without having copied it."""

    path: str  # from the top of /workspace, or "~" for $HOME
    setup: str = ""  # the key of the result of `setup` that holds it. With none, the channel's directory does
    is_folder: bool = True

    @property
    def target(self) -> str:
        """Where commands see it."""
        return HOME if self.path == "~" else f"{WORKSPACE}/{self.path}"

    def source(self, call: Call, home: Home) -> Path:
        """Where it is on this machine."""
        if not self.setup:
            return call.policy.cwd.resolve() / self.path
        result = home.channel_state(call.place.channel) / "setups" / self.setup
        return result.resolve() / ("home" if self.path == "~" else f"work/{self.path}")

    def changes(self, folder: Path) -> Path:
        """The folder under `folder` that takes the writes to it."""
        return folder / "changes" / hashlib.sha256(os.fsencode(self.path)).hexdigest()[:16]


@dataclass(frozen=True)
class Draft:
    """One thread's private copy of its channel's directory."""

    id: str
    place: Place
    used_at: float
    branch: str = ""  # the one that `start_branch` last put it on
    base: str = ""  # the branch that this one started from
    allowed: bool = False  # an approver chose Allow in draft
    shared: tuple[Shared, ...] = ()
    borrows_live: bool = False  # it reads the channel's own git objects
    hash_name: str = "sha1"  # by which its repository names objects
    warned_at: float = 0  # when its thread was told that it would be removed


class Drafts:
    """The stored drafts."""

    def __init__(self, store: Store, home: Home, door: str) -> None:
        self.home, self._store, self._door = home, store, door

    def of(self, call: Call) -> Draft | None:
        """The draft of the call's thread, if it has one."""
        found = self._where("channel = ? AND thread = ?", call.place.channel, call.place.thread)
        return found[0] if found and call.config.confined and self.folder(found[0]).is_dir() else None

    def in_channel(self, channel: str) -> list[Draft]:
        """A channel's drafts."""
        return self._where("channel = ?", channel)

    def of_this_door(self) -> list[Draft]:
        """The drafts whose threads this process can post to."""
        return self._where("door = ?", self._door)

    def is_allowed(self, call: Call) -> bool | None:
        """Whether an approver let the thread's draft run. None if it has no draft."""
        draft = self.of(call)
        return draft.allowed if draft else None

    def options(self, call: Call) -> tuple[Option, ...]:
        """What the card of a change offers, if the change is in a draft that may not run yet."""
        return (ALLOW_IN_DRAFT,) if call.policy.mode == "gated" and self.is_allowed(call) is False else ()

    def take_options(self, call: Call) -> None:
        """Let the thread's draft run, if that was chosen."""
        if ALLOW_IN_DRAFT.phrase in call.chosen and (draft := self.of(call)):
            self.save(replace(draft, allowed=True))

    def folder(self, draft: Draft) -> Path:
        """Where a draft is on this machine."""
        return self.home.channel_state(draft.place.channel) / "drafts" / draft.id

    def inside(self, job: Job, draft: Draft, call: Call) -> Job:
        """The same job, run in the draft."""
        folder = self.folder(draft)
        layers = [
            Layer(one.source(call, self.home), one.target, one.changes(folder) if one.is_folder else None)
            for one in draft.shared
            if one.path == "~" or _is_in_place(folder.resolve() / "work" / one.path)
        ]
        job = self.with_objects(job, draft, call)
        job = replace(job, workspace_override=folder / "work", own_folders=folder, fresh_home=True)
        return replace(job, layers=(*job.layers, *layers))

    def for_objects(self, call: Call) -> Job:
        """A read for taking commits from the thread's repository, which is its draft's if it has one.

        A draft's job also sees the channel's own objects, under LIVE.
        """
        job, draft = Job("", call.config, call.policy, fresh_home=True), self.of(call)
        if not draft:
            return job
        return replace(self.inside(job, replace(draft, shared=(), borrows_live=True), call), own_folders=None)

    def with_objects(self, job: Job, draft: Draft, call: Call) -> Job:
        """The same job, with the git objects that the draft's repository borrows, and no other layer."""
        git = call.policy.cwd.resolve() / ".git"
        live = [Layer(git / name, f"{LIVE}/{name}") for name in OBJECT_FOLDERS if draft.borrows_live]
        others = (mount for mount in job.mounts if mount.target != BORROWED)
        return replace(job, mounts=(*others, Mount(self.folder(draft) / "borrowed", BORROWED)), layers=tuple(live))

    def save(self, draft: Draft) -> None:
        """Make this the thread's draft."""
        with self._store.transaction(durable=True):
            sql = "INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?)"
            self._store.write(sql, draft.place.channel, draft.place.thread, self._door, dump(draft))

    def forget(self, draft: Draft) -> None:
        """Its thread works in the channel's directory again. The folder is the caller's to remove."""
        with self._store.transaction(durable=True):
            sql = "DELETE FROM drafts WHERE channel = ? AND thread = ?"
            self._store.write(sql, draft.place.channel, draft.place.thread)

    def unlisted_folders(self) -> list[Path]:
        """The folders, in every channel, of drafts that the store does not know."""
        listed = set(map(self.folder, self._where("1")))
        return sorted(set(self.home.state.glob("channels/*/drafts/*")) - listed)

    def _where(self, condition: str, *values: object) -> list[Draft]:
        rows = self._store.query(f"SELECT draft FROM drafts WHERE {condition}", *values)
        return [load(Draft, json.loads(row["draft"])) for row in rows]


def _is_in_place(path: Path) -> bool:
    """False once a command has moved a folder above it, or put a link there."""
    return os.path.realpath(path) == str(path) and path.exists()
