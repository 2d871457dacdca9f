"""A sandbox has no route out. It has listeners on its own loopback, which the bot answers from outside."""

import asyncio
import contextlib
import ipaddress
import re
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio

from shmobster.errors import SandboxError
from shmobster.proxy.server import Proxy, Resolver, blocked
from shmobster.proxy.streams import Streams
from shmobster.sandbox.files.etc import HOSTS
from shmobster.sandbox.job import python_env
from shmobster.settings.hosts import WEB_PORTS, Hosts, dialled, is_address, policy_line

_PROXY = "127.255.0.1:800"  # a port that no command could have wanted for itself
PROXY_URL = f"http://{_PROXY}"
_FIRST_NAME = ipaddress.ip_address("127.255.1.1")
_MOST_CONNECTIONS = 256
_ANSWER_HEADERS = "!12x4s4xH2xI5xB"  # IPv4's source address; TCP's source port, sequence number and flags
_RESET = 0x04
_DNS_REFUSED = b"\x81\x85"  # the flags of an answer


class Egress:
    def __init__(self, hosts: Hosts, resolver: Resolver) -> None:
        self._proxy = Proxy(hosts, resolver)
        self._addresses: dict[str, str] = {}  # each exact name has one of its own inside
        self._handlers: dict[str, Callable[[Streams], Awaitable[None]]] = {_PROXY: self._proxy.serve}
        self._connections: set[asyncio.Task[None]] = set()
        self._refused: dict[int, bool] = {}
        for rule in (*hosts.listed, *hosts.services):
            if rule.is_pattern:  # reached only through the proxy
                continue
            for port in [rule.port] if rule.port else WEB_PORTS.values():
                place = f"{self._address_of(rule.host)}:{port}"
                self._handlers.setdefault(place, partial(self._proxy.forward, host=rule.host, port=port))

    @property
    def hosts_file(self) -> bytes:
        return (HOSTS + "".join(f"{address} {name}\n" for name, address in self._addresses.items())).encode()

    @property
    def notes(self) -> list[str]:
        unanswered = [
            f"Nothing listens on port {port} of the sandbox's own loopback. To reach the machine's, "
            f"the channel's policy needs {policy_line('127.0.0.1', port)}"
            for port, refused in self._refused.items()
            if refused
        ]
        return [*self._proxy.notes, *unanswered[:3]]

    @contextlib.asynccontextmanager
    async def serving(self, init: int) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as stack:
            opened = await _open_inside(init, list(self._handlers), stack)
            for name, hear in (("connections", self._hear_answers), ("lookups", self._hear_lookup)):
                loop.add_reader(opened[name].fileno(), hear, opened[name])
                stack.callback(loop.remove_reader, opened[name].fileno())
            for place, handler in self._handlers.items():
                if place in opened:
                    server = await asyncio.start_server(partial(self._accept, handler), sock=opened[place])
                    stack.callback(server.close)
            try:
                yield
                self._hear_answers(opened["connections"])
            finally:
                for connection in self._connections:
                    connection.cancel()

    def _address_of(self, host: str) -> str:
        if is_address(address := dialled(host)):
            return address
        return self._addresses.setdefault(host, str(_FIRST_NAME + len(self._addresses)))

    def _accept(
        self, handler: Callable[[Streams], Awaitable[None]], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        async def handle() -> None:
            with contextlib.suppress(OSError, EOFError):
                await handler((reader, writer))

        if len(self._connections) >= _MOST_CONNECTIONS:
            self._proxy.note(f"Connections past {_MOST_CONNECTIONS} at once were refused.")
            writer.close()
            return
        task = asyncio.create_task(handle())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    def _hear_answers(self, watcher: socket.socket) -> None:
        """Notes the ports that refused a connection and never took one."""
        with contextlib.suppress(BlockingIOError):
            for _ in range(256):
                source, port, sequence, flags = struct.unpack_from(_ANSWER_HEADERS, watcher.recv(40))
                name = next((n for n, at in self._addresses.items() if at == socket.inet_ntoa(source)), None)
                if not flags & _RESET:
                    self._refused[port] = False
                elif sequence == 0 and name:
                    self._proxy.note(blocked(name, port))
                elif sequence == 0:
                    self._refused.setdefault(port, True)

    def _hear_lookup(self, server: socket.socket) -> None:
        """No lookup leaves the sandbox, since a name can carry data. Each is refused, and tells what was wanted."""
        with contextlib.suppress(OSError):
            query, asker = server.recvfrom(512)
            server.sendto(query[:2] + _DNS_REFUSED + query[4:], asker)
            labels, rest = [], query[12:]
            while rest and rest[0]:
                labels.append(rest[1 : 1 + rest[0]].decode("latin-1").lower())
                rest = rest[1 + rest[0] :]
            if re.fullmatch(r"[a-z0-9_.-]+(?<!\.arpa)", name := ".".join(labels)):
                self._proxy.note(
                    f"{name} was not looked up. A client that ignores the proxy needs the exact name and port in the "
                    f'channel\'s policy: hosts: ["{name}:PORT"]'
                )


async def _open_inside(init: int, places: list[str], stack: contextlib.ExitStack) -> dict[str, socket.socket]:
    program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("inside.py")), str(init), *places]
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    opened = {}
    with ours:
        with theirs:
            process = await anyio.open_process(program, stdin=None, stdout=theirs.fileno(), env=python_env())
        async with process:
            while True:
                await anyio.wait_readable(ours)
                name, descriptors, _, _ = socket.recv_fds(ours, 128, 1)
                if not descriptors:
                    break
                opened[name.decode()] = received = stack.enter_context(socket.socket(fileno=descriptors[0]))
                received.set_inheritable(False)
                received.setblocking(False)
            if _PROXY not in opened:
                assert process.stderr
                complaint = b"".join([chunk async for chunk in process.stderr]).decode(errors="replace")
                raise SandboxError(f"The sandbox's network could not be set up: {complaint.strip()[-200:]}")
    return opened
