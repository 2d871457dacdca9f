"""Removes and measures the bot's own folders, in which commands may have left anything."""

import os
from collections.abc import Sequence
from pathlib import Path

import anyio

# Given outright: a start that inherits the environment fails if another thread sets a variable at that moment.
_ENVIRONMENT = {"PATH": os.defpath}


async def remove_folder(folder: Path) -> None:
    """Remove a folder whole, also if the caller is cancelled."""
    with anyio.CancelScope(shield=True):
        # Only folders are opened up: a file may be a hard link to one of the channel's git objects.
        closed = ["find", str(folder), "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
        if (await anyio.run_process(["rm", "-rf", folder], check=False, env=_ENVIRONMENT)).returncode:
            await anyio.run_process(closed, check=False, env=_ENVIRONMENT)
            await anyio.run_process(["rm", "-rf", folder], check=False, env=_ENVIRONMENT)


async def megabytes(folders: Sequence[Path], *, without: str) -> dict[str, int]:
    """The disk space that each folder takes, by its name, without what matches a pattern."""
    if not folders:
        return {}
    command = ["du", "-sm0", f"--exclude={without}", *map(str, folders)]
    printed = os.fsdecode((await anyio.run_process(command, check=False, env=_ENVIRONMENT)).stdout)
    rows = (row.split("\t", 1) for row in printed.split("\0")[:-1])
    return {Path(path).name: int(size) for size, path in rows}
