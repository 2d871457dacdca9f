"""Erases one person's messages and notes from the store."""

import re

from shmobster.conversation.incoming import Place
from shmobster.core.feature import Feature
from shmobster.store.database import Store


async def erase_person(store: Store, features: Feature, person: str) -> tuple[int, list[str]]:
    """Returns the number of threads whose transcripts were deleted, and notes on what was kept.

    A whole transcript goes, since the bot's answers and summaries repeat what the person said.
    """
    rows = store.query(
        "SELECT channel, thread, asker FROM turns WHERE asker = ?1 UNION ALL "
        "SELECT channel, thread, entry FROM transcript JOIN turns ON turn = turns.id WHERE instr(entry, ?1)",
        person,
    )
    whole_id = re.compile(rf"{re.escape(person)}(?![\w@-]|[.:]\w)")  # one id may be the start of another
    threads = list(dict.fromkeys(Place(channel, thread) for channel, thread, text in rows if whole_id.search(text)))
    with store.transaction(durable=True):
        for place in threads:
            store.query("DELETE FROM turns WHERE channel = ? AND thread = ?", place.channel, place.thread)
        store.query("UPDATE events SET event = NULL WHERE json_extract(event, '$.person.id') = ?", person)
    kept = [note for erase in features.erasers for note in await erase(person, threads) or ()]
    store.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(threads), kept
