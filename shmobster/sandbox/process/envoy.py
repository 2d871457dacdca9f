"""Opens things inside a running sandbox's namespaces, which the bot itself cannot join."""

import atexit
import errno
import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, Popen

import anyio

from shmobster.sandbox.job import python_env

_PROGRAM = str(Path(__file__).with_name("envoy_program.py"))
_LONGEST_WAIT = 30  # seconds


class _Forker:
    """The process that forks the envoys. It starts when the first is needed, and again if it has died."""

    def __init__(self) -> None:
        self._started: tuple[Popen[bytes], socket.socket] | None = None
        atexit.register(self._end)

    def line_to(self, init: int) -> socket.socket:
        """A socket to a new envoy in this sandbox. Raises OSError."""
        if not self._started or self._started[0].poll() is not None:
            self._end()
            self._started = self._start()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            socket.send_fds(self._started[1], [b"%d" % init], [theirs.fileno()])
        return ours

    def _start(self) -> "tuple[Popen[bytes], socket.socket]":
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            program, silent = [sys.executable, "-I", "-S", _PROGRAM], DEVNULL
            # In a session of its own, since Ctrl-C is for the bot, which then finishes its commands.
            process = Popen(
                program, stdin=theirs.fileno(), stdout=silent, stderr=silent, env=python_env(), start_new_session=True
            )
        return process, ours

    def _end(self) -> None:
        if self._started:
            (process, control), self._started = self._started, None
            control.close()
            process.wait()


_forker = _Forker()


class Envoy:
    """Its process starts at the first request. Each request fails with OSError once the sandbox has ended."""

    def __init__(self, init: int) -> None:
        self._init = init
        self._line: socket.socket | None = None
        self._is_closed = False
        self._one_at_a_time = anyio.Lock(fast_acquire=True)

    async def tcp_socket(self, family: socket.AddressFamily) -> socket.socket:
        """A new socket on the sandbox's network."""
        return as_socket(await self._open(f"tcp {family.value}"))

    async def shared_table(self, name: str) -> int:
        """A descriptor of the sandbox's own /proc/sysvipc/NAME."""
        return await self._open(f"table {name}")

    async def ask(self, requests: Sequence[str]) -> list[int | OSError | None]:
        """For each request that the program knows: a descriptor, the reason for a failure, or None if it opens none."""
        async with self._one_at_a_time:
            if self._is_closed:
                raise ProcessLookupError("the sandbox has ended")
            line = self._line = self._line or _forker.line_to(self._init)
            line.send("\n".join(requests).encode())
            with anyio.move_on_after(_LONGEST_WAIT, shield=True):  # or the next request would get this one's answer
                return [await _answer(line) for _ in requests]
            self._is_closed = True
            raise TimeoutError(errno.ETIMEDOUT, "its helper process does not answer")

    async def aclose(self) -> None:
        """End the process."""
        with anyio.CancelScope(shield=True):
            async with self._one_at_a_time:
                self._is_closed = True
                if self._line:
                    self._line.close()

    async def _open(self, request: str) -> int:
        (opened,) = await self.ask([request])
        if not isinstance(opened, int):
            raise OSError(f"it cannot be opened in the sandbox: {opened}")
        return opened


def as_socket(descriptor: int) -> socket.socket:
    """A socket that an envoy opened, for use on the event loop."""
    opened = socket.socket(fileno=descriptor)
    opened.setblocking(False)
    return opened


async def _answer(line: socket.socket) -> int | OSError | None:
    await anyio.wait_readable(line)
    words, descriptors, _, _ = socket.recv_fds(line, 200, 1)
    if words != b"+":
        return OSError(words.decode(errors="replace") or "its process has ended")
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return descriptors[0] if descriptors else None
