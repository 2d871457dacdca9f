"""Puts stand-ins over the secret files that a job could see, and takes masks out of what it wrote."""

import contextlib
import fcntl
import os
import re
from collections.abc import AsyncIterator, Iterator
from functools import lru_cache

import anyio.to_thread

from shmobster.redaction.secret_files import Kind, could_be_secret
from shmobster.sandbox.files.paths import file_clock, open_folder, real, within, within_any
from shmobster.sandbox.files.watch import OPENED, Watch
from shmobster.sandbox.git.history import Ask
from shmobster.sandbox.job import EDIT_IN_PROGRESS, HOME, WORKSPACE, Job
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.secrets.copies import remove_masks
from shmobster.sandbox.secrets.files import SecretFiles
from shmobster.sandbox.secrets.masks import Masks

_MOST_FOLDERS = 2048  # directories, homes, drafts and mounts whose secret files are remembered


class Masking:
    """Covers the channel's directory, its `$HOME`, its `mounts` and a thread's attachments."""

    def __init__(self, masks: Masks) -> None:
        self._masks, self._files_in = masks, lru_cache(_MOST_FOLDERS)(SecretFiles)
        self._changes: list[tuple[Plan, list[Plan]]] = []  # each running change, with those that have run beside it

    async def apply(self, plan: Plan, ask: Ask) -> None:
        """Mask the files, unless a person approved the job. Either way, the redactor learns their values."""
        job, layout = plan.job, plan.layout
        searched = {WORKSPACE, HOME, *map(os.path.normpath, job.policy.mounts)}
        searched |= {mount.target for mount in job.mounts if mount.has_peoples_files}
        for bind in (bind for bind in layout.binds if bind.target in searched):
            files = self._files_in(bind.source, job.policy.unmask)
            hidden = _below(bind.source, layout.hidden)
            found = await self._masks.under(files, hidden, ask if bind.target == WORKSPACE else None)
            (plan.masks if job.is_masked else plan.in_plain_sight).extend(found)
            if bind.target == WORKSPACE:
                _remove_unfinished_edits(files, hidden)
        directory = real(job.policy.cwd)
        if job.is_masked and (shared := {str(one.source) for one in job.layers if within(str(one.source), directory)}):
            found = await self._masks.under(self._files_in(directory, job.policy.unmask), layout.hidden, None)
            plan.masks += [one for one in found if within_any(one.path, shared)]
        for one in plan.masks:
            if one.path in layout.replaced:
                layout.replaced[one.path] = self._masks.hide(layout.replaced[one.path])
            else:
                layout.stand_ins[one.path] = one.stand_in

    @contextlib.asynccontextmanager
    async def around(self, plan: Plan, notes: list[str]) -> AsyncIterator[None]:
        """Run a job inside this. Afterwards, masks are taken out of the files that it wrote, with a note."""
        if not plan.job.grant.writable:
            yield
            return
        async with self._exempting(plan), self._mending(plan, notes):
            yield

    @contextlib.asynccontextmanager
    async def _exempting(self, plan: Plan) -> AsyncIterator[None]:
        """A key that a command makes is no secret, unless the command could have fetched it.

        Outside a draft a person could have made it meanwhile, so there it takes a command that names the file.
        """
        job, top, started = plan.job, plan.directory.path, file_clock()
        if job.writes_own_text:
            self._masks.note_own_text(top, job.stdin)
        beside = [other for other, _ in self._changes if other.directory.path == top]
        for other, theirs in self._changes:
            theirs += [plan] if other.directory.path == top else []
        self._changes.append(entry := (plan, beside))
        try:
            yield
        finally:
            self._changes = [other for other in self._changes if other is not entry]
        named = {word for word in re.findall(r"[\w.@+-]+", job.command) if could_be_secret(word)}
        may_have_made = job.workspace_override or (named and not job.background)
        if may_have_made and all(_knows_no_secret(one.job) for one in (plan, *beside)):
            masked, paths = {one.inode for one in plan.masks}, {one.path for one in plan.masks}
            for file in await anyio.to_thread.run_sync(self._files_in(top, job.policy.unmask).find):
                is_new = file.status.st_ctime_ns > started and (file.status.st_dev, file.status.st_ino) not in masked
                is_named_key = file.kind in (Kind.KEY, Kind.WHOLE) and os.path.basename(file.path) in named
                if is_new and file.content and file.path not in paths and (job.workspace_override or is_named_key):
                    self._masks.exempt(top, file.content)

    @contextlib.asynccontextmanager
    async def _mending(self, plan: Plan, notes: list[str]) -> AsyncIterator[None]:
        stand_ins = {os.path.basename(one.stand_in) for one in plan.masks}
        if not stand_ins or plan.job.own_script:
            yield
            return
        opened, started = Watch(stand_ins.__contains__, OPENED), file_clock()
        is_watched = await anyio.to_thread.run_sync(opened.add, os.path.dirname(plan.masks[0].stand_in))
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):  # most commands open no secret file, and are spared the search
                if not is_watched or any(await anyio.to_thread.run_sync(opened.take)):
                    notes += await self._mend(plan, started)

    async def _mend(self, plan: Plan, since_ns: int) -> list[str]:
        job, top = plan.job, plan.directory.path
        home = next((bind.source for bind in plan.layout.binds if bind.target == HOME and not bind.changes), None)
        roots = {top: ""} | ({home: "~/"} if home else {})
        trees = {root: self._files_in(root, job.policy.unmask) for root in roots}

        def search() -> Iterator[str]:
            for root, files in trees.items():
                hidden = _below(root, plan.layout.hidden)
                folders = (folder for folder in files.folders() if not within_any(folder, hidden))
                for path in remove_masks(folders, since_ns, self._masks.mask, plan.masks):
                    yield roots[root] + os.path.relpath(path, root)

        if not (paths := await anyio.to_thread.run_sync(lambda: list(search()))):
            return []
        names = ", ".join(paths[:10])
        return [
            f"Secret files are masked for a command with no card, and a mask is no value to keep. So whole copies were "
            f"removed, and masks in other files emptied: {names}. To copy a secret, have the command approved."
        ]


def _knows_no_secret(job: Job) -> bool:
    return job.is_masked and not (job.own_script or job.grant.network)


def _below(folder: str, paths: set[str]) -> set[str]:
    """A folder can be shown although one above it is hidden, as a channel's `$HOME` is."""
    return {path for path in paths if path.startswith(f"{folder}/")}


def _remove_unfinished_edits(files: SecretFiles, hidden: set[str]) -> None:
    """An edit locks its folder while it writes, so a temporary file in an unlocked folder is a killed edit's."""
    for folder in (os.path.dirname(path) for path in files.unfinished_edits if not within_any(path, hidden)):
        with contextlib.suppress(OSError), open_folder(folder) as handle:
            lock = os.open(handle, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(EDIT_IN_PROGRESS, dir_fd=lock)
            finally:
                os.close(lock)
