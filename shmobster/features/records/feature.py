"""The chores that watch over the store and the ledger, and the verb that shows the ledger."""

import sqlite3
from functools import partial

import anyio.to_thread

from shmobster.conversation.message import Code, Footnote, Heading
from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.outbox import Outbox
from shmobster.core.verb import Verb, VerbCall
from shmobster.store.database import Store, find_damage
from shmobster.store.ledger import Filter, Ledger, LedgerEvent
from shmobster.text import day, excerpt

_HOUR = 3600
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


async def check_store(store: Store, outbox: Outbox) -> None:
    """Read the whole store, and stop all changes if it is damaged."""
    if not store.damage and (damage := await anyio.to_thread.run_sync(find_damage, store.path, abandon_on_cancel=True)):
        store.damage = damage
        await outbox.tell_operator(damage)


async def post_head(store: Store, ledger: Ledger, outbox: Outbox) -> None:
    """Post the ledger's head, on each day that follows work. Whoever can rewrite the store cannot rewrite that post."""
    now = store.clock()
    head = ledger.head(before=now - now % (24 * _HOUR))
    if head and now - head.at < 30 * 24 * _HOUR:
        news = (
            f"The ledger's head at the end of {day(head.at)} is {head}. "
            f"To prove that no earlier row has changed since, run: shmobster ledger --verify --head {head}"
        )
        await outbox.tell_operator(news, key=f"ledger-head:{head}")


def build(services: Services) -> Feature:
    store, outbox = services.store, services.outbox
    return Feature(
        verbs=[Verb("ledger", "list what was asked and decided here", "ledger", partial(show_recent, services.ledger))],
        chores=[
            Chore(6 * _HOUR, partial(check_store, store, outbox), per_door=False),
            Chore(_HOUR, partial(post_head, store, services.ledger, outbox), per_door=False),
        ],
    )
