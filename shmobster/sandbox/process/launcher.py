"""Starts processes, off the event loop, from threads that last as long as they may."""

import asyncio
import ctypes
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from subprocess import Popen

_OPEN_FILES = 65_536  # each sandbox and each turn holds several, and the usual limit of 1,024 is too few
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
    """Has threads of its own: bubblewrap dies with the thread that started it, so a shared pool would not do."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(2, "launcher", _protect_devices)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))

    def spawn(self, argv: list[str], streams: tuple[int, int, int], kept: list[int]) -> "asyncio.Future[Popen[bytes]]":
        """Start a child with these descriptors and no others, an empty environment, and a session of its own."""

        def start() -> "Popen[bytes]":
            stdin, stdout, stderr = streams
            return Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=kept, env={}, start_new_session=True)

        return asyncio.wrap_future(self._threads.submit(start))

    def close(self) -> None:
        self._threads.shutdown()
