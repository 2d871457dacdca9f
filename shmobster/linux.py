"""System calls that some builds of Python leave out, such as conda's, because they were made on an older Linux."""

import ctypes
import fcntl
import os

_libc = ctypes.CDLL(None, use_errno=True)
_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS, _SEAL_SHRINK, _SEAL_GROW, _SEAL_WRITE = 1033, 2, 4, 8
_PIDFD_OPEN = 434  # on every architecture that bubblewrap runs on


def memory_file(name: str) -> int:
    """The descriptor of a new file that lives in memory and has no path."""
    return _descriptor(_libc.memfd_create(name.encode(), _CLOSE_ON_EXEC | _ALLOW_SEALING))


def forbid_writes(descriptor: int) -> None:
    """Fix a memory file's content for good."""
    fcntl.fcntl(descriptor, _ADD_SEALS, _SEAL_SHRINK | _SEAL_GROW | _SEAL_WRITE)


def process_descriptor(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return _descriptor(_libc.syscall(_PIDFD_OPEN, pid, 0))


def _descriptor(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result
