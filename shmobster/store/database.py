"""One SQLite connection. Calls are synchronous, so no other task can run inside a transaction."""

import json
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shmobster.errors import StoreError, StoreUnavailableError
from shmobster.redaction import Redactor

Clock = Callable[[], float]
MIGRATIONS = Path(__file__).with_name("migrations")
_PASSING = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_HEADROOM = 2**20  # bytes: with less free, one small write may work and the next fail


class Store:
    def __init__(self, path: Path, redactor: Redactor, clock: Clock = time.time) -> None:
        self.redactor, self.clock, self._folder = redactor, clock, path.parent
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self._db = sqlite3.connect(path, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            self._migrate(path)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"The store {path} cannot be opened: {error}") from error

    def close(self) -> None:
        self._db.close()

    def query(self, sql: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement with its values as they are: for reading, or for values that are already redacted."""
        try:
            return self._db.execute(sql, values)
        except sqlite3.Error as error:
            passing = getattr(error, "sqlite_errorname", "").startswith(_PASSING)
            raise (StoreUnavailableError if passing else StoreError)(f"The store failed: {error}.") from error

    def write(self, sql: str, *values: Any) -> sqlite3.Cursor:
        """Run a statement with its values redacted. A dict or a list is stored as JSON."""
        clean = self.redactor.tree(values)
        return self.query(sql, *(json.dumps(v) if isinstance(v, dict | list) else v for v in clean))

    def takes_writes(self) -> bool:
        try:
            version = self.query("PRAGMA user_version").fetchone()[0]
            self.query(f"PRAGMA user_version = {version}")  # a real write that changes nothing
            return shutil.disk_usage(self._folder).free >= _HEADROOM
        except (StoreError, OSError):
            return False

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. Any commit survives a kill; a durable one also survives a power cut."""
        if self._db.in_transaction:
            yield
            return
        if durable:
            self.query("PRAGMA synchronous = FULL")
        try:
            self.query("BEGIN IMMEDIATE")
            yield
            self.query("COMMIT")
        finally:
            self._db.rollback()
            if durable:
                self.query("PRAGMA synchronous = NORMAL")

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
