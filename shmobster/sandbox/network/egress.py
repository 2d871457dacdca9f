"""A sandbox has no route out. It has listeners on its own loopback, which the bot answers from outside."""

import asyncio
import contextlib
import ipaddress
import re
import socket
import struct
from collections.abc import AsyncIterator

from shmobster.errors import SandboxError
from shmobster.proxy.dialler import blocked
from shmobster.proxy.server import Proxy
from shmobster.sandbox.files.etc import HOSTS
from shmobster.sandbox.process.envoy import Envoy, as_socket
from shmobster.settings.hosts import WEB_PORTS, dialled, is_address, policy_line

PROXY_ADDRESS, PROXY_PORT = "127.255.0.1", 800  # a port that no command could have wanted for itself
_PROXY = f"{PROXY_ADDRESS}:{PROXY_PORT}"
_FIRST_NAME = ipaddress.ip_address("127.255.1.1")
_MOST_NAMES = 4096
_MOST_CONNECTIONS = 256
_ANSWER_HEADERS = "!12x4s4xH2xI5xB"  # IPv4's source address; TCP's source port, sequence number and flags
_RESET = 0x04
_DNS_REFUSED, _DNS_FOUND = b"\x81\x85", b"\x81\x80"  # the flags of an answer
_DNS_ADDRESS = b"\0\1\0\1"  # the type and class of an IPv4 address


class Egress:
    """Each host that a command may reach has an address inside, so that a client needs to know of no proxy."""

    def __init__(self, proxy: Proxy) -> None:
        self._proxy, hosts = proxy, proxy.hosts
        self._addresses: dict[str, str] = {}  # by name
        self._connections: set[asyncio.Task[None]] = set()
        self._refused: dict[int, bool] = {}
        self._unknown: dict[str, None] = {}  # names that were asked for in vain
        places = [f"0.0.0.0:{port}" for port in WEB_PORTS.values() if hosts.aws]
        for rule in (*hosts.listed, *hosts.services):
            if rule.is_pattern:
                address = "::" if ":" in rule.host else "0.0.0.0"
                places += [rule.host] if rule.is_range else []
            else:
                address = self._address_of(rule.host)
                network = ipaddress.ip_network(address)
                places += [] if network.is_loopback else [str(network)]
            places += [f"{address}:{port}" for port in rule.ports]
        self._places = [place for place in dict.fromkeys(places) if place != _PROXY]

    @property
    def hosts_file(self) -> bytes:
        """The sandbox's /etc/hosts."""
        return (HOSTS + "".join(f"{address} {name}\n" for name, address in self._addresses.items())).encode()

    def notes(self, *, failed: bool) -> list[str]:
        """What the proxy refused; and if the command failed, what else it tried in vain, as programs do in passing."""
        unanswered = [
            f"Nothing listens on port {port} of the sandbox's own loopback. To reach the machine's, "
            f"the channel's policy needs {policy_line('127.0.0.1', port)}"
            for port, refused in self._refused.items()
            if refused
        ]
        unknown = [
            f"{name} was not looked up, since the channel's policy does not list it. "
            f'To allow it, the policy needs hosts: ["{name}:PORT"]'
            for name in self._unknown
        ]
        return [*self._proxy.notes, *(unknown[:3] + unanswered[:3] if failed else ())]

    @contextlib.asynccontextmanager
    async def serving(self, init: int) -> AsyncIterator[None]:
        """Answer the connections of the sandbox whose first process is `init`. None outlives this."""
        loop = asyncio.get_running_loop()
        with contextlib.ExitStack() as stack:
            opened = await _open_inside(init, self._places, stack)
            for name, listener in opened.items():
                hear = {"connections": self._hear_answers, "lookups": self._hear_lookup}.get(name, self._accept)
                loop.add_reader(listener.fileno(), hear, listener)
                stack.callback(loop.remove_reader, listener.fileno())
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

    def _name_at(self, address: str) -> str | None:
        return next((name for name, at in self._addresses.items() if at == address), None)

    def _accept(self, listener: socket.socket) -> None:
        try:
            client, _ = listener.accept()
        except OSError:
            return
        if len(self._connections) >= _MOST_CONNECTIONS:
            self._proxy.note(f"Connections past {_MOST_CONNECTIONS} at once were refused.")
            client.close()
            return
        task = asyncio.create_task(self._serve(client))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: client.close())

    async def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError):
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            address, port, *_ = client.getsockname()
            if (address, port) == (PROXY_ADDRESS, PROXY_PORT):
                await self._proxy.serve(client)
            else:
                await self._proxy.forward(client, self._name_at(address) or address, port)

    def _hear_answers(self, watcher: socket.socket) -> None:
        """Note the ports that refused a connection and never took one."""
        with contextlib.suppress(BlockingIOError):
            for _ in range(256):
                source, port, sequence, flags = struct.unpack_from(_ANSWER_HEADERS, watcher.recv(40))
                address = socket.inet_ntoa(source)
                name = self._name_at(address) or (None if address.startswith("127.") else address)
                if not flags & _RESET:
                    self._refused[port] = False
                elif sequence == 0 and name:
                    self._proxy.note(blocked(name, port))
                elif sequence == 0:
                    self._refused.setdefault(port, True)

    def _hear_lookup(self, server: socket.socket) -> None:
        """Answer for a name that the policy admits. No lookup leaves the sandbox, since a name can carry data."""
        with contextlib.suppress(OSError):
            query, asker = server.recvfrom(512)
            labels, rest = [], query[12:]
            while rest and rest[0]:
                labels.append(rest[1 : 1 + rest[0]].decode("latin-1").lower())
                rest = rest[1 + rest[0] :]
            name = ".".join(labels)
            is_a_name = re.fullmatch(r"[a-z0-9_.-]+(?<!\.arpa)", name) and not is_address(name)
            has_room = max(len(self._addresses), len(self._unknown)) < _MOST_NAMES
            flags, record = _DNS_REFUSED, b""
            if is_a_name and has_room and self._proxy.hosts.admits(name, None):
                flags = _DNS_FOUND
                if rest[1:5] == _DNS_ADDRESS:  # the record points back at the question's name
                    record = b"\xc0\x0c" + _DNS_ADDRESS + struct.pack("!IH", 60, 4)
                    record += socket.inet_aton(self._address_of(name))
            elif is_a_name and has_room:
                self._unknown[name] = None
            question = query[12 : len(query) - len(rest) + 5]
            server.sendto(query[:2] + flags + struct.pack("!HH4x", 1, bool(record)) + question + record, asker)


async def _open_inside(init: int, places: list[str], stack: contextlib.ExitStack) -> dict[str, socket.socket]:
    """The watchers and the listeners, by their requests. A place that cannot be had, as with no IPv6, is left out."""
    needed = ["connections", "lookups", f"listener {_PROXY}"]
    requests = [*needed, *(f"route {place}" if "/" in place else f"listener {place}" for place in places)]
    async with contextlib.aclosing(Envoy(init)) as envoy:
        answers = dict(zip(requests, await envoy.ask(requests), strict=True))
    opened = {name: stack.enter_context(as_socket(one)) for name, one in answers.items() if isinstance(one, int)}
    if failed := next((name for name in needed if name not in opened), None):
        raise SandboxError(f"The sandbox's network could not be set up: {answers[failed]}")
    return opened
