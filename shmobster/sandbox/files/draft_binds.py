"""What a job in a draft sees besides the draft's files: its $HOME, its /tmp, and the folders that it shares."""

import contextlib
import os
import shutil
from collections.abc import Iterator

from shmobster.errors import SandboxError
from shmobster.sandbox.files.layout import Bind, Layout
from shmobster.sandbox.files.overlays import Overlay, work_folder
from shmobster.sandbox.files.paths import parents, real
from shmobster.sandbox.job import HOME, Job


def draft_binds(job: Job) -> list[Bind]:
    """The binds of the job's layers and of its own folders."""
    writable = job.grant.writable
    binds = {}
    if job.own_folders:
        folder = real(job.own_folders)
        binds["/tmp"] = Bind(f"{folder}/tmp", "/tmp", writable=True, trusted=True)
        binds[HOME] = Bind(f"{folder}/home", HOME, writable, trusted=True)
    for layer in job.layers:
        changes = real(layer.changes) if layer.changes else ""
        source = os.path.normpath(layer.source)
        if real(source) == source and os.path.exists(source):  # a link would lead out of the channel's directory
            binds[layer.target] = Bind(source, layer.target, writable and bool(changes), layer.target == HOME, changes)
    if job.own_folders and job.distrusts_files:
        del binds[HOME]
    return list(binds.values())


def refuse_linked_mount_points(layout: Layout) -> None:
    """Bubblewrap makes a missing mount point, and would follow a link that a command left on the way to it."""
    by_target = {bind.target: bind for bind in layout.binds}
    for bind in layout.binds:
        if outer := next((by_target[folder] for folder in parents(bind.target) if folder in by_target), None):
            place = (outer.changes or outer.source) + bind.target.removeprefix(outer.target)
            if real(place) != place and (outer.target in ("/tmp", HOME) or bind.changes):
                raise SandboxError(f"{bind.target} leads through a symbolic link. `discard` drops this draft.")


@contextlib.contextmanager
def lasting_overlays(layout: Layout) -> Iterator[None]:
    """Send the writes to each layer to its folder of changes, for as long as the job runs."""
    overlays = {
        bind: Overlay((bind.source,), bind.changes, work_folder(bind.changes))
        for bind in layout.binds
        if bind.changes and bind.writable
    }
    layout.overlays |= overlays
    try:
        for overlay in overlays.values():
            os.mkdir(overlay.work)
        yield
    finally:
        for overlay in overlays.values():
            with contextlib.suppress(OSError):
                os.chmod(f"{overlay.work}/work", 0o700)
            shutil.rmtree(overlay.work, ignore_errors=True)
