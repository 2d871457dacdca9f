"""What a channel remembers: the versions that it approved, and the names that did not exist."""

from dataclasses import dataclass
from datetime import UTC, datetime

from shmobster.features.vetting.cache import DAY
from shmobster.features.vetting.package import Ecosystem, Package
from shmobster.features.vetting.pinned import Covered
from shmobster.features.vetting.report import Approval
from shmobster.store.database import Store

WATCH_DAYS = 365
_PER_ROUND = 25


def day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%d %b %Y}".lstrip("0")


@dataclass(frozen=True)
class Memory:
    store: Store
    channel: str
    door: str

    def approve(self, versions: tuple[Covered, ...], approver: str) -> None:
        """The first approval stands, unless a later one knew of more advisories."""
        sql = (
            "INSERT INTO approved_packages VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET approver = "
            "excluded.approver, at = excluded.at, advisories = excluded.advisories "
            "WHERE advisories != excluded.advisories"
        )
        with self.store.transaction():
            for one in versions:
                shown = " ".join(sorted(one.advisories))
                self.store.write(sql, self.channel, one.package, one.source, approver, self.store.clock(), shown)

    def approval(self, package: str, source: str) -> Approval | None:
        sql = "SELECT * FROM approved_packages WHERE channel = ? AND package = ? AND source = ?"
        row = self.store.query(sql, self.channel, package, source).fetchone()
        return Approval(row["approver"], day(row["at"]), tuple(row["advisories"].split())) if row else None

    def watch(self, package: Package) -> None:
        now, sql = self.store.clock(), "INSERT OR IGNORE INTO watched_names VALUES (?, ?, ?, ?, ?, ?, 0)"
        self.store.write(sql, self.channel, package.ecosystem.value, package.name, self.door, now, now)

    def missing_since(self, package: Package) -> float | None:
        """When any channel first asked for this name and found that it did not exist."""
        sql = "SELECT min(at) FROM watched_names WHERE ecosystem = ? AND name = ?"
        since: float | None = self.store.query(sql, package.ecosystem.value, package.name).fetchone()[0]
        return since


@dataclass(frozen=True)
class Watched:
    channel: str
    package: Package
    since: float


def prune(store: Store) -> None:
    store.write("DELETE FROM vetting_cache WHERE expires <= ?", store.clock())
    store.write("DELETE FROM watched_names WHERE at < ?", store.clock() - WATCH_DAYS * DAY)


def due_for_a_look(store: Store, door: str) -> list[Watched]:
    """The names that have waited longest. They go to the back of the queue."""
    rows = store.query(
        "UPDATE watched_names SET checked = ? WHERE (channel, ecosystem, name) IN (SELECT channel, ecosystem, name "
        "FROM watched_names WHERE NOT registered AND door = ? ORDER BY checked LIMIT ?) RETURNING *",
        *(store.clock(), door, _PER_ROUND),
    )
    return [Watched(row["channel"], Package(Ecosystem(row["ecosystem"]), row["name"]), row["at"]) for row in rows]


def mark_registered(store: Store, watched: Watched) -> None:
    sql = "UPDATE watched_names SET registered = 1 WHERE channel = ? AND ecosystem = ? AND name = ?"
    store.write(sql, watched.channel, watched.package.ecosystem.value, watched.package.name)
