"""Carries one command's connections to the hosts that its channel may reach."""

import asyncio
import contextlib
import socket
from collections.abc import Sequence
from http import HTTPStatus

import anyio
import h11

from shmobster.proxy.certificates import Trust
from shmobster.proxy.dialler import Dialler, Resolver, read_head
from shmobster.proxy.peer import PIECE, Peer, refusal_answer
from shmobster.proxy.relay import NOT_HTTP, Relay, named_host
from shmobster.proxy.request import Origin, Refusal, Rule
from shmobster.settings.hosts import WEB_PORTS, Hosts

_MOST_NOTES = 10
_TLS_HANDSHAKE = b"\x16"  # the first byte of one


class Proxy:
    """A connection to a host that no rule watches is a tunnel. In any other, each request is judged."""

    def __init__(self, hosts: Hosts, resolver: Resolver, rules: Sequence[Rule], trust: Trust) -> None:
        self.hosts, self._rules, self._trust = hosts, rules, trust
        self._dialler = Dialler(hosts, resolver)
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        """Keep a fact for the job's result."""
        if text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)

    async def forward(self, client: socket.socket, host: str, port: int) -> None:
        """Serve a client that dialled the host itself."""
        try:
            if self._watches(host, port):
                await self._open_up(client, host, port)
            else:
                server, early = await self._dialler.connect(host, port, is_web=port in WEB_PORTS.values())
                await _tunnel(client, server, b"", early)
        except Refusal as refusal:
            self.note(refusal.note)

    async def serve(self, client: socket.socket) -> None:
        """Serve a client that knows it speaks to a proxy."""
        loop = asyncio.get_running_loop()
        head, rest = await read_head(client)
        if not head.startswith(b"CONNECT "):
            await self._relay(await Peer.accept(client, None), None, head + rest)
            return
        established = b"HTTP/1.1 200 Connection established\r\n\r\n"
        try:
            if len(words := head.decode("latin-1").splitlines()[0].split(" ")) != 3:
                raise Refusal(NOT_HTTP, HTTPStatus.BAD_REQUEST)
            host, port = named_host(words[1], WEB_PORTS["https"])
            if self._watches(host, port):
                await loop.sock_sendall(client, established)
                await self._open_up(client, host, port, rest)
            else:
                server, early = await self._dialler.connect(host, port)
                await _tunnel(client, server, rest, established + early)
        except Refusal as refusal:
            self.note(refusal.note)
            answer, body = refusal_answer(refusal)
            await loop.sock_sendall(client, h11.Connection(h11.SERVER).send(answer) + body)

    def _watches(self, host: str, port: int) -> bool:
        self._dialler.admit(host, port)
        return any(rule.watches(host, port) for rule in self._rules)

    async def _open_up(self, client: socket.socket, host: str, port: int, arrived: bytes = b"") -> None:
        """Read the connection as HTTP, inside TLS if that is how it starts."""
        if not arrived:
            await anyio.wait_readable(client.fileno())
        if arrived or client.recv(1, socket.MSG_PEEK) != _TLS_HANDSHAKE:
            await self._relay(await Peer.accept(client, None), Origin("http", host, port), arrived)
            return
        origin = Origin("https", host, port)
        try:
            peer = await Peer.accept(client, self._trust.authority.context_for(host))
        except OSError as error:
            if getattr(error, "reason", None):  # an alert from the client, and not a mere hang-up
                self.note(
                    f"The proxy opens TLS for {origin}, and a client would not accept that. It must speak HTTP/1.1, "
                    "and trust the certificates in the file that $SSL_CERT_FILE names."
                )
            return
        await self._relay(peer, origin, b"")

    async def _relay(self, client: Peer, origin: Origin | None, arrived: bytes) -> None:
        if arrived:
            client.http.receive_data(arrived)
        await Relay(client, origin, self._dialler, self._rules, self._trust, self.note).serve()
        await client.writer.wait_closed()  # the last of the answer may still be on its way


async def _tunnel(client: socket.socket, server: socket.socket, to_server: bytes, to_client: bytes) -> None:
    loop = asyncio.get_running_loop()

    async def pump(source: socket.socket, sink: socket.socket, first: bytes) -> None:
        buffer, how = memoryview(bytearray(PIECE)), socket.SHUT_RDWR
        with contextlib.suppress(OSError):
            await loop.sock_sendall(sink, first)
            while size := await loop.sock_recv_into(source, buffer):
                await loop.sock_sendall(sink, buffer[:size])
                await asyncio.sleep(0)  # neither call yields while both ends keep up
            how = socket.SHUT_WR
        with contextlib.suppress(OSError):
            sink.shutdown(how)

    with server:
        async with asyncio.TaskGroup() as pumps:
            pumps.create_task(pump(client, server, to_server))
            pumps.create_task(pump(server, client, to_client))
