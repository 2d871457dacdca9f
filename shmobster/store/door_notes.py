"""What a door must remember across restarts, because its chat system does not."""

from contextlib import suppress

from shmobster.errors import StoreError
from shmobster.store.database import Store

REMEMBER_SECONDS = 90 * 86_400


class DoorNotes:
    """One door's `Notes`. A door must go on posting while the store is down, so until then a note is held in memory."""

    def __init__(self, store: Store, door: str) -> None:
        self._store, self._door = store, door
        self._unsaved: dict[str, str] = {}

    def recall(self, name: str) -> str:
        if name in self._unsaved:
            return self._unsaved[name]
        with suppress(StoreError):
            sql = "SELECT value FROM door_notes WHERE door = ? AND name = ?"
            if row := self._store.query(sql, self._door, name).fetchone():
                return str(row["value"])
        return ""

    def keep(self, name: str, value: str) -> None:
        self._unsaved[name] = value
        with suppress(StoreError):
            for note in list(self._unsaved.items()):
                sql = "INSERT OR REPLACE INTO door_notes VALUES (?, ?, ?, ?)"
                self._store.write(sql, self._door, *note, self._store.clock())
                del self._unsaved[note[0]]


def prune_door_notes(store: Store) -> None:
    """Forget the notes that no door has written for a long time."""
    store.write("DELETE FROM door_notes WHERE at < ?", store.clock() - REMEMBER_SECONDS)
