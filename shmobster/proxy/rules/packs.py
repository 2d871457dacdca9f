"""Reads the commits and tags that open a pushed pack. Git writes those before any tree or file."""

import hashlib
import zlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from shmobster.proxy.request import Request

_KINDS = {1: "commit", 4: "tag"}
_DELTA_BY_OFFSET, _DELTA_BY_ID = 6, 7
_MOST_OBJECTS = 2000
_MOST_BYTES = 4 << 20  # of the pack, and of what it unpacks to


@dataclass(frozen=True)
class GitObject:
    """A commit or a tag, without its message."""

    tree: str | None  # None for a tag
    links: tuple[str, ...]  # a commit's parents, or what a tag points at


async def objects_in(request: Request, start: int, id_length: int) -> AsyncIterator[tuple[str, GitObject]]:
    """Each one with its id, from the pack at `start` in the body. Raises ValueError if the pack is broken."""
    pack, room = _Reader(request, start), _MOST_BYTES
    if await pack.take(4) != b"PACK":
        raise ValueError("there is no pack")
    count = int.from_bytes((await pack.take(8))[4:])
    read: dict[int | str, tuple[str, bytes]] = {}  # by offset and by id, for deltas to start from
    for _ in range(min(count, _MOST_OBJECTS)):
        offset, head = pack.at, await pack.number()
        code = head[0] >> 4 & 7
        if code == _DELTA_BY_OFFSET:
            base = read.get(offset - _distance(await pack.number()))
        elif code == _DELTA_BY_ID:
            base = read.get((await pack.take(id_length // 2)).hex())
        elif code not in _KINDS:
            return
        content = await pack.inflate(room)
        room -= len(content)
        if code in _KINDS:
            kind = _KINDS[code]
        elif base:
            kind, content = base[0], _patched(base[1], content, room)
            room -= len(content)
        else:
            continue
        digest = hashlib.new("sha1" if id_length == 40 else "sha256", b"%b %d\0" % (kind.encode(), len(content)))
        digest.update(content)
        read[offset] = read[digest.hexdigest()] = kind, content
        yield digest.hexdigest(), _parsed(kind, content)


def _parsed(kind: str, content: bytes) -> GitObject:
    lines = [line.partition(" ") for line in content.partition(b"\n\n")[0].decode("latin-1").split("\n")]
    links = tuple(value[:64] for name, _, value in lines if name in ("parent", "object"))
    return GitObject(lines[0][2][:64] if kind == "commit" else None, links[:100])


def _distance(encoded: bytes) -> int:
    distance = -1
    for byte in encoded:
        distance = (distance + 1) << 7 | byte & 0x7F
    return distance


def _patched(base: bytes, delta: bytes, room: int) -> bytes:
    codes, made = iter(delta), bytearray()
    for _ in range(2):  # the sizes before and after
        while next(codes, 0) & 0x80:
            pass
    for code in codes:
        if code & 0x80:  # a copy from the base; each of its bits says whether one byte of the offset or size follows
            given = bytes(next(codes, 0) if code >> bit & 1 else 0 for bit in range(7))
            start, size = int.from_bytes(given[:4], "little"), int.from_bytes(given[4:], "little") or 0x10000
            made += base[start : start + size]
        else:
            made += bytes(next(codes, 0) for _ in range(code))
        if len(made) > room:
            raise ValueError("a delta is too large")
    return bytes(made)


class _Reader:
    """Moves through a request's body, which is still sent on whole."""

    def __init__(self, request: Request, start: int) -> None:
        self._request, self._end, self.at = request, start + _MOST_BYTES, start

    async def take(self, most: int) -> bytes:
        if self.at > self._end or not (piece := await self._request.peek(most, self.at)):
            raise ValueError("the pack ends too soon")
        self.at += len(piece)
        return piece

    async def number(self) -> bytes:
        """The bytes of a number, of which all but the last have their top bit set."""
        encoded = await self.take(1)
        while encoded[-1] & 0x80 and len(encoded) < 10:
            encoded += await self.take(1)
        return encoded

    async def inflate(self, room: int) -> bytes:
        stream, content = zlib.decompressobj(), b""
        while not stream.eof:
            try:
                content += stream.decompress(await self.take(4096), room + 1)
            except zlib.error as error:
                raise ValueError("an object is damaged") from error
            if len(content) > room:
                raise ValueError("an object is too large")
        self.at -= len(stream.unused_data)
        return content
