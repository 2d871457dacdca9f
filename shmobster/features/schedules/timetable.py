"""The stored schedules, and the clock that fires each of their times once."""

import hashlib
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

import anyio

from shmobster.conversation.incoming import Event, Kind, Person, Place, door_of
from shmobster.core.approvals.request import Requests, State
from shmobster.core.labels import SILENCE, labelled
from shmobster.core.outbox import Outbox
from shmobster.core.work import Work
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.settings.triggers import Schedule
from shmobster.store.database import Store
from shmobster.store.inbox import Inbox
from shmobster.store.ledger import Ledger, LedgerEvent, Status
from shmobster.text import one_line

GRACE_SECONDS = 900  # a time that was missed by more than this is skipped
_RUNS_KEPT = 20
_NOBODY_WATCHES = (
    "A schedule asks this, and nobody is watching, so only reads run. Any change gets a card. "
    f"If there is nothing that a person should hear, answer with exactly {SILENCE}."
)


@dataclass(frozen=True)
class Entry:
    """A schedule of one channel."""

    id: str
    channel: str
    schedule: Schedule
    author: str  # empty for one that the policy lists
    due: float

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Entry":
        """From its row, which was checked when it was stored."""
        schedule = Schedule.model_construct(cron=row["cron"], timezone=row["timezone"], say=row["say"])
        return cls(row["id"], row["channel"], schedule, row["author"], row["due"])


class Timetable:
    """The schedules of one door's channels."""

    def __init__(self, settings: LiveSettings, store: Store, outbox: Outbox, requests: Requests, work: Work) -> None:
        self._settings, self._store, self._outbox, self._requests, self._work = settings, store, outbox, requests, work
        self._followed: list[Policy] | None = None
        self._last_tick = math.inf

    def now(self) -> float:
        """The time that schedules go by."""
        return self._store.clock()

    def entries(self, channel: str) -> list[Entry]:
        """The channel's schedules, the next one first."""
        self._follow_policies()
        return self._where("channel = ?", channel)

    def add(self, name: str, channel: str, schedule: Schedule, author: str) -> None:
        """Store a schedule, unless there is one of this name."""
        self._store.write(
            "INSERT OR IGNORE INTO schedules VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(name, self._outbox.door_name, channel, schedule.cron, schedule.timezone, schedule.say, author),
            next(schedule.times(self.now()), math.inf),
        )

    def remove(self, name: str) -> None:
        """Delete a schedule, with the record of its runs."""
        self._store.write("DELETE FROM schedules WHERE id = ?", name)

    async def tick(self) -> None:
        """Fire each schedule whose time has come."""
        self._follow_policies()
        now, before, self._last_tick = self.now(), self._last_tick, self.now()
        if now < before:  # at a start, or if the clock was set back: a time worked out under the old one is too far off
            self._store.write("DELETE FROM schedule_runs WHERE due > ? AND skipped != ''", now)  # they are yet to come
            for entry in self._where("due > ?", now):
                if (due := next(entry.schedule.times(now), math.inf)) < entry.due:
                    self._store.write("UPDATE schedules SET due = ? WHERE id = ?", due, entry.id)
        while due_now := self._where("due <= ?", now, limit=10):
            with self._store.transaction(durable=True):
                for entry in due_now:
                    self._fire(entry, now)
            await anyio.lowlevel.checkpoint()

    def note_answer(self, key: str) -> None:
        """The model has answered in the work that this event began, if only to say nothing."""
        self._store.write("UPDATE schedule_runs SET answered = 1 WHERE key = ?", key)

    def history(self, entry: Entry) -> Iterator[tuple[float, str]]:
        """Its latest runs, newest first, each with what went wrong, or with nothing."""
        sql = "SELECT * FROM schedule_runs WHERE schedule = ? ORDER BY due DESC"
        return ((run["due"], self._trouble(entry, run)) for run in self._store.query(sql, entry.id).fetchall())

    def _trouble(self, entry: Entry, run: sqlite3.Row) -> str:
        if run["skipped"]:
            return f"skipped, because {run['skipped']}"
        if unfinished := self._unfinished(run["key"]):
            return unfinished
        if not entry.schedule.is_command:
            return "" if run["answered"] else "failed, with no answer from the model"
        last = self._store.query(
            "SELECT event, status, outcome FROM ledger WHERE channel = ? AND thread = ? ORDER BY seq DESC LIMIT 1",
            *(entry.channel, run["key"]),
        ).fetchone()
        if last is None:
            return "failed before its command ran"
        if last["event"] != LedgerEvent.RAN:
            return one_line(f"{last['event']} {last['outcome']}", 120)
        return "" if last["status"] == Status.DONE else one_line(last["outcome"], 120)

    def _unfinished(self, key: str) -> str:
        if Inbox(self._store, self._outbox.door_name).in_hand(key):
            return "is still running"
        waiting = [one.id for one in self._requests.from_origin(key) if one.state in (State.WAITING, State.APPROVED)]
        return f"has its card {waiting[0]} open" if waiting else ""

    def _fire(self, entry: Entry, now: float) -> None:
        """Of the times that have passed, only the latest may run."""
        store, schedule = self._store, entry.schedule
        latest = max(entry.due, next(schedule.times(math.floor(now) + 1, backwards=True), 0))
        store.write("UPDATE schedules SET due = ? WHERE id = ?", next(schedule.times(now), math.inf), entry.id)
        if latest > entry.due:
            self._record(entry, entry.due, "I was not running")
        why_not = self._why_not(entry, latest, now)
        if (key := self._record(entry, latest, why_not)) and not why_not:
            place, asker = Place(entry.channel, key), Person(f"schedule {entry.id}", is_bot=True, is_unattended=True)
            self._outbox.late_threads.reserve(place, f"Schedule {entry.id}: {one_line(schedule.say, 200)}")
            request = f"{labelled('note', _NOBODY_WATCHES)}\n{labelled('request', schedule.say, by=asker.id)}"
            self._work.start(Event(key, place, asker, schedule.say if schedule.is_command else request, Kind.TRIGGERED))

    def _why_not(self, entry: Entry, due: float, now: float) -> str:
        if now - due > GRACE_SECONDS:
            return "I was not running"
        if due < Ledger(self._store).restored_at():
            return "my records were restored since, and it may have run"
        if self._settings.is_closed(entry.channel):
            return "this channel was closed"
        sql = "SELECT key FROM schedule_runs WHERE schedule = ? AND skipped = '' AND due < ? ORDER BY due DESC LIMIT 1"
        last = self._store.query(sql, entry.id, due).fetchone()
        return "the run before it had not finished" if last and self._unfinished(last["key"]) else ""

    def _record(self, entry: Entry, due: float, skipped: str) -> str:
        """Returns the key of the run's event. Empty if this time has been dealt with before."""
        key = f"schedule:{entry.id}:{due:.0f}"
        sql = "INSERT OR IGNORE INTO schedule_runs VALUES (?, ?, ?, ?, 0)"
        is_new = self._store.write(sql, entry.id, due, key, skipped).rowcount
        # The last run that was not skipped stays, however many are skipped behind it.
        self._store.write(
            "DELETE FROM schedule_runs WHERE schedule = ?1 AND due IN "
            "(SELECT due FROM schedule_runs WHERE schedule = ?1 ORDER BY due DESC LIMIT -1 OFFSET ?2) "
            "AND due IS NOT (SELECT max(due) FROM schedule_runs WHERE schedule = ?1 AND skipped = '' AND due <= ?3)",
            *(entry.id, _RUNS_KEPT, due),
        )
        return key if is_new else ""

    def _follow_policies(self) -> None:
        """Make the stored schedules that come from policies match those policies."""
        policies = list(self._settings.policies.values())
        if policies == self._followed:
            return
        wanted = {
            name_for(policy.id, schedule.model_dump_json()): (policy.id, schedule)
            for policy in policies
            if door_of(policy.id) == self._outbox.door_name and policy.id != "terminal"
            for schedule in policy.schedules
        }
        stored = {entry.id: entry for entry in self._where("author = ?", "")}
        with self._store.transaction():
            for name in stored.keys() - wanted.keys():
                if not self._settings.is_closed(stored[name].channel):
                    self.remove(name)
            for name in wanted.keys() - stored.keys():
                self.add(name, *wanted[name], author="")
        self._followed = policies

    def _where(self, condition: str, value: object, limit: int = -1) -> list[Entry]:
        sql = f"SELECT * FROM schedules WHERE door = ? AND {condition} ORDER BY due LIMIT ?"
        return [Entry.of(row) for row in self._store.query(sql, self._outbox.door_name, value, limit).fetchall()]


def name_for(*parts: str) -> str:
    """A schedule's id, which is the same whenever these are."""
    return "s-" + hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
