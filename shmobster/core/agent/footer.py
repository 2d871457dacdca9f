"""What really ran in a turn, from the ledger and not from the model."""

import sqlite3

from shmobster.call import Call
from shmobster.conversation.message import Footnote
from shmobster.core.approvals.request import Requests
from shmobster.store.database import Store
from shmobster.store.ledger import LedgerEvent, Status
from shmobster.text import one_line

_NAMED = 2
_WHAT_WIDTH = 48
_WHY_WIDTH = 140
_NOT_FINE = (Status.FAILED, Status.UNKNOWN, Status.REFUSED)


def footer(call: Call, store: Store, requests: Requests) -> Footnote:
    """What ran, was refused or was denied since the last footer on the same work, and what waits in the thread."""
    rows = _unreported(call, store)
    ran, refused, denied = (
        [row for row in rows if row["event"] == event]
        for event in (LedgerEvent.RAN, LedgerEvent.REFUSED, LedgerEvent.DENIED)
    )
    facts = [
        _ran(ran),
        _listed("Refused", [_what(row, one_line(row["outcome"], _WHY_WIDTH)) for row in refused]),
        _listed("Denied", [_what(row) for row in denied]),
        _listed("Waiting", requests.waiting_in(call.place)),
    ]
    return Footnote(". ".join(filter(None, facts)) + ".")


def _unreported(call: Call, store: Store) -> list[sqlite3.Row]:
    """The rows of this turn's work and of the turns that gave way to it, past those that a footer has covered."""
    place = call.place.channel, call.place.thread
    sql = "SELECT origin, handed_over, reported FROM turns WHERE channel = ? AND thread = ? AND key != ? ORDER BY id"
    earlier = store.query(sql, *place, call.key).fetchall()
    origins = {call.origin}
    for turn in reversed(earlier):
        if not turn["handed_over"]:
            break
        origins.add(turn["origin"])
    since = max((turn["reported"] for turn in earlier if turn["origin"] in origins), default=0)
    sql = "SELECT seq, origin, event, what, outcome, status, request FROM ledger WHERE channel = ? AND thread = ?"
    rows = [row for row in store.query(f"{sql} AND seq > ? ORDER BY seq", *place, since) if row["origin"] in origins]
    store.query("UPDATE turns SET reported = ? WHERE key = ?", rows[-1]["seq"] if rows else since, call.key)
    return rows


def _what(row: sqlite3.Row, remark: str = "") -> str:
    return one_line(row["what"], _WHAT_WIDTH) + (f" ({remark})" if remark else "")


def _ran(rows: list[sqlite3.Row]) -> str:
    """Names the last thing that ran and the last change before it, since that matters more than any read."""
    if not rows:
        return "Nothing ran"
    *earlier, last = rows
    named = [*([row for row in earlier if row["request"]] or earlier)[-1:], last]
    names = " · ".join(_what(row, row["status"] if row["status"] in _NOT_FINE else "") for row in named)
    failed = sum(row["status"] in _NOT_FINE for row in earlier if row is not named[0])
    more = f" and {len(rows) - len(named)} more" if len(rows) > len(named) else ""
    return f"Ran: {names}{more}" + (f", of which {failed} failed" if failed else "")


def _listed(label: str, items: list[str]) -> str:
    more = f" and {len(items) - _NAMED} earlier" if len(items) > _NAMED else ""
    return f"{label}: {' · '.join(items[-_NAMED:])}{more}" if items else ""
