"""Events, from before they are acknowledged until they are handled."""

import json

from shmobster.conversation.incoming import Event
from shmobster.store.codec import dump, load
from shmobster.store.database import Store

REMEMBER_SECONDS = 7 * 86_400  # Slack stops redelivering after a day


class Inbox:
    def __init__(self, store: Store, door: str) -> None:
        self._store, self._door = store, door

    def has_seen(self, event: Event) -> bool:
        return self._store.query("SELECT 1 FROM events WHERE key = ?", event.key).fetchone() is not None

    def add(self, event: Event) -> None:
        with self._store.transaction(durable=True):
            sql = "INSERT INTO events (key, door, at, event) VALUES (?, ?, ?, ?)"
            self._store.write(sql, event.key, self._door, self._store.clock(), dump(event))

    def begin(self, event: Event) -> None:
        self._store.write("UPDATE events SET attempts = attempts + 1 WHERE key = ?", event.key)

    def in_hand(self, key: str) -> Event | None:
        row = self._store.query("SELECT event FROM events WHERE key = ? AND event IS NOT NULL", key).fetchone()
        return load(Event, json.loads(row["event"])) if row else None

    def finish(self, event: Event) -> None:
        self._store.write("UPDATE events SET event = NULL WHERE key = ?", event.key)

    def unhandled(self) -> list[tuple[Event, int]]:
        """What the last run left, oldest first, each with how often work on it has begun."""
        sql = "SELECT event, attempts FROM events WHERE door = ? AND event IS NOT NULL ORDER BY rowid"
        return [(load(Event, json.loads(event)), attempts) for event, attempts in self._store.query(sql, self._door)]

    def prune(self) -> None:
        self._store.write("DELETE FROM events WHERE event IS NULL AND at < ?", self._store.clock() - REMEMBER_SECONDS)
