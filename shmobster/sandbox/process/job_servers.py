"""Lets a thread's commands reach the servers that its background jobs run.

Each sandbox keeps its own network, so no command gains a job's hosts. A port on which a job listens is opened on the
command's loopback too, and the bot carries the bytes.
"""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread

from shmobster.sandbox.job import Job
from shmobster.sandbox.process.envoy import Envoy
from shmobster.sandbox.process.usage import family, open_files

_POLL_SECONDS = 0.1
_MOST_PORTS, _MOST_CONNECTIONS = 32, 128
_LISTENING = b"0A"
_LOOPBACKS = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class _Server:
    """One background job, as other commands see it."""

    def __init__(self, init: int) -> None:
        self.init, self.envoy = init, Envoy(init)
        self._is_own: dict[bytes, bool] = {}  # by the inode of each listener

    def ports(self) -> dict[int, socket.AddressFamily]:
        """Where the job's own processes listen. The bot's listeners there, which lead out, are not among them."""
        listeners = {}
        for kind, table in ((socket.AF_INET6, "tcp6"), (socket.AF_INET, "tcp")):
            with contextlib.suppress(OSError):
                for row in map(bytes.split, Path(f"/proc/{self.init}/net/{table}").read_bytes().splitlines()):
                    if row[3] == _LISTENING:
                        listeners[row[9]] = int(row[1][-4:], 16), kind
        is_own = self._is_own
        if not listeners.keys() <= is_own.keys():
            held = {target for _, target in open_files(family(self.init))}
            is_own = self._is_own = {inode: f"socket:[{inode.decode()}]" in held for inode in listeners}
        others = {port for inode, (port, _) in listeners.items() if not is_own[inode]}
        return {port: kind for port, kind in listeners.values() if port not in others}


class _Client:
    """One command, with a listener for each port of its thread's jobs."""

    def __init__(self, init: int, servers: list[_Server]) -> None:
        self._init, self._servers, self._envoy = init, servers, Envoy(init)
        self._routes: dict[int, tuple[_Server, socket.AddressFamily]] = {}
        self._listeners: dict[int, list[asyncio.Server]] = {}
        self._connections: set[asyncio.Task[None]] = set()

    async def follow(self) -> None:
        while True:
            await anyio.sleep(_POLL_SECONDS)
            await self.update()

    async def update(self) -> None:
        routes: dict[int, tuple[_Server, socket.AddressFamily]] = {}
        for server in [server for server in self._servers if server.init != self._init]:
            routes |= {port: (server, kind) for port, kind in (await anyio.to_thread.run_sync(server.ports)).items()}
        self._routes = dict(sorted(routes.items())[:_MOST_PORTS])
        for port in self._listeners.keys() - self._routes.keys():
            for listener in self._listeners.pop(port):
                listener.close()
        for port in self._routes.keys() - self._listeners.keys():
            self._listeners[port] = []
            # A port that is taken stays the command's own, or the one of a host in its policy.
            with contextlib.suppress(OSError):
                for kind, address in _LOOPBACKS.items():
                    self._listeners[port].append(await self._listen(kind, address, port))

    async def aclose(self) -> None:
        for listener in (listener for listeners in self._listeners.values() for listener in listeners):
            listener.close()
        for connection in self._connections:
            connection.cancel()
        await self._envoy.aclose()

    async def _listen(self, kind: socket.AddressFamily, address: str, port: int) -> asyncio.Server:
        with contextlib.ExitStack() as unless_listening:
            listener = unless_listening.enter_context(await self._envoy.tcp_socket(kind))
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((address, port))
            server = await asyncio.start_server(lambda *streams: self._accept(port, *streams), sock=listener)
            unless_listening.pop_all()
        return server

    def _accept(self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if port not in self._routes or len(self._connections) >= _MOST_CONNECTIONS:
            writer.close()
            return
        task = asyncio.create_task(_carry((reader, writer), *self._routes[port], port))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())


async def _carry(client: Streams, server: _Server, kind: socket.AddressFamily, port: int) -> None:
    # Shielded, since the envoy is shared with other commands.
    with contextlib.suppress(OSError), await asyncio.shield(server.envoy.tcp_socket(kind)) as inside:
        await asyncio.get_running_loop().sock_connect(inside, (_LOOPBACKS[kind], port))
        await splice(client, await asyncio.open_connection(sock=inside.dup()))


class JobServers:
    """Knows each thread's background jobs."""

    def __init__(self) -> None:
        self._threads: dict[tuple[str, str], list[_Server]] = {}

    @contextlib.asynccontextmanager
    async def joined(self, job: Job, init: int) -> AsyncIterator[None]:
        """While a command runs: it reaches the thread's jobs, and is reached if it is one."""
        key = job.policy.id, job.thread
        # A command with credentials that nobody approved talks to no code that the thread wrote.
        if not job.thread or job.grant.isolated or job.grant.host_view or not (job.background or key in self._threads):
            yield
            return
        async with contextlib.AsyncExitStack() as stack:
            servers = self._threads.setdefault(key, [])
            if job.background:
                servers.append(server := _Server(init))
                stack.push_async_callback(server.envoy.aclose)
                stack.callback(self._leave, key, server)
            client = await stack.enter_async_context(contextlib.aclosing(_Client(init, servers)))
            await client.update()
            following = asyncio.create_task(client.follow())
            try:
                yield
            finally:
                following.cancel()

    def _leave(self, key: tuple[str, str], server: _Server) -> None:
        self._threads[key].remove(server)
        if not self._threads[key]:
            del self._threads[key]


async def splice(client: Streams, server: Streams) -> None:
    """Carry bytes both ways until both sides have finished, then close the server's side."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()
            sink.write_eof()
        except (OSError, RuntimeError):  # uvloop raises the second for a closed transport
            sink.close()

    with contextlib.closing(server[1]):
        await asyncio.gather(pump(client[0], server[1]), pump(server[0], client[1]))
