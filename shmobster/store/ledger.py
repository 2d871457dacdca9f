"""Who did what, where, and how it ended. Each row's hash covers the row before it."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shmobster.conversation.incoming import Place
from shmobster.errors import StoreError
from shmobster.store.database import Store

COLUMNS = ("seq", "at", "channel", "thread", "user", "event", "kind", "request", "origin", "what", "outcome", "hash")


@dataclass(frozen=True)
class Entry:
    place: Place
    user: str
    event: str  # ran, refused, parked, approved, denied, rejected, expired, void, started, previewed
    kind: str  # of action
    what: str
    outcome: str = ""
    request: str = ""
    origin: str = ""  # the mention that began the work


@dataclass(frozen=True)
class Filter:
    channel: str | None = None
    user: str | None = None
    event: str | None = None
    request: str | None = None
    since: float | None = None
    until: float | None = None
    text: str | None = None


def link(previous: str, fields: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps([previous, *fields]).encode()).hexdigest()


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, entry: Entry) -> None:
        store = self._store
        texts = (entry.place.channel, entry.place.thread, entry.user, entry.event, entry.kind, entry.request)
        clean = store.redactor.tree((*texts, entry.origin, entry.what, entry.outcome))
        with store.transaction():
            seq, previous = store.query("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1").fetchone() or (0, "")
            fields = (seq + 1, float(store.clock()), *clean)
            store.query(f"INSERT INTO ledger VALUES ({'?, ' * len(fields)}?)", *fields, link(previous, fields))

    def verify(self) -> tuple[int, str]:
        """Follow the whole chain. Returns the number of rows and the last hash."""
        count, previous = 0, ""
        for *fields, stored in self._store.query("SELECT * FROM ledger ORDER BY seq"):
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
