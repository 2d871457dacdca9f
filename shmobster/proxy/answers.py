"""Streams a server's answer to the command, without any secret that the server repeats."""

import re
from collections.abc import Mapping

import h11

from shmobster.proxy.peer import Peer, decoded, encoded
from shmobster.proxy.request import Request

_SMALL = 1 << 20
_MOST_KEPT = 16 << 20
_SHORTEST_SECRET = 8  # a shorter one would match ordinary text
_TEXT = re.compile(r"text/|json|xml|yaml")
_FOR_ONE_HOP = ("connection", "keep-alive", "proxy-authenticate", "alt-svc")


class Echoes:
    """Replaces secrets in a stream, also where one spans two pieces."""

    def __init__(self, hidden: Mapping[str, str]) -> None:
        self._swaps = {old.encode(): new.encode() for old, new in hidden.items() if len(old) >= _SHORTEST_SECRET}
        self._held = b""

    def replace(self, data: bytes) -> bytes:
        """For text that is whole."""
        for secret, placeholder in self._swaps.items():
            data = data.replace(secret, placeholder)
        return data

    def feed(self, piece: bytes) -> bytes:
        """What can be sent now. An end that may be the start of a secret is held, until an empty piece ends it all."""
        data = self.replace(self._held + piece)
        starts = (
            start
            for secret in self._swaps
            for start in range(max(0, len(data) - len(secret) + 1), len(data))
            if data[start] == secret[0] and secret.startswith(data[start:])
        )
        cut = min(starts, default=len(data)) if piece else len(data)
        self._held = data[cut:]
        return data[:cut]


async def pass_answer(request: Request, answer: h11.Response, server: Peer, client: Peer) -> None:
    """Send the command an answer whose head has arrived."""
    echoes, given = Echoes(request.hidden), dict(decoded(answer.headers))
    if request.on_head:
        request.on_head(given)
    searches = bool(request.hidden) and request.method != "HEAD" and _may_echo(given)
    dropped = (*_FOR_ONE_HOP, *(["content-length"] if searches or "transfer-encoding" in given else []))
    headers = encoded(pair for pair in decoded(answer.headers.raw_items()) if pair[0].lower() not in dropped)
    headers = [(name, echoes.replace(value)) for name, value in headers]
    first = b""
    if request.on_answer or (searches and int(given.get("content-length", _SMALL)) < _SMALL):
        first = await _collect(server)
        if request.on_answer:
            request.on_answer(first)
    if searches and server.http.their_state is not h11.SEND_BODY:  # it is all here, so its new length can be told
        first, searches = echoes.replace(first), False
        headers = [pair for pair in headers if pair[0].lower() != b"transfer-encoding"]
        headers.append((b"Content-Length", b"%d" % len(first)))
    await client.send(h11.Response(status_code=answer.status_code, headers=headers, reason=answer.reason))
    while True:
        piece, first = first or await server.receive_piece(), b""
        if data := echoes.feed(piece) if searches else piece:
            await client.send(h11.Data(data))
        if not piece:
            return await client.send(h11.EndOfMessage())


def _may_echo(headers: Mapping[str, str]) -> bool:
    """False for compressed data, git's packs and large binary downloads, which pass untouched."""
    kind = headers.get("content-type", "")
    if headers.get("content-encoding", "identity") != "identity" or "x-git-" in kind:
        return False
    return bool(_TEXT.search(kind)) or int(headers.get("content-length", 0)) < _SMALL


async def _collect(server: Peer) -> bytes:
    body = bytearray()
    while len(body) < _MOST_KEPT and (piece := await server.receive_piece()):
        body += piece
    return bytes(body)
