"""The queue of turns: in order within a thread, side by side across threads, and fair between channels."""

from collections import Counter, deque
from collections.abc import Callable

from shmobster.conversation.incoming import Event, Kind, Person, Place

MAX_RUNNING = 320
MAX_RUNNING_IN_CHANNEL = 256  # below the whole, so that one channel cannot take every slot
MAX_WAITING = 10_000
MAX_WAITING_IN_CHANNEL = 2_000
ASSURED = 2  # turns that a channel may have running, and as many waiting, however busy the others are


class TurnQueue:
    """Calls `start` for each event when its turn may begin."""

    def __init__(self, start: Callable[[Event], None]) -> None:
        self._start = start
        self._threads: dict[Place, deque[Event]] = {}
        self._ready: dict[str, deque[Place]] = {}  # by channel, in the order that channels are served
        self._busy: dict[Place, Person] = {}  # with the asker of the turn that runs there
        self.running: Counter[str] = Counter()
        self.waiting: Counter[str] = Counter()
        self.paused = False

    def is_full(self, channel: str) -> bool:
        own = self.waiting[channel]
        return own >= MAX_WAITING_IN_CHANNEL or (own >= ASSURED and self.waiting.total() >= MAX_WAITING)

    def add(self, event: Event) -> None:
        place = event.place
        if place not in self._threads and place not in self._busy:
            self._ready.setdefault(place.channel, deque()).append(place)
        self._threads.setdefault(place, deque()).append(event)
        self.waiting[place.channel] += 1
        self._fill()

    def finished(self, place: Place) -> None:
        """Make way for the thread's next turn."""
        del self._busy[place]
        self.running[place.channel] -= 1
        if place in self._threads:
            self._ready.setdefault(place.channel, deque()).append(place)
        self._fill()

    def promote_asker(self, place: Place) -> bool:
        """Make the next message from the running turn's asker the thread's next turn. False if there is none.

        A bot's messages are separate alerts, and no corrections, so they keep their place.
        """
        asker, waiting = self._busy[place], self._threads.get(place, deque())
        for event in () if asker.is_bot else waiting:
            if event.kind is Kind.MENTION and event.person.id == asker.id:
                waiting.remove(event)
                waiting.appendleft(event)
                return True
        return False

    def askers_in(self, place: Place) -> list[Person]:
        """Whose turns run or wait in the thread."""
        running = [self._busy[place]] if place in self._busy else []
        return [*running, *(event.person for event in self._threads.get(place, ()))]

    def is_waiting(self, event: Event) -> bool:
        """Whether the event's turn has yet to begin."""
        return event in self._threads.get(event.place, ())

    def asker_at_work(self, place: Place) -> Person | None:
        """Whose turn runs in the thread."""
        return self._busy.get(place)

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
        while not self.paused:
            most = MAX_RUNNING_IN_CHANNEL if len(self._busy) < MAX_RUNNING else ASSURED
            channel = next((c for c in self._ready if self.running[c] < most), None)
            if channel is None:
                return
            places = self._ready.pop(channel)
            event = self._threads[places.popleft()][0]
            if places:
                self._ready[channel] = places  # to the back of the line
            self._take(event)
            self._busy[event.place] = event.person
            self.running[channel] += 1
            self._start(event)
