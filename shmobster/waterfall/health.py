"""Whether a vendor may be dialled now."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import ceil
from weakref import WeakValueDictionary

import anyio

from shmobster.errors import StoreError
from shmobster.settings.vendor import Vendor
from shmobster.store.database import Store
from shmobster.waterfall.faults import COOL_SECONDS, Fault, Trouble

# A refusal comes quickly, so a burst waits this long behind its first call before the rest follow it.
_SCOUT_SECONDS, _FIRST_SCOUT_SECONDS = 0.25, 1.0


@dataclass
class Counters:
    """Since the bot started."""

    vendor: str
    ready: bool = True
    answers: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0


class Health:
    def __init__(self, vendor: Vendor, store: Store) -> None:
        self._store = store
        key = vendor.key or os.environ.get(f"{vendor.model.partition('/')[0].upper()}_API_KEY")
        self._account = hashlib.sha256(repr((vendor.model, vendor.api_base, key)).encode()).hexdigest()
        parked = store.query("SELECT trouble, until FROM parked_vendors WHERE account = ?", self._account).fetchone()
        self.trouble = Trouble[parked["trouble"]] if parked else None  # stays until it answers again
        self.until: float = parked["until"] if parked else 0
        self.asked_to_wait = False
        self.streak = 0  # of failures; those of calls that overlap count as one
        self.rejections = 0  # of questions, since its last answer
        self.setbacks = 0  # a call that began before the latest one says nothing new
        self._dials = self._dials_ended = 0
        self._turnstiles: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._has_answered = False
        self._scout_back: anyio.Event | None = None
        self._scout_deadline = 0.0

    @property
    def wait(self) -> float:
        return max(0, self.until - self._store.clock())

    @property
    def ready(self) -> bool:
        """After a rest, one call finds out whether it is back while the others go on down the list."""
        return not self.wait and not (self.trouble and self._dials)

    async def queue(self, channel: str) -> None:
        """Each turn of the event loop lets one call of each channel through, so that a burst holds up nothing else."""
        ended = self._dials_ended
        async with self._turnstiles.setdefault(channel, anyio.Lock()):
            if ended == self._dials_ended:
                await self.follow_scout()

    async def follow_scout(self, *, to_the_end: bool = False) -> None:
        if self._scout_back and (to_the_end or anyio.current_time() < self._scout_deadline):
            with anyio.move_on_after(None if to_the_end else self._scout_deadline - anyio.current_time()):
                await self._scout_back.wait()

    @contextmanager
    def dialling(self) -> Iterator[None]:
        back = None if self._dials else anyio.Event()
        if back:
            self._scout_back = back
            self._scout_deadline = anyio.current_time() + (
                _SCOUT_SECONDS if self._has_answered else _FIRST_SCOUT_SECONDS
            )
        self._dials += 1
        try:
            yield
        finally:
            self._dials, self._dials_ended = self._dials - 1, self._dials_ended + 1
            if back:
                self._scout_back = None
                back.set()

    def answered(self, setbacks_at_start: int) -> None:
        self._has_answered, self.rejections = True, 0
        if self.trouble and setbacks_at_start == self.setbacks:
            self.trouble, self.until, self.streak = None, 0, 0
            self._save("DELETE FROM parked_vendors WHERE account = ?")

    def failed(self, fault: Fault, setbacks_at_start: int) -> None:
        until, is_news = self._store.clock() + fault.rest, setbacks_at_start == self.setbacks
        if is_news:
            self.streak, self.setbacks = self.streak + 1, self.setbacks + 1
        if until > self.until:
            self.trouble, self.until, self.asked_to_wait = fault.trouble, until, fault.stated_wait is not None
            if fault.rest > COOL_SECONDS:
                self._save("REPLACE INTO parked_vendors VALUES (?, ?, ?)", fault.trouble.name, until)

    def __str__(self) -> str:
        if not (self.trouble and self.wait):
            return f"ready, after a rest ({self.trouble.words})" if self.trouble else "ready"
        if self.wait <= 2 * COOL_SECONDS:
            return f"cooling for {ceil(self.wait)} s ({self.trouble.words})"
        return f"parked until {datetime.fromtimestamp(self.until, UTC):%Y-%m-%d %H:%M} UTC ({self.trouble.words})"

    def _save(self, sql: str, *values: object) -> None:
        with suppress(StoreError):  # the next vendor can still answer; at worst a restart costs one more dial
            self._store.query(sql, self._account, *values)
