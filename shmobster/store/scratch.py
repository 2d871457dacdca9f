"""Temporary folders that commands write to. Those that a crash left behind are removed at the next start."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Literal, get_args

import anyio

_PREFIX = "shmobster-"
Kind = Literal["preview", "verify", "agent", "mcp"]


@asynccontextmanager
async def scratch_folder(kind: Kind, parent: Path | None = None) -> AsyncIterator[Path]:
    """A new folder that is removed afterwards: in the state's `sandbox`, a channel's state, or the machine's /tmp."""
    await anyio.to_thread.run_sync(_remove_abandoned, parent or Path(tempfile.gettempdir()))
    folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{kind}-", dir=parent))
    with _locked(folder):
        try:
            yield folder
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_remove, folder)


def clear_leftovers(state: Path) -> None:
    """Remove each scratch folder that no running process is using."""
    for parent in (state / "sandbox", *state.glob("channels/*/"), Path(tempfile.gettempdir())):
        _remove_abandoned(parent)


@contextmanager
def _locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned(parent: Path) -> None:
    """A folder is locked before anything is put in it, so one with contents and no lock was left by a crash."""
    for folder in (found for kind in get_args(Kind) for found in parent.glob(f"{_PREFIX}{kind}-*")):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    _remove(folder)


def _remove(folder: Path) -> None:
    subprocess.run(["chmod", "-Rf", "u+rwX", folder], check=False, env={})  # a command may leave a read-only folder
    shutil.rmtree(folder, ignore_errors=True)
