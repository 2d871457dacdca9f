"""Secrets that are known by value, in the forms that commands commonly print them."""

import base64
import json
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, quote_plus, unquote_to_bytes

from shmobster.redaction.heuristics import compiled, is_random, is_stock
from shmobster.redaction.shape import Span

_SHORTEST = 4
_HEAD = 12  # bytes by which a form is sought; a shorter one must stand as a word of its own
_TELLING = 24  # this much of the start of a random value is worth hiding, even with the rest cut off
_BASE64_TAIL = rb"[A-Za-z0-9+/]?={0,2}"


@dataclass(frozen=True)
class _Form:
    text: bytes
    telling: int  # bytes that must match
    base64: bool = False


class KnownValues:
    def __init__(self) -> None:
        self._values: set[bytes] = set()
        self._forms: dict[bytes, frozenset[_Form]] = {}  # a set is replaced whole, since a thread may be reading it

    def add(self, values: Iterable[bytes]) -> None:
        new = {part for value in values for part in _parts(value) if not _is_trivial(part)} - self._values
        for form in (form for value in new for form in _forms(value)):
            head = form.text[:_HEAD]
            self._forms[head] = self._forms.get(head, frozenset()) | {form}
        self._values |= new

    @property
    def count(self) -> int:
        return len(self._values)

    @property
    def heads(self) -> list[bytes]:
        return sorted(self._forms)

    def at(self, data: bytes, start: int) -> Iterator[Span]:
        for length in range(_SHORTEST, _HEAD + 1):
            for form in self._forms.get(data[start : start + length], ()):
                if end := _end(form, data, start):
                    yield start, end


def _parts(value: bytes) -> set[bytes]:
    """A key file or a database URL is often printed in part."""
    parts = {value.strip()}
    if password := compiled(rb"://[^:/@]*:([^/]+)@").search(value):
        parts |= {password[1], unquote_to_bytes(password[1])}
    if b"\n" in value.strip() or value.startswith(b"{"):
        parts |= set(filter(is_random, compiled(rb"[A-Za-z0-9+/]{32,}").findall(value.replace(b"\\n", b"\n"))))
    return parts


def _is_trivial(value: bytes) -> bool:
    too_short = len(value) < _SHORTEST or (value.isalpha() and len(value) < 6) or (value.isdigit() and len(value) < 8)
    return too_short or (len(value) < 16 and is_stock(value)) or value in b"[REDACTED]"


def _forms(value: bytes) -> Iterator[_Form]:
    is_token = compiled(rb"[\w+/=.-]+").fullmatch(value) and is_random(value[_HEAD:_TELLING])
    share = min(1, _TELLING / len(value)) if is_token else 1
    text = value.decode(errors="replace")
    escaped = json.dumps(text)[1:-1]
    written = [escaped, escaped.replace("/", "\\/"), json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1]]
    written += [quote(value), quote(value, safe=""), quote_plus(value), shlex.quote(text).strip("'")]
    if len(value) >= 8:
        written += [value.hex(), value.hex().upper(), text[::-1]]
    for form in {value, *(form.encode() for form in written)}:
        if len(form) >= _SHORTEST:
            yield _Form(form, round(len(form) * share))
    # Inside longer data a value falls on any of three alignments. Its edge characters depend on its neighbours.
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + value)[(shift * 8 + 5) // 6 : (shift + len(value)) * 8 // 6]
        if len(encoded) >= 8:
            for form in (encoded, encoded.translate(bytes.maketrans(b"+/", b"-_"))):
                yield _Form(form, round(len(form) * share), base64=True)


def _end(form: _Form, data: bytes, start: int) -> int | None:
    text = form.text
    end = start + len(text) if data.startswith(text, start) else _end_if_wrapped_or_cut(form, data, start)
    if end and form.base64:
        tail = compiled(_BASE64_TAIL).match(data, end)
        return tail.end() if tail else end
    if end and len(text) < _HEAD and not compiled(rb"[a-zA-Z]\d+[a-zA-Z]|[!@#$%^&*]").search(text):
        before = b"" if data[max(0, start - 2) : start - 1] == b"\\" else data[max(0, start - 1) : start]
        return None if before.isalnum() or data[end : end + 1].isalnum() else end
    return end


def _end_if_wrapped_or_cut(form: _Form, data: bytes, start: int) -> int | None:
    matched, end = 0, start
    for at, byte in enumerate(data[start : start + 2 * len(form.text)], start):
        if matched < len(form.text) and byte == form.text[matched]:
            matched, end = matched + 1, at + 1
        elif byte not in b"\r\n":
            break
    return end if matched >= form.telling else None
