"""Keeps both ends of a command's output in bounded memory, without the frames of its progress bars."""

import re
from bisect import bisect_right
from collections.abc import Callable

_MARGIN = 1 << 17  # bytes kept beyond what is shown, so that a secret is seen whole before the cut
_LONGEST_SECRET = 1 << 14
_SHORT_LINE, _LONGEST_HELD = 200, 1 << 15
_REWIND = re.compile(rb"\x1b\[\d{0,4}[GD]|\x08+")  # these start a frame, as a carriage return does
_TROUBLE = re.compile(rb"(?:error|fatal|fail|warn|denied|panic|exception)[^\r]{0,500}")
_MOST_TROUBLES = 10
_FEWEST_LINES, _NARROWEST, _CUT = 10, 160, " […] "
_LEFT_OUT = "[… progress frames left out …]".encode()


class HeadTailBuffer:
    """Output that fits the limit is kept as it is. Of more, first frames go, then parts of long lines or the middle."""

    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._room = 2 * limit + _MARGIN  # half the characters, at up to four bytes each
        self._exact = b""  # while all of it fits
        self._head, self._tail, self._line = bytearray(), bytearray(), b""
        self._has_gap = False

    def add(self, data: bytes) -> None:
        """Take the next piece of output."""
        self.size += len(data)
        self._exact = self._exact + data if self.size <= self._limit else b""
        whole, newline, self._line = (self._line + data).rpartition(b"\n")
        self._keep(_fold_lines(whole + newline))
        self._line = _fold(self._line)
        if len(self._line) > _LONGEST_HELD:
            self._keep(self._line)
            self._line = b""

    def text(self, clean: Callable[[str], str]) -> str:
        """The output, cleaned first and cut second. Nothing may be added meanwhile."""
        if self._has_gap:  # beside the gap there may be part of a secret, which the redactor cannot know
            head = clean(_decode(self._head))[:-_LONGEST_SECRET]
            tail = clean(_decode(self._tail + self._line))[_LONGEST_SECRET:]
        else:
            head = tail = clean(_decode(self._exact or self._head + self._tail + self._line))
            if len(head) <= self._limit:
                return head
            if narrowed := _narrowed(head, self._limit, self.size):
                return narrowed
        gap = f"\n[… the middle of {self.size:,} bytes of output is left out …]\n"
        half = max(1, (self._limit - len(gap)) // 2)
        return head[:half] + gap + tail[-half:]

    def latest(self) -> tuple[str, int]:
        """The newest output, not yet cleaned, and how many characters to drop from its start once it is."""
        kept = self._tail if self._has_gap else self._head + self._tail
        # An unfinished word may be the first half of a secret.
        ended = max(self._line.rfind(b"\r"), self._line.rfind(b" ")) + 1
        newest = (kept + self._line[:ended])[-3 * _LONGEST_SECRET :]
        return _decode(newest), _LONGEST_SECRET if len(newest) == 3 * _LONGEST_SECRET else 0

    def _keep(self, data: bytes) -> None:
        fits = self._room - len(self._head)
        self._head += data[:fits]
        self._tail += data[fits:]
        self._has_gap = self._has_gap or len(self._tail) > self._room
        del self._tail[: -self._room]


def _narrowed(text: str, limit: int, size: int) -> str:
    """Every line, with the longest cut just enough to fit; or nothing. A few of `ps aux` would crowd out the rest."""
    lines = text.removesuffix("\n").split("\n")
    note = f"[… in {size:,} bytes of output, the middle of each long line is left out …]\n"
    widths, room = range(_NARROWEST, limit), limit - len(note) - len(lines)
    if len(lines) < _FEWEST_LINES or room < 0:
        return ""
    fitting = bisect_right(widths, room, key=lambda width: sum(min(len(line), width) for line in lines))
    if not fitting:
        return ""
    width = widths[fitting - 1]
    end = width // 4
    cut = (line if len(line) <= width else line[: width - end - len(_CUT)] + _CUT + line[-end:] for line in lines)
    return "\n".join([*cut, note])


def _decode(data: bytes | bytearray) -> str:
    return data.decode(errors="replace")


def _fold_lines(data: bytes) -> bytes:
    if b"\r" not in data and b"\x1b" not in data and b"\x08" not in data:
        return data
    return b"\n".join([_fold(line) if len(line) > _SHORT_LINE else line for line in data.split(b"\n")])


def _fold(line: bytes) -> bytes:
    """A line that was drawn many times: its first and last frames, and any between that tell of trouble."""
    if len(line) <= _SHORT_LINE:
        return line
    framed = _REWIND.sub(b"\r", line) if b"\x1b" in line or b"\x08" in line else line
    if framed.count(b"\r") < 2 * _MOST_TROUBLES and _LEFT_OUT not in framed:
        return line
    body = framed.rstrip(b"\r")
    first, _, rest = body.lstrip(b"\r").partition(b"\r")
    between, *last = rest.rsplit(b"\r", 2)  # two, since the very last may be unfinished, or only wipe the line
    troubles: dict[bytes, None] = {}
    for _, found in zip(range(_MOST_TROUBLES), _TROUBLE.finditer(between.lower()), strict=False):
        troubles[between[between.rfind(b"\r", 0, found.start()) + 1 : found.end()]] = None
    last = [frame for frame in last if frame != _LEFT_OUT]
    return b"\r".join([first, *troubles, _LEFT_OUT, *last]) + framed[len(body) :][:1]
