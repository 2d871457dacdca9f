"""What people have asked the bot to remember, in one channel."""

import sqlite3
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.core.agent.transcript import erase_topic
from shmobster.core.ids import new_id
from shmobster.core.labels import labelled
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError
from shmobster.features.memory.erasing import FORGOTTEN, erase_quotes, erase_remains
from shmobster.features.memory.index import IdRange, pairs, terms
from shmobster.redaction.hidden import strip_hidden
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent

MAX_LENGTH = 1000  # characters in one note
MAX_RECALLED = 12
RECALL_BUDGET = 4000  # characters, for all the notes of one turn
STANDING = 4  # trusted users' newest notes, which are recalled whatever was asked
_TRUSTED_SHARE = 8  # of MAX_RECALLED, before the others have their turn


@dataclass(frozen=True)
class MemoryServices:
    """What notes and the search of threads take."""

    store: Store
    ledger: Ledger
    outbox: Outbox


@dataclass(frozen=True)
class Note:
    id: str
    author: str
    at: float
    text: str
    trusted: bool  # its author was trusted then, and still is


async def erase_notes_of(store: Store, author: str, _threads: list[Place]) -> None:
    """Delete all of one person's notes, in every channel, with their copies."""
    for row in store.query("SELECT * FROM notes WHERE author = ? AND text IS NOT NULL", author).fetchall():
        await erase_quotes(store, row["channel"], row["text"], since=row["at"], source=row["key"])
        store.write("UPDATE notes SET text = NULL, pairs = NULL, forgotten_in = 'erase' WHERE id = ?", row["id"])
    await erase_remains(store)


def topic_of(name: str) -> str:
    """The topic under which a note is in a transcript."""
    return f"note {name}"


class Notes:
    def __init__(self, call: Call, services: MemoryServices) -> None:
        self._call, self._services = call, services
        self._store, self._channel = services.store, call.place.channel

    def add(self, text: str) -> str:
        """Keep the asker's words, once for each message. Returns the note's id."""
        call, store, author = self._call, self._store, self._call.asker
        if earlier := store.query("SELECT name FROM notes WHERE key = ?", call.origin).fetchone():
            return str(earlier["name"])
        text = store.redactor.redact(strip_hidden(text).strip())
        if author.is_bot:
            raise ActionError("Only people can leave notes.")
        if not text:
            raise ActionError("There is nothing to remember. Write `remember: TEXT`.")
        if len(text) > MAX_LENGTH:
            raise ActionError(f"Not kept: a note holds up to {MAX_LENGTH:,} characters, and this has {len(text):,}.")
        name, trusted = self._unused_id(), call.config.trusts(author)
        with store.transaction(durable=True):
            store.query(
                "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                *(self._shelf(trusted=trusted).last() + 1, name, call.origin, self._channel),
                *(author.id, author.at_keyboard, trusted, store.clock(), text, pairs(text)),
            )
            self._services.ledger.record(self._call, LedgerEvent.REMEMBERED, "note", name)
        return name

    async def forget(self, name: str) -> bool:
        """Delete a note and its copies. False if another program's hold on the store delays the last of that."""
        call, store, person = self._call, self._store, self._call.asker
        row = store.query("SELECT * FROM notes WHERE name = ? AND channel = ?", name, self._channel).fetchone()
        if row is None or row["forgotten_in"] not in (None, call.key):
            raise ActionError(f"This channel has no note {name}. `notes` lists them.")
        if row["text"] is not None:
            if person.is_bot or not (person.id == row["author"] or call.config.trusts(person)):
                raise ActionError(f"Only its author or a trusted user can delete note {name}.")
            await erase_quotes(store, self._channel, row["text"], since=row["at"], source=row["key"])
            with store.transaction(durable=True):
                sql = "UPDATE notes SET text = NULL, pairs = NULL, forgotten_in = ? WHERE id = ?"
                store.write(sql, call.key, row["id"])
                erase_topic(store, self._channel, topic_of(name), labelled("notes", FORGOTTEN))
                self._services.ledger.record(self._call, LedgerEvent.FORGOT, "note", name)
        return await erase_remains(store)

    def count(self) -> int:
        sql = "SELECT count(*) FROM notes WHERE channel = ? AND text IS NOT NULL"
        return int(self._store.query(sql, self._channel).fetchone()[0])

    def any(self) -> bool:
        return bool(self.newest(1))

    def newest(self, limit: int, skip: int = 0) -> list[Note]:
        sql = "SELECT * FROM notes WHERE channel = ? AND text IS NOT NULL ORDER BY at DESC LIMIT ? OFFSET ?"
        return [self._note(row) for row in self._store.query(sql, self._channel, limit, skip)]

    def search(self, *texts: str, limit: int) -> list[Note]:
        """Notes that share words with the texts, of which the first matters most. Trusted ones come first."""
        words = terms(*texts)
        found = [row for trusted in (True, False) for row in self._shelf(trusted=trusted).search(words, limit)]
        return sorted(self._load(found), key=lambda note: not note.trusted)

    def recall(self, *texts: str) -> list[Note]:
        """What a turn is given, within the budget. No number of other notes can crowd out a trusted one."""
        found = self.search(*texts, limit=MAX_RECALLED)
        trusted = [note for note in found if note.trusted]
        others = [note for note in found if not note.trusted]
        kept: dict[str, Note] = {}
        room = RECALL_BUDGET
        for note in (*trusted[:_TRUSTED_SHARE], *others[:1], *self._standing(), *others[1:], *trusted):
            if note.text not in kept and len(note.text) <= room and len(kept) < MAX_RECALLED:
                kept[note.text] = note
                room -= len(note.text)
        return sorted(kept.values(), key=lambda note: not note.trusted)

    def _standing(self) -> list[Note]:
        shelf = self._shelf(trusted=True)
        rows = self._store.query(
            "SELECT * FROM notes NOT INDEXED WHERE id BETWEEN ? AND ? AND channel = ? AND text IS NOT NULL "
            "ORDER BY id DESC LIMIT ?",
            *(shelf.floor, shelf.ceiling, self._channel, STANDING),
        )
        return [note for note in map(self._note, rows) if note.trusted]

    def _load(self, ids: list[int]) -> list[Note]:
        sql = "SELECT * FROM notes WHERE id = ? AND channel = ?"
        return [self._note(row) for one in ids for row in self._store.query(sql, one, self._channel)]

    def _note(self, row: sqlite3.Row) -> Note:
        author = Person(row["author"], at_keyboard=bool(row["at_keyboard"]))
        trusted = bool(row["trusted"]) and self._call.config.trusts(author)
        return Note(row["name"], author.id, row["at"], row["text"], trusted)

    def _shelf(self, *, trusted: bool) -> IdRange:
        return IdRange(self._store, "notes", f"{self._channel} trusted" if trusted else self._channel)

    def _unused_id(self) -> str:
        """It holds a digit, so that `forget it` and its like stay ordinary sentences."""
        while (name := new_id()).isalpha() or self._store.query("SELECT 1 FROM notes WHERE name = ?", name).fetchone():
            pass
        return name
