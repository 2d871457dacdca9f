"""Knows a directory's folders, and lists again only those that have changed."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from shmobster.sandbox.files.paths import inode
from shmobster.sandbox.files.watch import Watch

_SETTLED_NS = 2_000_000_000  # a younger folder could change again with no change in its time stamp


@dataclass(frozen=True)
class Listing:
    """What one folder holds."""

    folders: tuple[str, ...] = ()  # never links to folders
    matches: tuple[str, ...] = ()  # the entries, of any kind, that were asked for
    readable: bool = True


@dataclass(frozen=True, slots=True)
class _Known:
    listing: Listing
    stamp: tuple[int, int] | None = None  # the folder's inode and time, once those can be relied on
    is_watched: bool = False


class Tree:
    """Finds the entries whose names are `wanted`, in the folders that it `enters`."""

    def __init__(
        self, root: str, wanted: Callable[[str], object], enters: Callable[[str], bool] = lambda _folder: True
    ) -> None:
        self._root, self._wanted, self._enters = root, wanted, enters
        self._watch, self._walking = Watch(wanted), threading.Lock()
        self._known: dict[str, _Known] = {}
        self._listings: dict[str, Listing] = {}
        self._watched_root: tuple[int, int] | None = None  # its inode, while every folder is watched

    def if_unchanged(self) -> Mapping[str, Listing] | None:
        """The last walk's result, if it is known to hold still. It is quick enough for the event loop."""
        is_current = self._watch.is_quiet() and self._watched_root and self._watched_root == inode(self._root)
        return self._listings if is_current else None

    def walk(self) -> Mapping[str, Listing]:
        """Each folder's listing. It reads the disk, so it belongs in a thread."""
        with self._walking:
            if self.if_unchanged() is None:
                self._update()
            return self._listings

    def _update(self) -> None:
        root = inode(self._root)
        before, self._known, is_same_root, self._watched_root = self._known, {}, root == self._watched_root, None
        changed, doubted = self._watch.take()
        known: dict[str, _Known] = {}
        pending = [(self._root, not is_same_root)]
        while pending:
            folder, in_doubt = pending.pop()
            last, in_doubt = before.get(folder), in_doubt or folder in doubted
            try:
                if not last or in_doubt or folder in changed or not last.is_watched:
                    last = self._look(folder, last)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                if folder == self._root:
                    raise
                last = _Known(Listing(readable=False))
            known[folder] = last
            inner = (f"{folder}/{name}" for name in last.listing.folders)
            pending += ((path, in_doubt) for path in inner if self._enters(path))
        self._watch.keep_only(set(known))
        self._known, self._listings = known, {folder: one.listing for folder, one in known.items()}
        # A folder that cannot be read cannot be watched, but its parent hears of a change to its mode.
        if all(one.is_watched or not one.listing.readable for one in known.values()):
            self._watched_root = root

    def _look(self, folder: str, last: _Known | None) -> _Known:
        is_watched = self._watch.add(folder)  # first, so that no change falls between this and the listing
        status = os.lstat(folder)
        stamp = status.st_ino, status.st_ctime_ns
        listing = last.listing if last and last.stamp == stamp else self._list(folder)
        return _Known(listing, stamp if stamp[1] < time.time_ns() - _SETTLED_NS else None, is_watched)

    def _list(self, folder: str) -> Listing:
        with os.scandir(f"{folder}/.") as scan:  # the dot needs the right to enter it, as well as to list it
            entries = list(scan)
        folders = tuple(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
        return Listing(folders, tuple(entry.name for entry in entries if self._wanted(entry.name)))
