"""Tracks whether one account of a vendor may be dialled now."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from math import ceil
from weakref import WeakValueDictionary

import anyio

from shmobster.errors import StoreError
from shmobster.settings.vendor import Vendor
from shmobster.store.database import Store
from shmobster.waterfall.failures import COOL_SECONDS, CallError, Failure

# A refusal comes quickly, so a burst waits this long for its first call before the rest follow it.
_LEAD_SECONDS, _FIRST_LEAD_SECONDS = 0.25, 1.0


class Health:
    """An account's latest failure, and the rest that it was given."""

    def __init__(self, vendor: Vendor, store: Store) -> None:
        self._store = store
        key = vendor.key or os.environ.get(f"{vendor.model.partition('/')[0].upper()}_API_KEY")
        # Options and headers can hold a region or a key.
        identity = (vendor.model, vendor.api_base, key, *vendor.options.items(), *vendor.header_values.items())
        self._account = hashlib.sha256(repr(identity).encode()).hexdigest()
        parked = store.query("SELECT failure, until FROM parked_vendors WHERE account = ?", self._account).fetchone()
        self.failure = Failure[parked["failure"]] if parked else None  # stays until it answers again
        self.reported = self.failure  # what the operator knows of
        self.until: float = parked["until"] if parked else 0
        self.asked_to_wait = False
        self.streak = 0  # of failures; those of calls that overlap count as one
        self.rejections = 0  # of questions, since its last answer
        self.generation = 0  # rises with each failure; a call from an earlier one says nothing new
        self._dials = self._dials_ended = 0
        self._channel_locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._has_answered = False
        self._lead_call_ended: anyio.Event | None = None
        self._lead_deadline = 0.0

    @property
    def wait(self) -> float:
        """The seconds that are left of its rest."""
        return max(0, self.until - self._store.clock())

    @property
    def parked(self) -> bool:
        """Whether its rest is a long one."""
        return self.wait > 2 * COOL_SECONDS

    @property
    def ready(self) -> bool:
        """Whether to dial it. After a rest, one call finds out if it is back while the others go on down the list."""
        return not self.wait and not (self.failure and self._dials)

    async def queue(self, channel: str) -> None:
        """Let one call of each channel through in each turn of the event loop, so a burst holds up nothing else."""
        ended = self._dials_ended
        async with self._channel_locks.setdefault(channel, anyio.Lock()):
            if ended == self._dials_ended and self._lead_call_ended and anyio.current_time() < self._lead_deadline:
                with anyio.CancelScope(deadline=self._lead_deadline):
                    await self.wait_for_lead_call()

    async def wait_for_lead_call(self) -> None:
        """Wait for the first of the calls that are under way, whose result says whether others are worth making."""
        if self._lead_call_ended:
            await self._lead_call_ended.wait()

    @contextmanager
    def dialling(self) -> Iterator[None]:
        """Count a call as under way."""
        ended = None if self._dials else anyio.Event()
        if ended:
            self._lead_call_ended = ended
            self._lead_deadline = anyio.current_time() + (_LEAD_SECONDS if self._has_answered else _FIRST_LEAD_SECONDS)
        self._dials += 1
        try:
            yield
        finally:
            self._dials, self._dials_ended = self._dials - 1, self._dials_ended + 1
            if ended:
                self._lead_call_ended = None
                ended.set()

    def answered(self, generation: int) -> None:
        """End the rest, unless the account has failed since the call began."""
        self._has_answered, self.rejections = True, 0
        if self.failure and generation == self.generation:
            self.failure, self.reported, self.until, self.streak = None, None, 0, 0
            self.asked_to_wait = False
            self._save("DELETE FROM parked_vendors WHERE account = ?")

    def failed(self, error: CallError, generation: int) -> None:
        """Begin a rest, or lengthen it."""
        until = self._store.clock() + error.rest
        if is_news := generation == self.generation:
            self.streak, self.generation = self.streak + 1, self.generation + 1
        if until > self.until or (is_news and not self.parked):
            self.failure, self.until, self.asked_to_wait = error.failure, until, error.stated_wait is not None
            if error.rest > COOL_SECONDS:
                self._save("REPLACE INTO parked_vendors VALUES (?, ?, ?)", error.failure.name, until)

    def __str__(self) -> str:
        if not (self.failure and self.wait):
            return f"ready, after a rest ({self.failure.words})" if self.failure else "ready"
        if not self.parked:
            return f"cooling for {ceil(self.wait)} s ({self.failure.words})"
        return f"parked until {datetime.fromtimestamp(self.until, UTC):%Y-%m-%d %H:%M} UTC ({self.failure.words})"

    def _save(self, sql: str, *values: object) -> None:
        with suppress(StoreError):  # the next vendor can still answer; at worst a restart costs one more dial
            self._store.query(sql, self._account, *values)
