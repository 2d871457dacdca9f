"""Keeps both ends of a command's output in bounded memory."""

from collections.abc import Callable

_MARGIN = 1 << 17  # bytes kept beyond what is shown, so that a secret is seen whole before the cut
_LONGEST_SECRET = 1 << 14


class HeadTailBuffer:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._room = 2 * limit + _MARGIN  # half the characters, at up to four bytes each
        self._head, self._tail = bytearray(), bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        fits = self._room - len(self._head)
        self._head += data[:fits]
        self._tail += data[fits:]
        del self._tail[: -self._room]

    def text(self, clean: Callable[[str], str]) -> str:
        """Cleaned first, and cut second."""
        if self.size == len(self._head) + len(self._tail):
            head = tail = clean((self._head + self._tail).decode(errors="replace"))
            if len(head) <= self._limit:
                return head
        else:  # beside the gap there may be part of a secret, which the redactor cannot know
            head = clean(self._head.decode(errors="replace"))[:-_LONGEST_SECRET]
            tail = clean(self._tail.decode(errors="replace"))[_LONGEST_SECRET:]
        gap = f"\n[… the middle of {self.size:,} bytes of output is left out …]\n"
        half = max(1, (self._limit - len(gap)) // 2)
        return head[:half] + gap + tail[-half:]
