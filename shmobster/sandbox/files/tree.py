"""Walks a channel's directory, listing again only the folders that have changed."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_SETTLED_NS = 2_000_000_000  # a younger folder could change again with no change in its time stamp


@dataclass(frozen=True)
class Listing:
    folders: tuple[str, ...] = ()  # never links to folders
    matches: tuple[str, ...] = ()  # the entries, of any kind, that were asked for
    readable: bool = True


class Tree:
    def __init__(self, root: str, wanted: Callable[[str], object]) -> None:
        self._root, self._wanted = root, wanted
        self._known: dict[str, tuple[tuple[int, int], Listing]] = {}

    def walk(self, enters: Callable[[str], bool]) -> Iterator[tuple[str, Listing]]:
        known, settled = {}, time.time_ns() - _SETTLED_NS
        pending = [self._root]
        while pending:
            folder = pending.pop()
            try:
                status = os.lstat(folder)
                stamp, remembered = (status.st_ino, status.st_ctime_ns), self._known.get(folder)
                listing = remembered[1] if remembered and remembered[0] == stamp else self._list(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                if folder == self._root:
                    raise
                yield folder, Listing(readable=False)
                continue
            if status.st_ctime_ns < settled:
                known[folder] = stamp, listing
            yield folder, listing
            pending += filter(enters, (f"{folder}/{name}" for name in listing.folders))
        self._known = known

    def _list(self, folder: str) -> Listing:
        with os.scandir(f"{folder}/.") as scan:  # the dot needs the right to enter it, as well as to list it
            entries = list(scan)
        folders = tuple(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
        return Listing(folders, tuple(entry.name for entry in entries if self._wanted(entry.name)))
