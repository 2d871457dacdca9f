"""One SQLite connection. Calls are synchronous, so no other task can run inside a transaction."""

import json
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import anyio

from shmobster.errors import StoreBusyError, StoreError, StoreUnavailableError
from shmobster.redaction import Redactor

T = TypeVar("T")
Clock = Callable[[], float]
MIGRATIONS = Path(__file__).with_name("migrations")
_PASSING = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_MEND = "Run `shmobster restore BACKUP`, or `shmobster restore --empty` to start with no records."
_CLEAR = "Check that its disk has room, that this account may write there, and that no other program holds it."
_LOCK_WAIT, _RETRY_SECONDS = 0.05, 0.1  # on the event loop: a wait for a lock, and the time between tries
_HEADROOM = 2**20  # bytes: with less free, one small write may work and the next fail


def made_marker(path: Path) -> Path:
    """The file whose presence says that there has been a store at this path. It holds how far its ledger had got."""
    return path.with_name(f".made-{path.stem}")


def find_damage(path: Path) -> str:
    """Read the whole of a store's file, and say what is wrong with it. Empty if nothing is. It may take seconds."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            found = db.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(_PASSING):
            return ""
        found = str(error)
    return "" if found == "ok" else f"The store {path} is damaged: {' '.join(found.split())}. {_MEND}"


class Store:
    """The bot's records. Once its file is found deleted or damaged, it takes no more writes."""

    def __init__(self, path: Path, redactor: Redactor, clock: Clock = time.time) -> None:
        self.redactor, self.clock, self.path = redactor, clock, path
        self.damage = ""
        self._next_wait = 0.0
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # An empty store in its place would forget which changes have run.
            if made_marker(path).exists() and not (path.exists() and path.stat().st_size):
                raise StoreError(f"The store {path} is gone. {_MEND}")
            if not path.exists():
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            self._migrate(path)
            self._identity = self._files()
            made_marker(path).touch()
        except (OSError, sqlite3.Error) as error:
            is_damaged = getattr(error, "sqlite_errorname", "").startswith(_DAMAGED)
            raise StoreError(
                f"The store {path} cannot be opened: {error}. {_MEND if is_damaged else _CLEAR}"
            ) from error

    def close(self) -> None:
        self._db.close()

    def query(self, sql: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement with its values as they are: for reading, or for values that are already redacted."""
        try:
            return self._execute(sql, values)
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(_DAMAGED):
                self.damage = f"The store is damaged: {error}. {_MEND}"
                raise StoreUnavailableError(self.damage) from error
            if name.startswith("SQLITE_BUSY"):
                raise StoreBusyError("The store is locked by another program.") from error
            passing = name.startswith(_PASSING)
            raise (StoreUnavailableError if passing else StoreError)(f"The store failed: {error}.") from error

    def write(self, sql: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement with its values redacted. A dict or a list is stored as JSON."""
        clean = self.redactor.tree(values)
        return self.query(sql, *(json.dumps(v) if isinstance(v, dict | list) else v for v in clean))

    def leave_waiting_to_callers(self) -> None:
        """From now on a lock raises StoreBusyError almost at once, where SQLite would hold up the event loop."""
        self._db.execute("PRAGMA busy_timeout = 0")

    async def when_possible(self, write: Callable[[], T]) -> T:
        """Make a write that must not be lost, such as a result, as soon as the store takes it."""
        while True:
            try:
                return write()
            except StoreUnavailableError:
                await anyio.sleep(_RETRY_SECONDS)

    def takes_writes(self) -> bool:
        """Whether a write would work now."""
        try:
            self._require_sound()
            version = self.query("PRAGMA user_version").fetchone()[0]
            self.query(f"PRAGMA user_version = {version}")  # a real write that changes nothing
            return shutil.disk_usage(self.path.parent).free >= _HEADROOM
        except (StoreError, OSError):
            return False

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. Any commit survives a kill; a durable one also survives a power cut."""
        if self._db.in_transaction:
            yield
            return
        if durable:
            self._require_sound()
            self.query("PRAGMA synchronous = FULL")
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
            if durable:
                self._mark_progress()
        finally:
            self._db.rollback()
            if durable:
                self.query("PRAGMA synchronous = NORMAL")

    def require_current(self) -> None:
        """Raises StoreError if the file is an earlier copy, in which a card that has since run would still be open."""
        with suppress(OSError, ValueError):
            if int(made_marker(self.path).read_bytes()) > self._last_row():
                raise StoreError(
                    f"The store {self.path} lacks its latest records: it is an earlier copy, or its -wal file was "
                    f"lost. To go on with it, run `shmobster restore {self.path}`, which closes the work open in it."
                )

    def _last_row(self) -> int:
        return int(self.query("SELECT coalesce(max(seq), 0) FROM ledger").fetchone()[0])

    def _mark_progress(self) -> None:
        # Written in place, so that it needs no room on the disk. It may lag behind the store, and never leads it.
        with suppress(OSError, StoreError), made_marker(self.path).open("r+b") as marker:
            marker.write(b"%20d" % self._last_row())

    def _execute(self, sql: str, values: tuple[Any, ...]) -> sqlite3.Cursor:
        """Outwait another program's short write. While a long one lasts, wait for it only once a second."""
        started = time.monotonic()
        while True:
            try:
                return self._db.execute(sql, values)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or started < self._next_wait:
                    raise
                if time.monotonic() - started > _LOCK_WAIT:
                    self._next_wait = time.monotonic() + 1
                    raise
                time.sleep(0.002)

    def _files(self) -> list[int]:
        """Which files the store's names lead to. SQLite goes on writing to one that was deleted."""
        return [self.path.stat().st_ino, Path(f"{self.path}-wal").stat().st_ino]

    def _require_sound(self) -> None:
        try:
            in_place = self._files() == self._identity and self.path.stat().st_size > 0
        except OSError:
            in_place = False
        if not in_place and not self.damage:
            self.damage = f"The store was deleted or replaced while the bot ran. Stop the bot. {_MEND}"
        if self.damage:
            raise StoreUnavailableError(self.damage)

    def _migrate(self, path: Path) -> None:
        scripts = {int(script.name[:4]): script for script in sorted(MIGRATIONS.glob("*.sql"))}
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > max(scripts):
            raise StoreError(
                f"The store {path} has format {version}, and this shmobster reads up to {max(scripts)}. "
                "Upgrade shmobster."
            )
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
            self._db.execute(f"PRAGMA {pragma}")
        if due := [script.read_text() for number, script in scripts.items() if number > version]:
            with self._db:  # commits, or rolls back
                self._db.executescript(f"BEGIN IMMEDIATE; {''.join(due)} PRAGMA user_version = {max(scripts)};")
        self._db.execute("SELECT count(*) FROM sqlite_master")  # makes the write-ahead log
