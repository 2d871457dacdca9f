"""A thread's turns as the model sees them, saved after each step."""

import json
from dataclasses import replace

from shmobster.conversation.incoming import Event, Place
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.waterfall.history import Entry, Prompt, Reply, ToolResults

MAX_TURNS = 40  # loaded besides the first, which holds the thread's root
_KINDS: dict[str, type[Entry]] = {"prompt": Prompt, "reply": Reply, "results": ToolResults}
_NAMES = {kind: name for name, kind in _KINDS.items()}
_CUT_SHORT = "The turn was stopped before this call returned. It may or may not have run."


class Transcript:
    def __init__(self, store: Store, event: Event) -> None:
        self._store, self._event = store, event
        sql = "SELECT id, key, ts FROM turns WHERE channel = ? AND thread = ? ORDER BY id"
        turns = store.query(sql, event.place.channel, event.place.thread).fetchall()
        self._turn: int | None = next((turn["id"] for turn in turns if turn["key"] == event.key), None)
        earlier = [turn for turn in turns if turn["key"] != event.key]
        self.keys = {turn["key"] for turn in earlier}
        self.seen_until: str = max((turn["ts"] for turn in earlier), default="")
        first_and_newest = earlier[:1] + earlier[1:][-MAX_TURNS:]
        self._earlier = [entry for turn in first_and_newest for entry in _closed(self._load(turn["id"]))]
        self.current = self._load(self._turn) if self._turn else []

    @property
    def history(self) -> tuple[Entry, ...]:
        return (*self._earlier, *self.current)

    @property
    def steps(self) -> int:
        return sum(isinstance(entry, Reply) for entry in self.current)

    def quote(self, sections: list[str]) -> None:
        """Put reference text before this turn's prompt. It is not saved, so a forgotten note does not live on."""
        if sections and isinstance(prompt := self.current[0], Prompt):
            self.current[0] = replace(prompt, text="\n".join([*sections, prompt.text]))

    def add(self, entry: Entry) -> None:
        store, event = self._store, self._event
        with store.transaction():
            turn = self._turn or store.write(
                "INSERT INTO turns (key, channel, thread, asker, ts, at) VALUES (?, ?, ?, ?, ?, ?)",
                *(event.key, event.place.channel, event.place.thread, event.person.id, event.ts, store.clock()),
            ).lastrowid  # fmt: skip
            store.write("INSERT INTO transcript (turn, entry) VALUES (?, ?)", turn, {_NAMES[type(entry)]: dump(entry)})
        self._turn = turn
        self.current.append(entry)

    def _load(self, turn: int) -> list[Entry]:
        rows = self._store.query("SELECT entry FROM transcript WHERE turn = ? ORDER BY id", turn)
        return [load(_KINDS[name], data) for row in rows for name, data in json.loads(row["entry"]).items()]


def _closed(entries: list[Entry]) -> list[Entry]:
    """Vendors reject a tool call that has no result."""
    last = entries[-1] if entries else None
    if isinstance(last, Reply) and last.calls:
        return [*entries, ToolResults((_CUT_SHORT,) * len(last.calls))]
    return entries


def prune_transcripts(store: Store, days: float) -> None:
    store.write(
        "DELETE FROM turns WHERE (channel, thread) IN "
        "(SELECT channel, thread FROM turns GROUP BY channel, thread HAVING max(at) < ?)",
        store.clock() - days * 86_400,
    )


def exchanges_in(store: Store, place: Place, limit: int) -> list[dict[str, str]]:
    """What was last asked and answered in a thread, oldest first."""
    rows = store.query(
        "SELECT asked, answered FROM turns JOIN exchanges ON turn = turns.id WHERE channel = ? AND thread = ? "
        "ORDER BY turns.id DESC LIMIT ?",
        *(place.channel, place.thread, limit),
    )
    return [dict(row) for row in rows][::-1]
