"""Opens connections to the hosts that a channel may reach, directly or through the machine's own HTTP proxy."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import SplitResult, urlsplit

from shmobster.http import login_in, proxy_for
from shmobster.proxy.request import Refusal
from shmobster.settings.hosts import WEB_PORTS, Hosts, is_address, place, policy_line

Resolver = Callable[[str, int], Awaitable[list[str]]]

_CONNECT_SECONDS = 10
_LOOKUP_SECONDS_BEHIND_A_PROXY = 1  # such a network may never answer for an outside name
_LARGEST_HEAD = 1 << 16


async def resolve(host: str, port: int) -> list[str]:
    """A name's addresses, as the machine finds them."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def blocked(host: str, port: int | None) -> str:
    """The note for a host that is out of scope."""
    return f"Blocked {place(host, port)}. To allow it, the channel's policy needs {policy_line(host, port)}"


def machines_proxy(scheme: str, host: str, port: int) -> SplitResult | None:
    """The machine's own proxy, if connections to this host go through one."""
    url = proxy_for(f"{scheme}://{place(host, port)}")
    return urlsplit(url) if url else None


async def read_head(connection: socket.socket) -> tuple[bytes, bytes]:
    """The head of an HTTP message, and whatever had arrived after it."""
    data = b""
    while b"\r\n\r\n" not in data and len(data) < _LARGEST_HEAD:
        if not (piece := await asyncio.get_running_loop().sock_recv(connection, _LARGEST_HEAD)):
            raise ConnectionResetError
        data += piece
    head, end, rest = data.partition(b"\r\n\r\n")
    return head + end, rest


class Dialler:
    """Every connection that leaves on a command's behalf is made here, so `hosts` binds them all."""

    def __init__(self, hosts: Hosts, resolver: Resolver) -> None:
        self._hosts, self._resolver = hosts, resolver

    def within(self, hosts: Hosts) -> "Dialler":
        """The same, bound by these hosts instead."""
        return Dialler(hosts, self._resolver)

    def admit(self, host: str, port: int) -> None:
        """Refuse a host that is out of scope."""
        if not self._hosts.admits(host, port):
            raise Refusal(blocked(host, port))

    async def connect(self, host: str, port: int, *, is_web: bool = True) -> tuple[socket.socket, bytes]:
        """A connection to the host, and any bytes that it has sent already.

        A client that knows no proxy, such as a database's, is connected directly wherever the name resolves.
        """
        proxy = machines_proxy("https", host, port)
        addresses = await self._addresses(host, port, behind_a_proxy=bool(proxy) and is_web)
        if proxy and (is_web or not addresses):
            return await self._tunnel(proxy, host, port)
        return await _first_to_answer(addresses, port, f"{place(host, port)} is allowed, but"), b""

    async def connect_for_plain_http(self, host: str, port: int) -> tuple[socket.socket, SplitResult | None]:
        """A connection to the host; or to the machine's proxy, which is then returned too."""
        proxy = machines_proxy("http", host, port)
        addresses = await self._addresses(host, port, behind_a_proxy=bool(proxy))
        if proxy:
            return await self._reach(proxy), proxy
        return await _first_to_answer(addresses, port, f"{place(host, port)} is allowed, but"), None

    async def _addresses(self, host: str, port: int, *, behind_a_proxy: bool) -> list[str]:
        """Those that may be dialled. The caller dials these, so a name cannot change its answer after the check."""
        self.admit(host, port)
        addresses = await self._look_up(host, port, _LOOKUP_SECONDS_BEHIND_A_PROXY if behind_a_proxy else None)
        admitted = [address for address in addresses if self._hosts.admits_address(host, address, port)]
        if addresses and not admitted:
            raise Refusal(
                f"Blocked {place(host, port)}: it leads to the private address {addresses[0]}. To allow it, the "
                f"channel's policy also needs {policy_line(addresses[0], port)} or a range that holds that address."
            )
        return admitted

    async def _look_up(self, host: str, port: int, seconds: float | None = None) -> list[str]:
        with contextlib.suppress(OSError, UnicodeError):
            async with asyncio.timeout(seconds):
                return await self._resolver(host, port)
        return [host] if is_address(host) else []

    async def _reach(self, proxy: SplitResult) -> socket.socket:
        if proxy.scheme != "http":
            raise Refusal("Commands can use the machine's proxy only at an http:// address.", HTTPStatus.BAD_GATEWAY)
        port = proxy.port or WEB_PORTS["http"]
        addresses = await self._look_up(proxy.hostname or "", port)
        return await _first_to_answer(addresses, port, "The bot's environment names an HTTP proxy, but")

    async def _tunnel(self, proxy: SplitResult, host: str, port: int) -> tuple[socket.socket, bytes]:
        target, login = place(host, port), login_in(proxy)
        lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}", *([f"Proxy-Authorization: {login}"] if login else [])]
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(await self._reach(proxy))
            try:
                async with asyncio.timeout(3 * _CONNECT_SECONDS):
                    await asyncio.get_running_loop().sock_sendall(connection, "\r\n".join([*lines, "", ""]).encode())
                    head, early = await read_head(connection)
                status = head.decode("latin-1").splitlines()[0].partition(" ")[2]
            except OSError:
                status, early = "nothing", b""
            if not status.startswith("2"):
                note = f"{target} is allowed, but the machine's own HTTP proxy answered {status[:80]}."
                raise Refusal(note, HTTPStatus.BAD_GATEWAY)
            on_failure.pop_all()
            return connection, early


async def _first_to_answer(addresses: list[str], port: int, lead: str) -> socket.socket:
    for address in addresses:
        with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET))
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            async with asyncio.timeout(_CONNECT_SECONDS):
                await asyncio.get_running_loop().sock_connect(connection, (address, port))
            on_failure.pop_all()
            return connection
    cause = "it did not accept a connection" if addresses else "its name does not resolve"
    raise Refusal(f"{lead} {cause}.", HTTPStatus.BAD_GATEWAY)
