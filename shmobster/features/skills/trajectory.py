"""What was done in a thread, by whose leave, and how it ended. The ledger is its only record."""

import sqlite3
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.core.approvals.request import Item
from shmobster.features.skills.library import SkillServices
from shmobster.features.skills.skill import Step
from shmobster.store.ledger import LedgerEvent, Status

MAX_RECORDED = 400  # the newest
LONG_WORK = 10  # actions that succeeded, with a change among them
_ENDINGS = (LedgerEvent.RAN, LedgerEvent.REFUSED, LedgerEvent.DENIED, LedgerEvent.STOPPED, LedgerEvent.VOID)


@dataclass(frozen=True)
class RecordedAction:
    step: Step
    asker: str
    verdict: str  # read, allowed by the policy, approved, denied or refused
    decider: str
    outcome: str
    worked: bool


def trajectory(call: Call, services: SkillServices) -> list[RecordedAction]:
    """The thread's commands and changes, oldest first."""
    rows = services.store.query(
        "SELECT * FROM ledger WHERE channel = ? AND thread = ? AND event IN ('ran', 'denied', 'refused') "
        "AND kind != 'skill' ORDER BY seq DESC LIMIT ?",
        *(call.place.channel, call.place.thread, MAX_RECORDED),
    ).fetchall()
    # Reading with a tool other than the shell is looking around, and no step of a procedure.
    return [_recorded(row, services) for row in reversed(rows) if row["kind"] == "shell" or row["request"]]


def went_well(call: Call, services: SkillServices) -> bool:
    """Whether the thread holds a long piece of work that has ended well, and that no skill led."""
    place = call.place.channel, call.place.thread
    sql = "SELECT event, kind, status, request FROM ledger WHERE channel = ? AND thread = ? ORDER BY seq DESC LIMIT ?"
    rows = services.store.query(sql, *place, MAX_RECORDED).fetchall()
    ended = [row for row in rows if row["event"] in _ENDINGS]
    worked = [row for row in ended if row["event"] == LedgerEvent.RAN and row["status"] == Status.DONE]
    return (
        not call.asker.is_bot
        and len(worked) >= LONG_WORK
        and ended[0] is worked[0]
        and any(row["request"] for row in worked)
        and all(row["kind"] != "skill" for row in rows)
        and not services.approvals.requests.waiting_in(call.place)
    )


def _recorded(row: sqlite3.Row, services: SkillServices) -> RecordedAction:
    ran, outcome = row["event"] == LedgerEvent.RAN, row["outcome"]
    request = services.approvals.requests.get(row["request"], row["channel"]) if row["request"] else None
    items = [item for item in request.items if item.summary == row["what"]] if request else []
    if request is None or not items:
        worked = ran and row["status"] == Status.DONE
        step = Step(row["kind"], row["what"], changes=not ran)
        return RecordedAction(step, row["user"], "read" if ran else "refused", "", outcome, worked)
    worked = ran and any(item.outcome and item.outcome.status is Status.DONE for item in items)
    verdict = ("approved" if request.carded else "allowed by the policy") if ran else row["event"]
    decider = request.decider.id if request.decider else ""
    return RecordedAction(_step(items[0]), request.asker.id, verdict, decider, outcome, worked)


def _step(item: Item) -> Step:
    if item.kind != "shell":
        return Step(item.kind, item.summary, changes=True)
    # As it was asked for: what ran may name a vetted copy of a script, which is gone by now. A read can wait, too.
    return Step(item.kind, item.action["command"], changes=item.grant.writable)
