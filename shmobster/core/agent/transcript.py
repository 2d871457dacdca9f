"""A thread's turns as the model sees them, saved after each step.

Entries are only ever added, so that each request to a vendor begins with the one before. The two exceptions are a
compaction and the erasing of a forgotten note.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from shmobster.conversation.incoming import Event, Person, Place
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.waterfall.history import Entry, Prompt, Reply, ToolResults

_KINDS: dict[str, type[Entry]] = {"prompt": Prompt, "reply": Reply, "results": ToolResults}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_CUT_SHORT = "The turn was stopped before this call returned. It may or may not have run."


class Role(StrEnum):
    """Where an entry came from, which decides how long it outlasts compactions."""

    WORDS = "words"  # people's
    MODEL = "model"  # a reply, or the results of its calls
    REFERENCE = "reference"  # holds until its topic says something else
    DATA = "data"  # an attachment's text, or code's report with a command's output
    SUMMARY = "summary"  # of the steps that a compaction took out


@dataclass(frozen=True)
class Row:
    """One entry, and its place in the store once it is saved."""

    entry: Entry
    role: Role
    topic: str = ""
    id: int = 0
    turn: int = 0


def version_of(text: str) -> str:
    """A short digest, by which a text that the model already has is recognised."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] if text else ""


class Transcript:
    """One thread's entries, open for one turn to add to."""

    def __init__(self, store: Store, event: Event) -> None:
        self._store, self._event = store, event
        turns = store.query("SELECT * FROM turns WHERE channel = ? AND thread = ? ORDER BY id", *self._place).fetchall()
        own = next((turn for turn in turns if turn["key"] == event.key), None)
        earlier = [turn for turn in turns if turn is not own]
        self._turn: int = own["id"] if own else 0
        self._told_here: dict[str, str] = json.loads(own["told"]) if own else {}
        self.steps: int = own["steps"] if own else 0
        self.keys = {event.key, *(turn["key"] for turn in earlier)}
        self.asked_in = {turn["ts"] for turn in earlier}  # the messages that began the earlier turns
        self.takes_over = bool(earlier and earlier[-1]["handed_over"])
        self.preamble: str = next((turn["preamble"] for turn in reversed(turns) if turn["preamble"]), "")
        self.told = {topic: said for turn in turns for topic, said in json.loads(turn["told"]).items()}
        self.rows: list[Row] = []
        self._erasures = sum(turn["erasures"] for turn in turns)
        if turns:
            self.reload()
        if self.rows and not own and isinstance(last := self.rows[-1].entry, Reply) and last.calls:
            # Vendors reject a call that has no result.
            self.rows.append(
                self._insert(Row(ToolResults((_CUT_SHORT,) * len(last.calls)), Role.MODEL), self.rows[-1].turn)
            )

    @property
    def begun(self) -> bool:
        """Whether this turn has its opening."""
        return bool(self._turn)

    @property
    def history(self) -> tuple[Entry, ...]:
        """What the model is sent."""
        return tuple(row.entry for row in self.rows)

    @property
    def _place(self) -> tuple[str, str]:
        return self._event.place.channel, self._event.place.thread

    def reload(self) -> None:
        """Read the entries as the store has them, which is redacted."""
        rows = self._store.query(
            "SELECT transcript.* FROM turns JOIN transcript ON turn = turns.id WHERE channel = ? AND thread = ? "
            "ORDER BY turn = ?, turn, transcript.id",
            *(*self._place, self._turn),
        )
        self.rows = [
            Row(load(_KINDS[name], data), Role(row["role"]), row["topic"], row["id"], row["turn"])
            for row in rows
            for name, data in json.loads(row["entry"]).items()
        ]

    def follow_erasures(self) -> None:
        """Let go of whatever has been erased from the store since the entries were read."""
        sql = "SELECT total(erasures) FROM turns WHERE channel = ? AND thread = ?"
        if (erasures := self._store.query(sql, *self._place).fetchone()[0]) != self._erasures:
            self._erasures = erasures
            self.reload()

    def news(self, references: Iterable[Reference]) -> tuple[list[Row], dict[str, str]]:
        """The rows for those references that say something new, and the versions to pass to `add` with them."""
        rows, versions = [], {}
        for one in references:
            if (version := version_of(one.text)) != self.told.get(one.topic, ""):
                text = one.text or labelled("note", f"What you were told about {one.topic} no longer holds.")
                rows.append(Row(Prompt(text), Role.REFERENCE, one.topic))
                versions[one.topic] = version
        return rows, versions

    def add(self, rows: Sequence[Row], told: Mapping[str, str] | None = None, preamble: str = "") -> None:
        """Append rows, all or none. `told` has the version of each topic that they tell the model of."""
        if not (rows or told or preamble):
            return
        store, event = self._store, self._event
        steps = self.steps + sum(isinstance(row.entry, Reply) for row in rows)
        told_here = {**self._told_here, **(told or {})}
        with store.transaction():
            turn = self._turn or store.write(
                "INSERT INTO turns (key, channel, thread, asker, ts, at, origin) VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(event.key, *self._place, event.person.id, event.ts, store.clock(), event.origin or event.key),
            ).lastrowid or 0  # fmt: skip
            saved = [self._insert(row, turn) for row in rows]
            sql = "UPDATE turns SET steps = ?, told = ?, preamble = ? WHERE id = ?"
            store.query(sql, steps, json.dumps(told_here), preamble or self.preamble, turn)
        self._turn, self.steps, self._told_here, self.preamble = turn, steps, told_here, preamble or self.preamble
        self.told.update(told or {})
        self.rows += saved

    def rewrite(self, rows: Sequence[Row]) -> None:
        """Keep only these of the saved rows, as they are given."""
        before, kept = {row.id: row for row in self.rows}, {row.id for row in rows}
        with self._store.transaction():
            for gone in before.keys() - kept:
                self._store.query("DELETE FROM transcript WHERE id = ?", gone)
            for row in rows:
                if row != before[row.id]:
                    sql = "UPDATE transcript SET entry = ?, role = ?, topic = ? WHERE id = ?"
                    self._store.write(sql, _stored(row.entry), row.role.value, row.topic, row.id)
        self.rows = list(rows)

    def hand_over(self) -> None:
        """Record that the asker's next message carries this turn on."""
        self._store.query("UPDATE turns SET handed_over = 1 WHERE id = ?", self._turn)

    def _insert(self, row: Row, turn: int) -> Row:
        sql = "INSERT INTO transcript (turn, entry, role, topic) VALUES (?, ?, ?, ?)"
        saved = self._store.write(sql, turn, _stored(row.entry), row.role.value, row.topic)
        return replace(row, id=saved.lastrowid or 0, turn=turn)


def _stored(entry: Entry) -> dict[str, object]:
    return {_NAMES[type(entry)]: dump(entry)}


def erase_topic(store: Store, channel: str, topic: str, replacement: str) -> None:
    """Overwrite all that a topic has said in the channel's threads."""
    rows = "FROM transcript WHERE topic = ? AND turn IN (SELECT id FROM turns WHERE channel = ?)"
    for row, turn in store.query(f"SELECT id, turn {rows}", topic, channel).fetchall():
        store.write("UPDATE transcript SET entry = ? WHERE id = ?", _stored(Prompt(replacement)), row)
        note_erasure(store, turn)


def note_erasure(store: Store, turn: int) -> None:
    """Make a turn that is running in the same thread read its entries again."""
    store.query("UPDATE turns SET erasures = erasures + 1 WHERE id = ?", turn)


def has_asked(store: Store, place: Place, person: Person) -> bool:
    """Whether the person has had a turn in the thread."""
    sql = "SELECT 1 FROM turns WHERE channel = ? AND thread = ? AND asker = ?"
    return store.query(sql, place.channel, place.thread, person.id).fetchone() is not None


def words_in(store: Store, place: Place) -> list[str]:
    """What people have said in a thread, as the model has it."""
    rows = store.query(
        "SELECT json_extract(entry, '$.prompt.text') FROM turns JOIN transcript ON turn = turns.id "
        "WHERE channel = ? AND thread = ? AND role = ?",
        *(place.channel, place.thread, Role.WORDS.value),
    )
    return [row[0] for row in rows]


def prune_transcripts(store: Store, days: float) -> None:
    """Delete the threads that have been quiet for this long."""
    store.write(
        "DELETE FROM turns WHERE (channel, thread) IN "
        "(SELECT channel, thread FROM turns GROUP BY channel, thread HAVING max(at) < ?)",
        store.clock() - days * 86_400,
    )
    store.query("DELETE FROM preambles WHERE digest NOT IN (SELECT preamble FROM turns)")


def exchanges_in(store: Store, place: Place, limit: int) -> list[dict[str, str]]:
    """What was last asked and answered in a thread, oldest first."""
    rows = store.query(
        "SELECT asked, answered FROM turns JOIN exchanges ON turn = turns.id WHERE channel = ? AND thread = ? "
        "ORDER BY turns.id DESC LIMIT ?",
        *(place.channel, place.thread, limit),
    )
    return [dict(row) for row in rows][::-1]
