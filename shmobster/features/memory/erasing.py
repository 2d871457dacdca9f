"""Takes a forgotten note out of everything else in the store."""

import json
import re
from typing import Any

import anyio

from shmobster.core.agent.transcript import note_erasure
from shmobster.features.memory.index import pairs
from shmobster.store.database import Store

FORGOTTEN = "[forgotten]"
MIN_QUOTE = 8  # characters; anything shorter cannot be told from ordinary text
_MERGE_PAGES = 64  # of an index, between turns of the event loop
_MAX_STRUCTURE = 2000  # bytes, of which a level takes at least two
_TRIES = 20  # a tenth of a second apart


async def erase_quotes(store: Store, channel: str, text: str, *, since: float, source: str) -> None:
    """Rewrite the turns that could have quoted the note: the one that it came from, and all since."""
    text = text.rstrip(".!")
    if len(text) < MIN_QUOTE:
        return
    spellings = (json.dumps(text, ensure_ascii=False)[1:-1], text)
    quote = re.compile("|".join(map(re.escape, spellings)).replace("<", "(?:<|&lt;)"), re.IGNORECASE)
    sql = "SELECT id FROM turns WHERE channel = ? AND (at >= ? OR key = ?)"
    for (turn,) in store.query(sql, channel, since, source).fetchall():
        for row in store.query("SELECT id, entry FROM transcript WHERE turn = ?", turn).fetchall():
            entry = json.loads(row["entry"])
            if (clean := _without(quote, entry)) != entry:
                store.write("UPDATE transcript SET entry = ? WHERE id = ?", clean, row["id"])
                note_erasure(store, turn)
        for row in store.query("SELECT asked, answered FROM exchanges WHERE turn = ?", turn).fetchall():
            if quote.search(row["asked"]) or quote.search(row["answered"]):
                asked, answered = (quote.sub(FORGOTTEN, part) for part in row)
                sql = "UPDATE exchanges SET asked = ?, answered = ?, pairs = ? WHERE turn = ?"
                store.write(sql, asked, answered, pairs(f"{asked} {answered}"), turn)
        await anyio.lowlevel.checkpoint()


def _without(quote: re.Pattern[str], value: Any, field: str = "") -> Any:
    """A transcript entry without the quote, and still in a shape that a vendor accepts."""
    if field == "native":  # signed by its vendor, so it is kept whole or not at all
        return {} if quote.search(json.dumps(value, ensure_ascii=False)) else value
    if field == "arguments":
        return "{}" if quote.search(value) else value
    if isinstance(value, dict):
        return {key: _without(quote, item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(quote, item, field) for item in value]
    return quote.sub(FORGOTTEN, value) if field in ("text", "texts") else value


async def erase_remains(store: Store) -> bool:
    """Drop deleted words from the indexes and the write-ahead log. False if a reader keeps the log in use."""
    await compact(store, "notes_index")
    await compact(store, "exchanges_index")
    for _ in range(_TRIES):
        if _empty_log(store):
            return True
        await anyio.sleep(0.1)
    return False


async def compact(store: Store, index: str) -> None:
    """FTS5 only marks a row as deleted. Its words stay in the file until the index is merged or rebuilt.

    A merge can be done in slices, so it is preferred. But in a tiny index it can keep deleted words, and in SQLite
    3.40 each one adds a level to the index's structure record (id 10), which is unreadable past 2,000 levels.
    """
    sql = f"SELECT count(*), (SELECT length(block) FROM {index}_data WHERE id = 10) FROM {index}_data"
    pages, structure = store.query(sql).fetchone()
    if pages <= _MERGE_PAGES or structure > _MAX_STRUCTURE:
        store.query(f"INSERT INTO {index} ({index}) VALUES ('rebuild')")
        return
    step = -_MERGE_PAGES  # a negative count starts a merge of everything
    while _merge(store, index, step):
        step = _MERGE_PAGES
        await anyio.lowlevel.checkpoint()


def _merge(store: Store, index: str, pages: int) -> bool:
    """False if nothing was left to do, which FTS5 shows by changing fewer than two rows."""
    before = store.query("SELECT total_changes()").fetchone()[0]
    store.query(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", pages)
    return bool(store.query("SELECT total_changes() - ? >= 2", before).fetchone()[0])


def _empty_log(store: Store) -> bool:
    # SQLite would wait for readers, and hold up every other task meanwhile.
    usual = store.query("PRAGMA busy_timeout").fetchone()[0]
    store.query("PRAGMA busy_timeout = 0")
    try:
        busy, *_ = store.query("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    finally:
        store.query(f"PRAGMA busy_timeout = {usual}")
    return not busy
