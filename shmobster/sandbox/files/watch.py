"""Hears from the kernel which folders have changed, so that nothing need walk a tree to find out. See inotify(7).

The kernel queues an event before the change returns, so once the queue is read nothing has been missed.
"""

import contextlib
import ctypes
import os
import select
import struct
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from weakref import WeakSet

_ATTRIBUTES, _MOVED, _CREATED, _DELETED = 0x4, 0xC0, 0x100, 0x200
OPENED = 0x20
_OVERFLOW, _REMOVED, _IS_FOLDER = 0x4000, 0x8000, 0x40000000
_ONLY_A_FOLDER, _NO_LINK, _AS_WELL = 0x1000000, 0x2000000, 0x20000000
_CHANGES = _ATTRIBUTES | _MOVED | _CREATED | _DELETED
_HEADER = struct.Struct("iIII")
# NFS, SMB, CIFS, SMB2, FUSE, 9P, Ceph and Lustre, where another machine's changes raise no event.
_SHARED_FILE_SYSTEMS = {0x6969, 0x517B, 0xFF534D42, 0xFE534D42, 0x65735546, 0x01021997, 0x00C36400, 0x0BD00BD0}


class Watch:
    """The folders that one tree has asked about, and which of them have changed."""

    def __init__(self, wanted: Callable[[str], object], events: int = _CHANGES) -> None:
        self._wanted, self._events, self._kernel = wanted, events, _kernel()
        self._numbers: dict[str, int] = {}
        self._folders: dict[int, str] = {}
        self._changed: set[str] = set()
        self._doubted: set[str] = set()

    def add(self, folder: str) -> bool:
        """Start watching a folder. False if it cannot be, as when the account has no watches left."""
        with self._kernel.lock:
            number = self._kernel.add(folder, self, self._events)
            if self._numbers.get(folder) != number:
                self._drop(folder)
            if number < 0:
                return False
            self._numbers[folder], self._folders[number] = number, folder
        return True

    def keep_only(self, folders: set[str]) -> None:
        """Stop watching all other folders."""
        with self._kernel.lock:
            for folder in self._numbers.keys() - folders:
                self._drop(folder)

    def is_quiet(self) -> bool:
        """True if nothing has changed since `take`. It never waits, and says False when in doubt."""
        if not self._kernel.lock.acquire(blocking=False):
            return False
        try:
            return self._kernel.read(most_reads=1) and not (self._changed or self._doubted)
        finally:
            self._kernel.lock.release()

    def take(self) -> tuple[set[str], set[str]]:
        """The folders whose entries have changed, and those under which anything may have."""
        with self._kernel.lock:
            if not self._kernel.read(most_reads=1000):
                self.doubt_everything()
            taken = self._changed, self._doubted
            self._changed, self._doubted = set(), set()
        return taken

    def hear(self, number: int, event: int, name: str) -> None:
        """Note one of the kernel's events."""
        if (folder := self._folders.get(number)) is None or not event & (self._events | _REMOVED):
            return
        if not name:
            self._doubted.add(folder)
        elif event & _IS_FOLDER:
            self._changed.add(folder)
            self._doubted.add(f"{folder}/{name}")
        elif not event & _ATTRIBUTES and self._wanted(name):
            self._changed.add(folder)

    def doubt_everything(self) -> None:
        """Note that events were lost."""
        self._doubted.update(self._numbers)

    def _drop(self, folder: str) -> None:
        number = self._numbers.pop(folder, None)
        if number is not None and self._folders.get(number) == folder:  # or it has moved, and is watched there
            del self._folders[number]
            self._kernel.remove(number, self)


class _Kernel:
    """The one queue of this process, since an account may have only 128."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._libc = ctypes.CDLL(None)
        self._descriptor: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._listeners: dict[int, WeakSet[Watch]] = {}
        self._is_local: dict[int, bool] = {}
        self._most = 4096
        with contextlib.suppress(OSError):  # the other half is for commands, such as a development server
            self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 2

    def add(self, folder: str, watch: Watch, events: int) -> int:
        path = os.fsencode(folder)
        if (device := os.lstat(path).st_dev) not in self._is_local:
            status = (ctypes.c_ulong * 16)()  # struct statfs, which begins with the type
            self._libc.statfs(path, status)
            self._is_local[device] = status[0] & 0xFFFFFFFF not in _SHARED_FILE_SYSTEMS
        if not self._is_local[device] or len(self._listeners) >= self._most:
            return -1
        number: int = self._libc.inotify_add_watch(
            self._descriptor, path, events | _ONLY_A_FOLDER | _NO_LINK | _AS_WELL
        )
        if number >= 0:
            self._listeners.setdefault(number, WeakSet()).add(watch)
        return number

    def remove(self, number: int, watch: Watch) -> None:
        if (listeners := self._listeners.get(number)) is not None:
            listeners.discard(watch)
            if not listeners:
                del self._listeners[number]
                self._libc.inotify_rm_watch(self._descriptor, number)

    def read(self, most_reads: int) -> bool:
        """Hand out the queued events. False if some are left."""
        if self._descriptor < 0:
            return True
        with contextlib.suppress(BlockingIOError):
            for _ in range(most_reads):
                self._hand_out(os.read(self._descriptor, 1 << 13))
            queue = select.poll()
            queue.register(self._descriptor, select.POLLIN)
            return not queue.poll(0)
        return True

    def _hand_out(self, events: bytes) -> None:
        at = 0
        while at < len(events):
            number, event, _, length = _HEADER.unpack_from(events, at)
            at += _HEADER.size + length
            if event & _OVERFLOW:
                for watch in {watch for listeners in self._listeners.values() for watch in listeners}:
                    watch.doubt_everything()
            name = os.fsdecode(events[at - length : at].rstrip(b"\0"))
            for watch in self._listeners.get(number, ()):
                watch.hear(number, event, name)
            if event & _REMOVED:
                self._listeners.pop(number, None)


@cache
def _kernel() -> _Kernel:
    return _Kernel()
