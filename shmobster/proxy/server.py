"""Carries a command's connections to the hosts that its channel may reach."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from shmobster.proxy.streams import Streams, splice
from shmobster.settings.hosts import HostRule, Hosts, policy_line

Resolver = Callable[[str, int], Awaitable[list[str]]]

_CONNECT_SECONDS = 10
_MOST_NOTES = 10
_REWRITTEN = ("host", "connection", "keep-alive", "proxy-connection", "proxy-authorization")


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, note: str) -> None:
        self.status, self.note = status, note


class Proxy:
    def __init__(self, hosts: Hosts, resolver: Resolver) -> None:
        self.hosts, self._resolver = hosts, resolver
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)

    async def forward(self, client: Streams, host: str, port: int) -> None:
        """Plain TCP."""
        try:
            await splice(client, await self._connect(host, port))
        except _Refusal as refusal:
            self.note(refusal.note)

    async def serve(self, client: Streams) -> None:
        """One HTTP request, or one CONNECT."""
        try:
            host, port, request = await _read_request(client[0])
            server = await self._connect(host, port)
        except _Refusal as refusal:
            self.note(refusal.note)
            body = f"{refusal.note}\n".encode()
            head = f"HTTP/1.1 {refusal.status.value} {refusal.status.phrase}\r\nContent-Length: {len(body)}\r\n"
            client[1].write(f"{head}Connection: close\r\n\r\n".encode() + body)
            return
        if request:
            server[1].write(request)
        else:
            client[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await splice(client, server)

    async def _connect(self, host: str, port: int) -> Streams:
        if not self.hosts.admits(host, port):
            raise _Refusal(HTTPStatus.FORBIDDEN, blocked(host, port))
        try:
            addresses = await self._resolver(host, port)
        except (OSError, UnicodeError):
            addresses = []
        # The address that was checked is the one dialled, so a name cannot change its answer in between.
        admitted = [address for address in addresses if self.hosts.admits_address(host, address, port)]
        if addresses and not admitted:
            raise _Refusal(
                HTTPStatus.FORBIDDEN,
                f"Blocked {host}:{port}: it leads to the private address {addresses[0]}. "
                f"To allow it, the channel's policy also needs {policy_line(addresses[0], port)}",
            )
        for address in admitted:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(_CONNECT_SECONDS):
                    return await asyncio.open_connection(address, port)
        cause = "it did not accept a connection" if admitted else "its name does not resolve"
        raise _Refusal(HTTPStatus.BAD_GATEWAY, f"{host}:{port} is allowed, but {cause}.")


def blocked(host: str, port: int | None) -> str:
    place = f"{host}:{port}" if port else host
    return f"Blocked {place}. To allow it, the channel's policy needs {policy_line(host, port)}"


async def _read_request(client: asyncio.StreamReader) -> tuple[str, int, bytes]:
    """Where to connect, and for plain HTTP the head to send there."""
    try:
        first, *headers = (await client.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        method, target, version = first.split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        place = HostRule.parse(url.netloc)
        if place.is_pattern or len(place.host) > 253 or (method != "CONNECT" and url.scheme != "http"):
            raise ValueError(target)
    except (ValueError, asyncio.LimitOverrunError) as error:
        raise _Refusal(HTTPStatus.BAD_REQUEST, "The sandbox's proxy was sent something other than HTTP.") from error
    if method == "CONNECT":
        return place.host, place.port or 443, b""
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    kept = [header for header in headers if header.partition(":")[0].strip().lower() not in _REWRITTEN]
    # Closed after one request, since the next might be meant for another host.
    lines = [f"{method} {path} {version}", f"Host: {url.netloc.rpartition('@')[2]}", *kept, "Connection: close"]
    return place.host, place.port or 80, "\r\n".join([*lines, "", ""]).encode("latin-1")
