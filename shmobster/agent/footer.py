"""What really ran for a request, from the ledger and not from the model."""

from shmobster.conversation.clipping import one_line
from shmobster.conversation.message import Footnote
from shmobster.requests.action import Status
from shmobster.requests.context import Context

_NAMED = 4
_WHAT_WIDTH = 60
_WHY_WIDTH = 200


def footer(context: Context) -> Footnote:
    rows = context.services.store.query(
        "SELECT event, what, outcome FROM ledger WHERE channel = ? AND thread = ? AND origin = ? ORDER BY seq",
        *(context.place.channel, context.place.thread, context.origin),
    ).fetchall()
    ran = [one_line(row["what"], _WHAT_WIDTH) + _unless_fine(row["outcome"]) for row in rows if row["event"] == "ran"]
    refused = [
        f"{one_line(row['what'], _WHAT_WIDTH)} ({one_line(row['outcome'], _WHY_WIDTH)})"
        for row in rows
        if row["event"] == "refused"
    ]
    denied = [one_line(row["what"], _WHAT_WIDTH) for row in rows if row["event"] == "denied"]
    waiting = context.services.desk.requests.waiting_in(context.place)
    facts = [_listed("Ran", ran) or "Nothing ran", _listed("Refused", refused), _listed("Denied", denied)]
    return Footnote(". ".join(filter(None, [*facts, _listed("Waiting", waiting)])) + ".")


def _listed(label: str, items: list[str]) -> str:
    more = f" and {len(items) - _NAMED} earlier" if len(items) > _NAMED else ""
    return f"{label}: {' · '.join(items[-_NAMED:])}{more}" if items else ""


def _unless_fine(outcome: str) -> str:
    status = outcome.partition(":")[0].lower()
    return f" ({status})" if status in (Status.FAILED, Status.UNKNOWN, Status.REFUSED) else ""
