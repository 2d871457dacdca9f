"""Removes and measures the bot's own folders, in which commands may have left anything."""

import os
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


async def megabytes(folder: Path, *, without: str) -> int:
    """The disk space that a folder takes, without what matches a pattern."""
    measured = await anyio.run_process(
        ["du", "-smc", f"--exclude={without}", str(folder)], check=False, env=_ENVIRONMENT
    )
    return int(measured.stdout.splitlines()[-1].split()[0])
