"""Starts processes, from a thread that lasts as long as they may."""

import contextlib
import ctypes
import os
import resource
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

_OPEN_FILES = 8192  # each sandbox holds several, and the usual limit of 1,024 is too few for them all
_NEW_MOUNT_NAMESPACE = 0x20000
_READ_ONLY, _NO_SETUID, _REMOUNT, _BIND, _RECURSIVE, _FOLLOWER = 1, 2, 32, 1 << 12, 1 << 14, 1 << 19


def _protect_devices() -> None:
    """Root owns /dev/null, and needs no capability to chmod it. So this thread's children get a read-only /dev."""
    libc = ctypes.CDLL(None)
    if os.geteuid() or libc.unshare(_NEW_MOUNT_NAMESPACE):
        return
    if libc.mount(None, b"/", None, ctypes.c_ulong(_RECURSIVE | _FOLLOWER), None) == 0:
        libc.mount(None, b"/dev", None, ctypes.c_ulong(_REMOUNT | _BIND | _READ_ONLY | _NO_SETUID), None)


class Launcher:
    """bubblewrap dies with the thread that started it, so a pool's passing worker would not do."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "launcher", _protect_devices)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
        self._inherited = list(_inheritable())

    def spawn(self, argv: Sequence[str], descriptors: Sequence[int]) -> int:
        """The child gets `descriptors` as 0, 1, 2 and so on, an empty environment, and a session of its own."""
        return self._thread.submit(_spawn, argv, descriptors, self._inherited).result()

    def close(self) -> None:
        self._thread.shutdown()


def _inheritable() -> Iterator[int]:
    """What the bot's own parent left open. All that Python opens is closed on exec anyway."""
    for number in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if os.get_inheritable(number):
                yield number


def _spawn(argv: Sequence[str], descriptors: Sequence[int], inherited: Sequence[int]) -> int:
    # By way of unused numbers, so that none is overwritten before it is copied.
    taken = {*descriptors, *range(len(descriptors))}
    unused = [number for number in range(3 * len(descriptors)) if number not in taken][: len(descriptors)]
    actions: list[tuple[int, ...]] = [(os.POSIX_SPAWN_DUP2, *pair) for pair in zip(descriptors, unused, strict=True)]
    actions += [(os.POSIX_SPAWN_DUP2, number, target) for target, number in enumerate(unused)]
    actions += [(os.POSIX_SPAWN_CLOSE, number) for number in {*unused, *inherited} if number >= len(descriptors)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT)
    return os.posix_spawn(argv[0], list(argv), {}, file_actions=actions, setsid=True, setsigdef=ignored_by_python)
