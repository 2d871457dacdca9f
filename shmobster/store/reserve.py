"""A file that holds some of the disk back for the store. Deleting it leaves room to record a clean-up."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE = 16 << 20  # bytes


def tend_reserve(state: Path) -> None:
    """Give the reserve up if the disk is all but full, and make it again once there is ample room."""
    path = state / "reserve"
    with suppress(OSError):
        free = shutil.disk_usage(state).free
        if free < RESERVE // 4:
            path.unlink(missing_ok=True)
        elif free > 4 * RESERVE and not path.exists():
            with path.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, RESERVE)
