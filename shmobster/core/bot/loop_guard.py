"""Keeps bots from talking each other into a loop."""

from collections import deque

from shmobster.conversation.incoming import Event, Place

MAX_IN_A_ROW = 5  # from bots in one thread, until a person speaks there
MAX_IN_WINDOW = 30  # from one bot in one channel
WINDOW_SECONDS = 600
_THREADS_REMEMBERED = 10_000


class BotLoopGuard:
    def __init__(self) -> None:
        self._in_a_row: dict[Place, int] = {}
        self._recent: dict[tuple[str, str], deque[float]] = {}

    def excess(self, event: Event, now: float) -> int:
        """Count the event. Returns how far past a limit it is, or 0."""
        in_a_row = self._in_a_row.pop(event.place, 0) + 1
        if not event.person.is_bot:
            return 0
        self._in_a_row[event.place] = in_a_row
        if len(self._in_a_row) > _THREADS_REMEMBERED:
            del self._in_a_row[next(iter(self._in_a_row))]
        recent = self._recent.setdefault((event.place.channel, event.person.id), deque(maxlen=MAX_IN_WINDOW + 2))
        recent.append(now)
        in_window = sum(now - at < WINDOW_SECONDS for at in recent)
        return max(0, in_a_row - MAX_IN_A_ROW, in_window - MAX_IN_WINDOW)
