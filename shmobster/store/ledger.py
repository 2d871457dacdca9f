"""Who did what, where, and how it ended. Each row's hash covers the row before it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from shmobster.conversation.incoming import Place
from shmobster.store.database import Store

COLUMNS = ("seq", "at", "channel", "thread", "user", "event", "kind", "request", "origin", "what", "outcome")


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
