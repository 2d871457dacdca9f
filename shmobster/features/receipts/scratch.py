"""The verifier's temporary folders. Those that a crash left behind are removed when the next is made."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import anyio

_PREFIX = "shmobster-verify-"


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    await anyio.to_thread.run_sync(_remove_abandoned)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    with _locked(folder):
        try:
            yield folder
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(_remove, folder)


@contextmanager
def _locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned() -> None:
    """A folder is locked before anything is put in it, so one with contents and no lock was left by a crash."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    _remove(folder)


def _remove(folder: Path) -> None:
    subprocess.run(["chmod", "-Rf", "u+rwX", folder], check=False)  # a test may leave a read-only folder
    shutil.rmtree(folder, ignore_errors=True)
