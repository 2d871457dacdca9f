"""Replaces secrets in text: those it was told, and those it knows by their shape."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from typing import Any

from shmobster.redaction import assignments, places, private_keys, tokens
from shmobster.redaction.heuristics import compiled
from shmobster.redaction.known import KnownValues
from shmobster.redaction.names import held_by, is_secret_literal
from shmobster.redaction.shape import Shape, Span

MARKER = "[REDACTED]"
_MARKER = MARKER.encode()
_COMMON, _RARE = (*assignments.SHAPES, *tokens.SHAPES[:1]), (*tokens.SHAPES[1:], *private_keys.SHAPES, *places.SHAPES)
_SHAPES = (*_COMMON, *_RARE)
_DENSE = 64  # finds in one text, after which it pays to compile a shortcut
_REMEMBERED = {256: 512, 40_000: 512, 1_000_000: 16}  # how many texts of up to each length
_MAX_PASSES = 4
_SEARCHES_IN_A_ROW = 16


def holds_marker(text: str) -> bool:
    return MARKER in text


class _Seeker:
    """Finds where any of many patterns starts, in time that is linear whatever the text."""

    def __init__(self, patterns: Iterable[bytes]) -> None:
        import re2

        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.max_mem = 64 << 20
        options.never_capture = True
        options.log_errors = False
        self._search = re2.compile(b"|".join(patterns), options).search
        self._searches = 0

    def next(self, data: bytes, start: int) -> int | None:
        # RE2 frees the interpreter's lock for an instant at each search. Python takes that for a fair turn, so a
        # thread that searches often would keep the event loop waiting for as long as it liked.
        self._searches += 1
        if not self._searches % _SEARCHES_IN_A_ROW and threading.current_thread() is not threading.main_thread():
            time.sleep(1e-6)
        found = self._search(data, start)
        return found.start() if found else None


@cache
def _shape_seeker() -> _Seeker:
    return _Seeker(shape.trigger for shape in _SHAPES)


@cache
def _patterns() -> list[tuple[Shape, re.Pattern[bytes]]]:
    return [(shape, compiled(shape.pattern)) for shape in _SHAPES]


@cache
def _any_rare() -> re.Pattern[bytes]:
    """One try that spares dozens."""
    return re.compile(b"|".join(shape.pattern for shape in _RARE))


def _shaped(data: bytes) -> Iterator[Span]:
    seeker, resume, finds = _shape_seeker(), 0, 0
    while (start := seeker.next(data, resume)) is not None:
        resume, finds = start + 1, finds + 1
        only_common = finds > _DENSE and not _any_rare().match(data, start)
        for shape, pattern in _patterns()[: len(_COMMON)] if only_common else _patterns():
            if found := pattern.match(data, start):
                if shape.opaque and found.end() - start > 256:
                    resume = max(resume, found.end())
                for span in shape.locate(found):
                    yield span
                    if span[0] - start < 32:  # else other secrets may lie between the two
                        resume = max(resume, span[1] - 16)


class Redactor:
    """Knows the secrets that it was told, and the shapes of others. Threads may share one."""

    def __init__(self) -> None:
        self._known = KnownValues()
        self._sought: tuple[int, _Seeker] | None = None  # with the number of known values that it was built for
        # Each step of a turn sends the same prompt and history again. An answer holds until a value is learnt.
        # Short texts are so many that they would push the costly ones out.
        self._remembering = [
            (longest, lru_cache(count)(lambda text, _known_values: self._redact(text)))
            for longest, count in _REMEMBERED.items()
        ]

    def learn(self, values: Iterable[str]) -> None:
        """Add known secrets. None is ever forgotten: a rotated key may still work."""
        self._known.add(map(_encode, values))

    def redact(self, text: str) -> str:
        """The text with a marker in place of each secret."""
        for longest, redact in self._remembering:
            if len(text) <= longest:
                return redact(text, self._known.count)
        return self._redact(text)

    def redact_also(self, text: str, find: Callable[[bytes], Iterable[Span]]) -> str:
        """The same, with the secrets that `find` sees. Hiding either kind first could cut one of the other in two."""
        data = _encode(text)
        return self.redact_bytes(replace_spans(data, self.byte_spans(data, find(data)))).decode(errors="surrogatepass")

    def _redact(self, text: str) -> str:
        if len(text) < 4:
            return text
        clean = self.redact_bytes(data := _encode(text))
        return text if clean is data else clean.decode(errors="surrogatepass")

    def redact_bytes(self, data: bytes) -> bytes:
        """The same for a file's content, which need not be text."""
        clean = data
        # A marker can lay bare the edge of another secret, so go on until nothing changes.
        for _ in range(_MAX_PASSES):
            if not (spans := self.byte_spans(clean)):
                break
            clean = replace_spans(clean, spans)
        return clean

    def tree(self, value: Any) -> Any:
        """Redact each string in JSON-like data. A key such as `password` counts against its value."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, dict):
            return {self.tree(key): MARKER if _is_named(key, item) else self.tree(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.tree(item) for item in value]
        return value

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order and apart."""
        data = _encode(text)
        edges = pairwise([0, *chain.from_iterable(self.byte_spans(data))])
        offsets = list(accumulate(len(data[start:end].decode(errors="surrogatepass")) for start, end in edges))
        return list(zip(offsets[::2], offsets[1::2], strict=True))

    def byte_spans(self, data: bytes, also: Iterable[Span] = ()) -> list[Span]:
        """Where the secrets are, in order and apart, with those that the caller has `also` found."""
        merged: list[Span] = []
        for start, end in sorted((*self._valued(data), *_shaped(data), *also)):
            while end < len(data) and data[end] & 0xC0 == 0x80 and data[end - 1] >= 0x80:  # never split a character
                end += 1
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            elif data[start:end] != _MARKER:
                merged.append((start, end))
        return merged

    def _valued(self, data: bytes) -> Iterator[Span]:
        seeker, resume = self._value_seeker(), 0
        while seeker and (start := seeker.next(data, resume)) is not None:
            resume = start + 1
            yield from self._known.at(data, start)

    def _value_seeker(self) -> _Seeker | None:
        """A value may be learnt while a worker thread builds this. The count is taken first, so it is built again."""
        count, sought = self._known.count, self._sought
        if count and (sought is None or sought[0] != count):
            heads = (b"".join(b"\\x%02x" % byte for byte in head) for head in self._known.heads)
            sought = self._sought = count, _Seeker(heads)
        return sought[1] if sought else None


def replace_spans(
    data: bytes, spans: Iterable[Span], start: int = 0, end: int | None = None, marker: bytes = _MARKER
) -> bytes:
    kept = []
    for begins, ends in spans:
        kept.append(data[start:begins])
        start = ends
    return marker.join([*kept, data[start:end]])


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _is_named(key: object, value: object) -> bool:
    if not (isinstance(key, str) and isinstance(value, str) and len(key) <= 64):
        return False
    holds = held_by(_encode(key))
    return holds is not None and is_secret_literal(holds, _encode(value))
