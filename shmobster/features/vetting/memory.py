"""What a channel remembers: the versions that it approved, was served or was refused, and names that did not exist."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from shmobster.features.vetting.cache import DAY
from shmobster.features.vetting.findings import Level, worst
from shmobster.features.vetting.package import Ecosystem, Package
from shmobster.features.vetting.report import Approval, Vetted
from shmobster.sandbox.job import Doubted
from shmobster.store.database import Store

WATCH_DAYS = 365
_PER_ROUND = 25


def day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%d %b %Y}".lstrip("0")


@dataclass(frozen=True)
class Memory:
    """One channel's."""

    store: Store
    channel: str
    door: str

    def approve(self, versions: Iterable[Doubted], approver: str) -> None:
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

    def knows_name(self, package: Package, source: str) -> bool:
        """Whether a person has approved any version of it from this registry."""
        sql = "SELECT 1 FROM approved_packages WHERE channel = ? AND source = ? AND instr(package, ?) = 1"
        return bool(self.store.query(sql, self.channel, source, f"{package.ecosystem}:{package.name}@").fetchone())

    def approved(self, limit: int) -> list[tuple[str, str, float]]:
        """The newest approvals: of what, by whom and when."""
        sql = "SELECT package, approver, at FROM approved_packages WHERE channel = ? ORDER BY at DESC LIMIT ?"
        return [(row[0], row[1], row[2]) for row in self.store.query(sql, self.channel, limit)]

    def note(self, packages: Iterable[Vetted]) -> None:
        """Keep the verdict on each of these that is an ask or a stop."""
        sql = (
            "INSERT INTO seen_packages VALUES (?, ?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO UPDATE SET "
            "level = excluded.level, finding = excluded.finding, at = excluded.at WHERE NOT (served AND level = 2)"
        )
        for one in (one for one in packages if worst(one.findings)):
            finding = max(one.findings, key=lambda finding: finding.level)
            package, source, message = self.store.redactor.tree([one.exact, one.source, finding.message])
            self.store.write(
                sql, self.channel, package, source, self.door, int(finding.level), message, self.store.clock()
            )

    def note_served(self, packages: Iterable[tuple[str, str]]) -> None:
        """Keep that these versions, each given with its registry, have passed the proxy."""
        sql = (
            "INSERT INTO seen_packages VALUES (?, ?, ?, ?, 0, '', 1, ?) ON CONFLICT DO UPDATE SET level = 0, "
            "finding = '', served = 1, at = excluded.at WHERE NOT (served AND level = 2)"
        )
        if rows := list(packages):
            with self.store.transaction():
                for package, source in rows:
                    self.store.query(sql, self.channel, package, source, self.door, self.store.clock())

    def served(self) -> list[tuple[str, str]]:
        """The versions that have passed the proxy and were not recalled, each with its registry."""
        sql = "SELECT package, source FROM seen_packages WHERE channel = ? AND served AND level < 2"
        return [(row[0], row[1]) for row in self.store.query(sql, self.channel)]

    def recalled(self) -> list[str]:
        """The versions that became a stop after they had been served."""
        sql = "SELECT package FROM seen_packages WHERE channel = ? AND level = 2 AND served ORDER BY package"
        return [row[0] for row in self.store.query(sql, self.channel)]

    def refused(self, level: Level, limit: int) -> list[tuple[str, str, float]]:
        """The newest packages with this verdict that no later approval covers: which, why and when."""
        sql = (
            "SELECT package, finding, at FROM seen_packages AS seen WHERE channel = ? AND level = ? AND (level = 2 OR "
            "NOT EXISTS (SELECT 1 FROM approved_packages WHERE (channel, package, source) = (seen.channel, "
            "seen.package, seen.source) AND at >= seen.at)) ORDER BY at DESC LIMIT ?"
        )
        return [(row[0], row[1], row[2]) for row in self.store.query(sql, self.channel, int(level), limit)]

    def source_of(self, package: str) -> str | None:
        """The registry of a version that has waited for an approval here."""
        sql = "SELECT source FROM seen_packages WHERE channel = ? AND package = ? AND level = 1 ORDER BY at DESC"
        return next((str(row[0]) for row in self.store.query(sql, self.channel, package)), None)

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
    sql = "DELETE FROM seen_packages WHERE at < ? AND NOT (served AND level = 2)"
    store.write(sql, store.clock() - WATCH_DAYS * DAY)


def served_channels(store: Store, door: str) -> list[str]:
    """The channels of a door that have installed something."""
    return [row[0] for row in store.query("SELECT DISTINCT channel FROM seen_packages WHERE door = ? AND served", door)]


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
