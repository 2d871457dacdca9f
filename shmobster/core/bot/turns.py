"""The queue of turns: in order within a thread, side by side across threads, and fair between channels."""

from collections import Counter, deque
from collections.abc import Callable

from shmobster.conversation.incoming import Event, Place

MAX_RUNNING = 320
MAX_RUNNING_IN_CHANNEL = 256  # below the whole, so that one channel cannot take every slot
MAX_WAITING = 10_000
MAX_WAITING_IN_CHANNEL = 2_000


class TurnQueue:
    def __init__(self, start: Callable[[Event], None]) -> None:
        self._start = start
        self._threads: dict[Place, deque[Event]] = {}
        self._ready: dict[str, deque[Place]] = {}  # by channel, in the order that channels are served
        self._busy: set[Place] = set()
        self.running: Counter[str] = Counter()
        self.waiting: Counter[str] = Counter()
        self.paused = False

    def is_full(self, channel: str) -> bool:
        return self.waiting[channel] >= MAX_WAITING_IN_CHANNEL or self.waiting.total() >= MAX_WAITING

    def add(self, event: Event) -> None:
        place = event.place
        if place not in self._threads and place not in self._busy:
            self._ready.setdefault(place.channel, deque()).append(place)
        self._threads.setdefault(place, deque()).append(event)
        self.waiting[place.channel] += 1
        self._fill()

    def finished(self, place: Place) -> None:
        self._busy.remove(place)
        self.running[place.channel] -= 1
        if place in self._threads:
            self._ready.setdefault(place.channel, deque()).append(place)
        self._fill()

    def waiting_in(self, place: Place) -> list[Event]:
        return list(self._threads.get(place, ()))

    def withdraw(self, event: Event) -> None:
        place = event.place
        self._take(event)
        if place not in self._threads and place not in self._busy:
            self._ready[place.channel].remove(place)
            if not self._ready[place.channel]:
                del self._ready[place.channel]

    def _take(self, event: Event) -> None:
        self._threads[event.place].remove(event)
        self.waiting[event.place.channel] -= 1
        if not self._threads[event.place]:
            del self._threads[event.place]

    def _fill(self) -> None:
        while not self.paused and len(self._busy) < MAX_RUNNING:
            channel = next((c for c in self._ready if self.running[c] < MAX_RUNNING_IN_CHANNEL), None)
            if channel is None:
                return
            places = self._ready.pop(channel)
            event = self._threads[places.popleft()][0]
            if places:
                self._ready[channel] = places  # to the back of the line
            self._take(event)
            self._busy.add(event.place)
            self.running[channel] += 1
            self._start(event)
