"""Absolute paths as plain strings. Some of this runs before every command, and pathlib is several times slower."""

import contextlib
import os
import pwd
import stat
import time
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

_CLOCK_REALTIME_COARSE = 5


def real(path: str | Path) -> str:
    return os.path.realpath(path)


def within(path: str, folder: str) -> bool:
    """Also if it is the folder itself."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    """Nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def within_any(path: str, folders: Container[str]) -> bool:
    """Costs one look-up for each folder above `path`, however many `folders` there are."""
    return path in folders or any(parent in folders for parent in parents(path))


def outermost(paths: Iterable[str]) -> list[str]:
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(parents(path)))


def repositories_above(path: str, top: str) -> Iterator[str]:
    """Those nested in `top`, nearest first."""
    return (folder for folder in parents(path) if folder.startswith(f"{top}/") and os.path.lexists(f"{folder}/.git"))


def enclosing_repository(directory: str) -> str | None:
    """The top of the repository that a directory is one folder of. An account's dotfiles do not count."""
    if os.path.lexists(f"{directory}/.git"):
        return None
    top = next((folder for folder in parents(directory) if os.path.lexists(f"{folder}/.git")), None)
    return None if top in account_homes() else top


def inode(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def links_in(path: str, hops: int = 40) -> Iterator[str]:
    """The real place of each symbolic link that is followed on the way to `path`."""
    for step in (path, *parents(path)):
        if hops and os.path.islink(step):
            folder, name = os.path.split(step)
            yield os.path.join(real(folder), name)
            yield from links_in(os.path.join(real(folder), os.readlink(step)), hops // 2)


def account_homes() -> list[str]:
    """$HOME, and the account's own home if that differs."""
    homes = [os.path.expanduser("~")]
    with contextlib.suppress(KeyError):  # a container may run under a number that has no account
        homes.append(pwd.getpwuid(os.getuid()).pw_dir)
    return [home for home in dict.fromkeys(map(real, homes)) if home != "/"]


def read_regular(path: str, most: int) -> bytes | None:
    """For a file that a command may have written: a link, a FIFO or a file of over `most` bytes gives None."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        is_that_file = stat.S_ISREG(status.st_mode) and os.readlink(f"/proc/self/fd/{descriptor}") == path
        return os.read(descriptor, status.st_size) if is_that_file and status.st_size <= most else None
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def open_folder(path: str) -> Iterator[str]:
    """A way into exactly this folder, whatever another command does to its path or its mode meanwhile."""
    descriptor = os.open(path, os.O_PATH | os.O_DIRECTORY)
    try:
        handle = f"/proc/self/fd/{descriptor}"
        if os.readlink(handle) != path:
            raise FileNotFoundError(path)
        if not os.access(handle, os.R_OK | os.W_OK | os.X_OK) or os.stat(handle).st_mode & 0o700 != 0o700:
            os.chmod(handle, os.stat(handle).st_mode | 0o700)
        yield handle
    finally:
        os.close(descriptor)


def file_clock() -> int:
    """The time in nanoseconds by the clock that stamps files, which lags the usual one by up to a tick."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
