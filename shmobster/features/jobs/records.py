"""What the store keeps of a background job, so that its end is reported even after a crash."""

import json
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.core.action import Outcome
from shmobster.settings.live import LiveSettings
from shmobster.store.codec import dump, load
from shmobster.store.database import Store

_KEPT_SECONDS = 30 * 86_400


@dataclass
class JobRecord:
    """One background job."""

    id: str
    key: str
    place: Place
    asker: Person
    origin: str
    request_id: str
    command: str
    began: float
    tail: str = ""  # the last lines that the thread was shown
    outcome: Outcome | None = None
    starts_turn: bool = False  # the model is to be given the outcome
    reported: bool = False

    def call(self, settings: LiveSettings) -> Call:
        """The call under which the job's end is put in the ledger."""
        config, policy = settings.config, settings.policy(self.place.channel)
        return Call(f"job:{self.id}", self.place, self.asker, self.origin, config, policy, request_id=self.request_id)


class JobRecords:
    """The stored jobs of one door."""

    def __init__(self, store: Store, door: str) -> None:
        self._store, self._door = store, door

    def save(self, job: JobRecord) -> None:
        """Add the job, or bring it up to date."""
        self._store.write(
            "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET reported = excluded.reported, job = excluded.job",
            *(job.id, job.key, self._door, job.place.channel, job.place.thread, job.began, job.reported, dump(job)),
        )

    def has(self, job_id: str) -> bool:
        """Whether any stored job has this id."""
        return self._store.query("SELECT 1 FROM jobs WHERE id = ?", job_id).fetchone() is not None

    def by_key(self, key: str) -> JobRecord | None:
        """The job that a call started."""
        return next(iter(self._where("key = ?", key)), None)

    def in_thread(self, place: Place) -> list[JobRecord]:
        """A thread's jobs, oldest first."""
        return self._where("channel = ? AND thread = ?", place.channel, place.thread)

    def unreported(self) -> list[JobRecord]:
        """The jobs whose threads have not been told of an end."""
        return self._where("NOT reported")

    def prune(self) -> None:
        """Forget old jobs. The ledger keeps what they were, and how they ended."""
        self._store.write("DELETE FROM jobs WHERE reported AND began < ?", self._store.clock() - _KEPT_SECONDS)

    def _where(self, condition: str, *values: object) -> list[JobRecord]:
        sql = f"SELECT job FROM jobs WHERE {condition} AND door = ? ORDER BY began"
        return [load(JobRecord, json.loads(row["job"])) for row in self._store.query(sql, *values, self._door)]
