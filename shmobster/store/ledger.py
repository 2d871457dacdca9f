"""Who did what, where, and how it ended. Each row's hash covers the row before it."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from shmobster.call import Call
from shmobster.errors import StoreError
from shmobster.store.database import Store

_HEAD_DIGITS = 32
COLUMNS = ("seq", "at", "channel", "thread", "user", "event", "kind", "request", "origin", "what", "outcome", "hash")


class LedgerEvent(StrEnum):
    """What a row records."""

    STARTED = "started"
    RAN = "ran"
    SKIPPED = "skipped"
    REFUSED = "refused"
    PARKED = "parked"
    APPROVED = "approved"
    DENIED = "denied"
    REJECTED = "rejected"  # someone who may not decide tried to
    EXPIRED = "expired"
    VOID = "void"
    WITHDRAWN = "withdrawn"
    PREVIEWED = "previewed"
    STOPPED = "stopped"
    JOB_ENDED = "job ended"  # a background job, whose start has a row of `ran`
    VETTED = "vetted"
    VERIFIED = "verified"
    LOADED = "loaded"
    ROLLED_BACK = "rolled back"
    RETIRED = "retired"
    REMEMBERED = "remembered"
    FORGOT = "forgot"
    RESTORED = "restored"


class Status(StrEnum):
    """How an action ended, or that it has not."""

    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"
    WAITING = "waiting"
    HELD = "held"  # in the ledger only: waiting, for a cause that no `allow` pattern would remove
    UNKNOWN = "unknown"  # it was cut short, so it may have done part of its work


@dataclass(frozen=True)
class Filter:
    channel: str | None = None
    user: str | None = None
    event: str | None = None
    request: str | None = None
    since: float | None = None
    until: float | None = None
    text: str | None = None


@dataclass(frozen=True)
class Head:
    """A row whose hash vouches for itself and all before it."""

    seq: int
    hash: str
    at: float

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash[:_HEAD_DIGITS]}"


def link(previous: str, fields: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps([previous, *fields]).encode()).hexdigest()


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(
        self, call: Call, event: LedgerEvent, kind: str, what: str, outcome: str = "", status: Status | None = None
    ) -> None:
        """Add a row in the name of the call's asker. `kind` is the action's, and `outcome` is for people to read."""
        store, place = self._store, call.place
        texts = (place.channel, place.thread, call.asker.id, event.value, kind, call.request_id, call.origin)
        clean = store.redactor.tree((*texts, what, outcome))
        with store.transaction():
            seq, previous = store.query("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1").fetchone() or (0, "")
            fields = (seq + 1, float(store.clock()), *clean)
            sql = f"INSERT INTO ledger VALUES ({'?, ' * len(fields)}?, ?)"
            store.query(sql, *fields, link(previous, fields), status.value if status else "")

    def head(self, before: float = math.inf) -> Head | None:
        """The newest row, or the newest that was written before a time."""
        row = self._store.query("SELECT seq, hash, at FROM ledger WHERE at < ? ORDER BY seq DESC LIMIT 1", before)
        return next((Head(*found) for found in row), None)

    def restored_at(self) -> float:
        """When the store was last restored, or 0. It has forgotten work from before then, which must not be redone."""
        sql = "SELECT coalesce(max(at), 0) FROM ledger WHERE event = ?"
        return float(self._store.query(sql, LedgerEvent.RESTORED.value).fetchone()[0])

    def require_head(self, seq: int, start_of_hash: str) -> None:
        """Raises StoreError unless the ledger has a row with this number and hash."""
        row = self._store.query("SELECT hash FROM ledger WHERE seq = ?", seq).fetchone()
        if row is None:
            raise StoreError(f"The ledger is broken: it ends before row {seq}, so rows were removed.")
        if not row["hash"].startswith(start_of_hash):
            raise StoreError(f"The ledger is broken: row {seq} is not the one in that head, so it was rewritten.")

    def verify(self) -> tuple[int, str]:
        """Follow the whole chain. Returns the number of rows and the last hash."""
        count, previous = 0, ""
        for *fields, stored in self._store.query(f"SELECT {', '.join(COLUMNS)} FROM ledger ORDER BY seq"):
            count += 1
            if fields[0] != count:
                raise StoreError(f"The ledger is broken: row {count} is missing.")
            if link(previous, fields) != stored:
                raise StoreError(f"The ledger is broken: row {count} was changed after it was written.")
            previous = stored
        return count, previous

    def select(self, where: Filter, limit: int | None) -> Iterator[sqlite3.Row]:
        """The newest `limit` rows that match, oldest first, with `at` in ISO 8601."""
        tests = {
            "channel = ?": where.channel,
            "user = ?": where.user,
            "event = ?": where.event,
            "request = ? AND request != ''": where.request,
            "ledger.at >= ?": where.since,
            "ledger.at < ?": where.until,
            "instr(lower(what), lower(?))": where.text,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        columns = ["strftime('%Y-%m-%dT%H:%M:%f+00:00', at, 'unixepoch') AS at" if c == "at" else c for c in COLUMNS]
        sql = f"SELECT {', '.join(columns)} FROM ledger WHERE {' AND '.join(given) or 1} ORDER BY seq"
        if limit is None:
            yield from self._store.query(sql, *given.values())
        else:
            yield from reversed(self._store.query(f"{sql} DESC LIMIT ?", *given.values(), limit).fetchall())
