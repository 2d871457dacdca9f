"""The `ledger` verb: a channel's newest rows, for anyone in it."""

import sqlite3

from shmobster.conversation.message import Code, Footnote, Heading
from shmobster.core.verb import VerbCall
from shmobster.store.ledger import Filter, Ledger, LedgerEvent
from shmobster.text import excerpt

MAX_ROWS = 20
_SEARCHED = 500
# A start is followed by its end, and a note that was forgotten must not be shown again.
_LEFT_OUT = (LedgerEvent.STARTED, LedgerEvent.REMEMBERED, LedgerEvent.FORGOT)


async def show_recent(ledger: Ledger, said: VerbCall) -> None:
    """List who asked for what in this channel, who decided, and how it ended."""
    found = ledger.select(Filter(channel=said.call.place.channel), _SEARCHED)
    rows = [row for row in found if row["event"] not in _LEFT_OUT]
    # Reads are most of the rows, and must not push every decision out of sight.
    reads = [row["seq"] for row in rows if row["event"] == LedgerEvent.RAN and not row["request"]]
    older_reads = set(reads[: -MAX_ROWS // 4])
    lines = [_line(row) for row in rows if row["seq"] not in older_reads][-MAX_ROWS:]
    if not lines:
        await said.reply("The ledger has nothing for this channel yet.")
        return
    note = "The newest rows, with only the last few reads. Times are UTC. `shmobster ledger` has them all."
    await said.reply([Heading("Ledger"), Code("\n".join(lines)), Footnote(note)])


def _line(row: sqlite3.Row) -> str:
    when, outcome = row["at"][5:16].replace("T", " "), f"({excerpt(row['outcome'], 80)})" if row["outcome"] else ""
    return "  ".join(
        filter(None, [when, row["user"], row["event"], row["request"], excerpt(row["what"], 100), outcome])
    )
