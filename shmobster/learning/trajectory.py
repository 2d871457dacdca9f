"""What was done in a thread, by whose leave, and how it ended. The ledger is its only record."""

import re
import sqlite3
from dataclasses import dataclass

from shmobster.learning.skill import Step
from shmobster.requests.action import Status
from shmobster.requests.context import Context
from shmobster.requests.request import Item

MAX_DEEDS = 400  # the newest


@dataclass(frozen=True)
class Deed:
    step: Step
    asker: str
    verdict: str  # read, allowed by the policy, approved, denied or refused
    decider: str
    outcome: str
    worked: bool


def trajectory(context: Context) -> list[Deed]:
    rows = context.services.store.query(
        "SELECT * FROM ledger WHERE channel = ? AND thread = ? AND event IN ('ran', 'denied', 'refused') "
        "AND kind != 'skill' ORDER BY seq DESC LIMIT ?",
        *(context.place.channel, context.place.thread, MAX_DEEDS),
    ).fetchall()
    # Reading with a tool other than the shell is looking around, and no step of a procedure.
    return [_deed(row, context) for row in reversed(rows) if row["kind"] == "shell" or row["request"]]


def _deed(row: sqlite3.Row, context: Context) -> Deed:
    ran, outcome = row["event"] == "ran", row["outcome"]
    request = context.services.desk.requests.get(row["request"], row["channel"]) if row["request"] else None
    items = [item for item in request.items if item.summary == row["what"]] if request else []
    if request is None or not items:
        worked = ran and re.match(r"Exit code 0\b", outcome) is not None
        step = Step(row["kind"], row["what"], changes=not ran)
        return Deed(step, row["user"], "read" if ran else "refused", "", outcome, worked)
    worked = ran and any(item.outcome and item.outcome.status is Status.DONE for item in items)
    verdict = ("approved" if request.carded else "allowed by the policy") if ran else row["event"]
    decider = request.decider.id if request.decider else ""
    return Deed(_step(items[0]), request.asker.id, verdict, decider, outcome, worked)


def _step(item: Item) -> Step:
    if item.kind != "shell":
        return Step(item.kind, item.summary, changes=True)
    # As it was asked for: what ran may name a vetted copy of a script, which is gone by now. A read can wait, too.
    return Step(item.kind, item.action["command"], changes=item.grant.writable)
