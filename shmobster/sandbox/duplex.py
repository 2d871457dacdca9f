"""A two-way stream to a running job."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import anyio

from shmobster.sandbox.job import Job, Result

_EXIT_SECONDS = 2  # for a job to end by itself once its input is closed


class Duplex:
    """A job's standard input and output. What comes out is exact, and so is not yet redacted."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._result: Result | None = None
        self._has_begun, self._has_ended = anyio.Event(), anyio.Event()

    @classmethod
    @asynccontextmanager
    async def around(cls, run: Callable[[Job], Awaitable[Result]], job: Job) -> AsyncIterator["Duplex"]:
        """Start the job with `run`. Afterwards its input is closed, and it is stopped unless it ends by itself."""
        duplex = cls()

        async def run_to_the_end() -> None:
            duplex._result = await run(replace(job, stream=duplex._attach))
            duplex._has_ended.set()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(run_to_the_end)
                await duplex._has_begun.wait()
                yield duplex
                with suppress(OSError):
                    duplex._open_socket.shutdown(socket.SHUT_WR)
                with anyio.move_on_after(_EXIT_SECONDS):
                    await duplex._has_ended.wait()
                tasks.cancel_scope.cancel()
        finally:
            if duplex._socket:
                duplex._socket.close()

    async def send(self, data: bytes) -> None:
        """Write to its input. If it has ended, the data is dropped, and `receive` tells of that."""
        with suppress(ConnectionError):
            await asyncio.get_running_loop().sock_sendall(self._open_socket, data)

    async def receive(self) -> bytes:
        """The next piece of its output, or nothing at the end."""
        with suppress(ConnectionError):
            return await asyncio.get_running_loop().sock_recv(self._open_socket, 1 << 16)
        return b""

    async def result(self) -> Result:
        """Wait until it has ended."""
        await self._has_ended.wait()
        assert self._result
        return self._result

    @property
    def _open_socket(self) -> socket.socket:
        assert self._socket
        return self._socket

    def _attach(self, joined: socket.socket) -> None:
        joined.setblocking(False)
        self._socket = joined
        self._has_begun.set()
