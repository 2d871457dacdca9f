"""Deletes the installed packages that no server needs.

A running server holds a file lock on its package, since it may be another door's or another process's.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shmobster.errors import ActionError
from shmobster.features.mcp.packages import FOLDER, package_of
from shmobster.sandbox.job import Job
from shmobster.settings.config import Config
from shmobster.settings.live import LiveSettings
from shmobster.store.scratch import scratch_folder


@contextmanager
def keeping_package(job: Job | None) -> Iterator[None]:
    """Keep the package that a server's job mounts, if any, from being deleted."""
    if job and (mount := next((one for one in job.mounts if one.target == FOLDER), None)):
        with _locked(mount.source.parent, fcntl.LOCK_SH):  # the server cannot see this folder, so it cannot lock it
            yield
    else:
        yield


async def prune_packages(settings: LiveSettings) -> None:
    """Delete each channel's packages that no configured server names and no running one has mounted."""
    for folder in list(settings.home.state.glob("channels/*/mcp/*")):
        if folder.name not in _digests(settings.config):
            # It is moved first: a half-deleted folder would pass for an installed package.
            async with scratch_folder("mcp", folder.parent.parent) as scratch:
                with suppress(OSError), _locked(folder, fcntl.LOCK_EX):
                    folder.rename(scratch / folder.name)


def _digests(config: Config) -> Iterator[str]:
    for server in config.mcp_servers.values():
        with suppress(ActionError):  # nothing is installed for such a command
            if server.command and (package := package_of(server.command_line)):
                yield package.digest


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
