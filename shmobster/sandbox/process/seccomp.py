"""The system calls that a command may not make, as a classic BPF program. See seccomp(2)."""

import errno
import platform
import socket
import struct
from dataclasses import dataclass
from functools import cache

_LOAD, _AND, _EQUALS, _AT_LEAST, _HAS_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in struct seccomp_data
_FOURTH_ARGUMENT, _HIGH_HALF = 40, 4
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000
_NEW_USER_NAMESPACE = 0x10000000
_SOCKET_TYPE = 0xF
_PUNCH_HOLE, _MOST_ALLOCATED = 2, 16 << 20
# A filter cannot see the arguments of clone3 or io_uring_setup. Told that these do not exist, programs fall back.
_OPAQUE = (435, 425)


@dataclass(frozen=True)
class _Calls:
    arch: int
    socket: int
    socketpair: int
    clone: int
    unshare: int
    fallocate: int
    keyring: tuple[int, ...]  # the kernel's keyrings belong to the account, in any namespace


MACHINES = {
    "x86_64": _Calls(0xC000003E, 41, 53, 56, 272, 285, (248, 249, 250)),
    "aarch64": _Calls(0xC00000B7, 198, 199, 220, 97, 47, (217, 218, 219)),
}


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _fail(error: int) -> bytes:
    return _step(_RETURN, _FAIL | error)


def _on(call: int, *steps: bytes) -> list[bytes]:
    return [_step(_EQUALS, call, 0, len(steps)), *steps]


def _allow_only(*values: int) -> list[bytes]:
    tests = [_step(_EQUALS, value, len(values) - index) for index, value in enumerate(values)]
    return [*tests, _fail(errno.EACCES), _step(_RETURN, _ALLOW)]


def _little_at_once() -> list[bytes]:
    """One fallocate could take a whole disk before the bot saw it. Told that it is unsupported, programs write."""
    return [
        *(_step(_LOAD, _SECOND_ARGUMENT), _step(_HAS_BIT, _PUNCH_HOLE, 5, 0)),
        *(_step(_LOAD, _FOURTH_ARGUMENT + _HIGH_HALF), _step(_EQUALS, 0, 0, 2)),
        *(_step(_LOAD, _FOURTH_ARGUMENT), _step(_AT_LEAST, _MOST_ALLOCATED + 1, 0, 1)),
        *(_fail(errno.EOPNOTSUPP), _step(_RETURN, _ALLOW)),
    ]


@cache
def syscall_filter(unix_sockets: bool, only_datagrams: bool = False) -> bytes:
    """A read-only mount does not stop a connection to a socket on it, so a read gets no unix sockets.

    On the machine's own network it gets `only_datagrams`, which are enough for DNS.
    """
    calls = MACHINES[platform.machine()]
    steps = [_step(_LOAD, _ARCH), _step(_EQUALS, calls.arch, 1), _fail(errno.ENOSYS)]
    steps += [_step(_LOAD, _NUMBER), _step(_AT_LEAST, _X32_CALLS, 0, 1), _fail(errno.ENOSYS)]
    for call in (*_OPAQUE, *calls.keyring):
        steps += _on(call, _fail(errno.ENOSYS))
    for call in (calls.clone, calls.unshare):
        nested = _step(_HAS_BIT, _NEW_USER_NAMESPACE, 0, 1)
        steps += _on(call, _step(_LOAD, _FIRST_ARGUMENT), nested, _fail(errno.EPERM), _step(_RETURN, _ALLOW))
    steps += _on(calls.fallocate, *_little_at_once())
    families = [socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK, *([socket.AF_UNIX] if unix_sockets else [])]
    by_type = [_step(_LOAD, _SECOND_ARGUMENT), _step(_AND, _SOCKET_TYPE), *_allow_only(socket.SOCK_DGRAM)]
    internet = [step for family in (socket.AF_INET, socket.AF_INET6) for step in _on(family, *by_type)]
    first = internet if only_datagrams else []
    steps += _on(calls.socket, _step(_LOAD, _FIRST_ARGUMENT), *first, *_allow_only(*families))
    if not unix_sockets:  # one of a datagram pair can still send to any path
        connected = _allow_only(socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
        steps += _on(calls.socketpair, _step(_LOAD, _SECOND_ARGUMENT), _step(_AND, _SOCKET_TYPE), *connected)
    return b"".join([*steps, _step(_RETURN, _ALLOW)])
