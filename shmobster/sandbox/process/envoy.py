"""Opens things inside a running sandbox's namespaces, which the bot itself cannot join."""

import os
import socket
import sys
from pathlib import Path
from subprocess import DEVNULL

import anyio
from anyio.abc import Process

from shmobster.sandbox.job import python_env

_PROGRAM = str(Path(__file__).with_name("envoy_program.py"))


class Envoy:
    """Its process starts at the first request. Each request raises OSError once the sandbox has ended."""

    def __init__(self, init: int) -> None:
        self._init = init
        self._started: tuple[Process, socket.socket] | None = None
        self._is_closed = False
        self._one_at_a_time = anyio.Lock(fast_acquire=True)

    async def tcp_socket(self, family: socket.AddressFamily) -> socket.socket:
        """A new socket on the sandbox's network."""
        opened = socket.socket(fileno=await self._ask(str(family.value)))
        opened.setblocking(False)
        return opened

    async def shared_table(self, name: str) -> int:
        """A descriptor of the sandbox's own /proc/sysvipc/NAME."""
        return await self._ask(name)

    async def aclose(self) -> None:
        """End the process."""
        with anyio.CancelScope(shield=True):
            async with self._one_at_a_time:
                self._is_closed = True
                if self._started:
                    (process, line), self._started = self._started, None
                    line.close()
                    await process.aclose()

    async def _ask(self, wanted: str) -> int:
        async with self._one_at_a_time:
            if self._is_closed:
                raise ProcessLookupError("the sandbox has ended")
            with anyio.CancelScope(shield=True):  # or the next request would get this one's answer
                _, line = self._started = self._started or await self._start()
                line.send(wanted.encode())
                await anyio.wait_readable(line)
                descriptors = socket.recv_fds(line, 16, 1)[1]
        if not descriptors:
            raise OSError("it cannot be opened in the sandbox")
        os.set_inheritable(descriptors[0], False)
        return descriptors[0]

    async def _start(self) -> tuple[Process, socket.socket]:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            program = [sys.executable, "-I", "-S", _PROGRAM, str(self._init)]
            process = await anyio.open_process(
                program, stdin=theirs.fileno(), stdout=DEVNULL, stderr=DEVNULL, env=python_env()
            )
        return process, ours
