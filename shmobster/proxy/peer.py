"""One end of an HTTP/1.1 conversation: the command's, or the real server's."""

import asyncio
import json
import re
import socket
import ssl
from collections.abc import Iterable

import h11

from shmobster.proxy.request import Refusal

PIECE = 1 << 19  # bytes that are read at once
_LARGEST_HEAD = 1 << 17


class Peer:
    """An h11 connection on a pair of streams."""

    def __init__(self, http: h11.Connection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http, self.reader, self.writer = http, reader, writer

    @classmethod
    async def accept(cls, connection: socket.socket, tls: ssl.SSLContext | None) -> "Peer":
        """Speak as the server on a command's connection, which this then owns."""
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(PIECE)
        protocol = asyncio.StreamReaderProtocol(reader)
        transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=tls)
        writer = asyncio.StreamWriter(transport, protocol, reader, loop)
        return cls(h11.Connection(h11.SERVER, _LARGEST_HEAD), reader, writer)

    @classmethod
    async def open(cls, connection: socket.socket, tls: ssl.SSLContext | None = None, name: str = "") -> "Peer":
        """Speak as the client on a connection to a server, which this then owns."""
        streams = await asyncio.open_connection(sock=connection, ssl=tls, server_hostname=name or None, limit=PIECE)
        return cls(h11.Connection(h11.CLIENT, _LARGEST_HEAD), *streams)

    async def receive(self) -> object:
        """The next event."""
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(PIECE))
        return event

    async def receive_piece(self) -> bytes:
        """The next piece of the body that is arriving; empty at its end."""
        if self.http.their_state is not h11.SEND_BODY:
            return b""
        event = await self.receive()
        return event.data if isinstance(event, h11.Data) else b""

    async def send(self, *events: h11.Event) -> None:
        """Send events, and wait while the other end is behind."""
        if self.writer.is_closing():
            raise ConnectionResetError
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self.writer.drain()

    def start_next(self) -> bool:
        """Get ready for another request, if the connection can carry one."""
        if self.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return False
        self.http.start_next_cycle()
        return True

    async def pour_into(self, other: "Peer") -> None:
        """After an upgrade, pass on all that arrives."""
        other.writer.write(self.http.trailing_data[0])
        while (data := await self.reader.read(PIECE)) and not other.writer.is_closing():
            other.writer.write(data)
            await other.writer.drain()
        other.writer.close()


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    """Headers as text, with nothing lost."""
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    """The reverse of `decoded`."""
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def refusal_answer(refusal: Refusal, *, as_json: bool = False) -> tuple[h11.Response, bytes]:
    """The answer to a refused request. The note is also its reason phrase, which is all that some clients show."""
    note = refusal.note
    body = (json.dumps({"message": note, "error": note}) if as_json else note).encode() + b"\n"
    kind = "application/json" if as_json else "text/plain; charset=utf-8"
    headers = [("Content-Type", kind), ("Content-Length", str(len(body))), ("Connection", "close")]
    reason = re.sub(r"[^ -~]+", " ", note)[:400].strip()
    return h11.Response(status_code=refusal.status.value, headers=headers, reason=reason), body
