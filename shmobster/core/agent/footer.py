"""What really ran for a request, from the ledger and not from the model."""

from shmobster.call import Call
from shmobster.conversation.message import Footnote
from shmobster.core.approvals.request import Requests
from shmobster.store.database import Store
from shmobster.store.ledger import LedgerEvent, Status
from shmobster.text import one_line

_NAMED = 4
_WHAT_WIDTH = 60
_WHY_WIDTH = 200


def footer(call: Call, store: Store, requests: Requests) -> Footnote:
    """What ran, was refused or denied, and waits."""
    rows = store.query(
        "SELECT event, what, outcome, status FROM ledger WHERE channel = ? AND thread = ? AND origin = ? ORDER BY seq",
        *(call.place.channel, call.place.thread, call.origin),
    ).fetchall()
    ran = [
        one_line(row["what"], _WHAT_WIDTH) + _unless_fine(row["status"])
        for row in rows
        if row["event"] == LedgerEvent.RAN
    ]
    refused = [
        f"{one_line(row['what'], _WHAT_WIDTH)} ({one_line(row['outcome'], _WHY_WIDTH)})"
        for row in rows
        if row["event"] == LedgerEvent.REFUSED
    ]
    denied = [one_line(row["what"], _WHAT_WIDTH) for row in rows if row["event"] == LedgerEvent.DENIED]
    waiting = requests.waiting_in(call.place)
    facts = [_listed("Ran", ran) or "Nothing ran", _listed("Refused", refused), _listed("Denied", denied)]
    return Footnote(". ".join(filter(None, [*facts, _listed("Waiting", waiting)])) + ".")


def _listed(label: str, items: list[str]) -> str:
    more = f" and {len(items) - _NAMED} earlier" if len(items) > _NAMED else ""
    return f"{label}: {' · '.join(items[-_NAMED:])}{more}" if items else ""


def _unless_fine(status: str) -> str:
    return f" ({status})" if status in (Status.FAILED, Status.UNKNOWN, Status.REFUSED) else ""
