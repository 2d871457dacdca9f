"""What was asked and answered in a channel's threads. It lasts as long as their transcripts."""

import sqlite3
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.features.memory.index import IdRange, pairs, terms
from shmobster.store.database import Store

MAX_KEPT = 4000  # characters of a question, and of an answer
MAX_FOUND = 6
_EXCERPT = 500
_SELECT = "SELECT thread, asker, at, asked, answered FROM turns JOIN exchanges ON turn = turns.id WHERE channel = ?"


@dataclass(frozen=True)
class Exchange:
    thread: str
    asker: str
    at: float
    asked: str  # empty for a turn that carried a decision
    answered: str


class Threads:
    def __init__(self, call: Call, store: Store) -> None:
        self._store, self._place = store, call.place
        self._shelf = IdRange(self._store, "exchanges", call.place.channel)

    def add(self, turn_key: str, asked: str, answered: str) -> None:
        # Redacted before it is cut, since half a secret is no longer recognised.
        asked, answered = (self._store.redactor.redact(text)[:MAX_KEPT] for text in (asked, answered))
        self._store.query(
            "INSERT INTO exchanges SELECT ?, id, ?, ?, ? FROM turns WHERE key = ? ON CONFLICT DO NOTHING",
            *(self._shelf.last() + 1, asked, answered, pairs(f"{asked} {answered}"), turn_key),
        )

    def search(self, text: str) -> list[Exchange]:
        """The best matches in the channel's other threads, cut down to the part that matched."""
        words, sql = terms(text), f"{_SELECT} AND thread != ? AND exchanges.id = ?"
        rows = [
            row
            for found in self._shelf.search(words, MAX_FOUND * 8)
            for row in self._store.query(sql, self._place.channel, self._place.thread, found)
        ]
        return [_cut_down(row, words) for row in rows[:MAX_FOUND]]


def _cut_down(row: sqlite3.Row, words: list[str]) -> Exchange:
    asked, answered = (_excerpt(row[part], words) for part in ("asked", "answered"))
    return Exchange(row["thread"], row["asker"], row["at"], asked, answered)


def _excerpt(text: str, words: list[str]) -> str:
    """Whole lines, from the one that shares most words."""
    if len(text) <= _EXCERPT:
        return text
    lines = text.splitlines()
    best = max(range(len(lines)), key=lambda number: sum(word in lines[number].lower() for word in words))
    end, room = best + 1, _EXCERPT - len(lines[best])
    while end < len(lines) and (room := room - len(lines[end]) - 1) >= 0:
        end += 1
    before, after = "…\n" if best else "", "\n…" if end < len(lines) else ""
    return before + "\n".join(lines[best:end]) + after
