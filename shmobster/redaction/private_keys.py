"""Private keys: whole or cut short, with any prefix on their lines, or with no armour at all."""

import re
from collections.abc import Iterable

from shmobster.redaction.heuristics import compiled, is_random
from shmobster.redaction.shape import Shape, Span

_LABEL = rb"[A-Z0-9 ]{0,24}(?:PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-{4,5}"
_LINE = rb"(?:(?<=\\[nr])|(?<![A-Za-z0-9+/\\]))[A-Za-z0-9+/]{20,}+={0,2}"
_LAST_LINE = rb"(?:\s|\\[nr]){1,40}[A-Za-z0-9+/]{1,19}={1,2}"
_MAX_GAP = 200  # between two lines of a key: indentation, quotes, or what grep and a logger put in front
_MAX_KEY = 16_384
# How PKCS#1, PKCS#8, SEC1 and OpenSSH keys start, and an armoured key that was encoded again.
_BARE = (
    rb"\b(?:MII[A-Za-z0-9+/]{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)|MIG[A-Za-z]AgEAMB[AM]GByqGSM49|MHcCAQEEI"
    rb"|MC4CAQAwBQYDK2V[uw]BCIEI|b3BlbnNzaC1rZXktdjE|LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NI))"
)


def _lines(data: bytes, start: int, end: int) -> list[Span]:
    return [line.span() for line in compiled(_LINE).finditer(data, start, end) if is_random(line[0])]


def _trimmed_end(data: bytes, start: int, end: int) -> int:
    """Before the line end, real or escaped, that precedes a footer."""
    return start + len(data[start:end].rstrip().removesuffix(b"\\n"))


def _after_header(found: re.Match[bytes]) -> Iterable[Span]:
    data, start = found.string, found.end()
    rule = data.find(b"----", start, start + _MAX_KEY)
    end = rule if rule >= 0 else start + _MAX_KEY
    lines = _lines(data, start, end)
    if not lines or lines[0][0] - start > _MAX_GAP:
        return []
    if data.startswith((b"-----END", b"------END", b"---- END"), end):
        return [(lines[0][0], _trimmed_end(data, start, end))]
    last = lines[0][1]
    for begins, ends in lines[1:]:
        if begins - last > _MAX_GAP:
            break
        last = ends
    short = compiled(_LAST_LINE).match(data, last)
    return [(lines[0][0], short.end() if short else last)]


def _before_footer(found: re.Match[bytes]) -> Iterable[Span]:
    """What `tail` leaves of a key."""
    data, end = found.string, found.start()
    floor = max(0, end - _MAX_KEY)
    first = end
    for begins, ends in reversed(_lines(data, max(floor, data.rfind(b"----", floor, end)), end)):
        if first - ends > _MAX_GAP or (first < end and b"\n\n" in data[ends:first]):
            break
        first = begins
    return [(first, _trimmed_end(data, first, end))] if first < end else []


SHAPES = (
    Shape(rb"-{4} ?BEGIN " + _LABEL, rb"-{4} ?BEGIN " + _LABEL, _after_header),
    Shape(rb"-{5}END " + _LABEL, rb"-{5}END " + _LABEL, _before_footer),
    Shape(
        _BARE,
        _BARE + rb"[A-Za-z0-9+/]{16,}+(?:(?:\r?\n|\\n)[ \t]{0,40}[A-Za-z0-9+/]{20,}+)*+(?:" + _LAST_LINE + rb"|=*)",
        lambda found: [found.span()],
    ),
    Shape(
        rb"Private-Lines: \d", rb"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]++\r?\n)*[A-Za-z0-9+/=]++)(?![\w-])"
    ),  # PuTTY
    Shape(rb'"(?:d|p|q|dp|dq|qi|k)": ?"[\w-]{40}', rb'"(?:d|p|q|dp|dq|qi|k)": ?"((?![0-9a-f]+")[\w-]{42,}+)"'),  # JWK
)
