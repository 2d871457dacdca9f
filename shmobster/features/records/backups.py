"""Copies the store while the bot runs, and puts such a copy back."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.core.approvals.request import Requests, State
from shmobster.core.drafts import Drafts
from shmobster.errors import StoreError
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.store.claim import claim
from shmobster.store.database import Store, find_damage, made_marker
from shmobster.store.ledger import Head, Ledger, LedgerEvent

_VOID = "The records were restored from a backup, so I cannot tell whether this ran. Check before you ask again."


def back_up(home: Home, target: Path) -> Head | None:
    """Write a checked copy of the store to a new file. Returns its ledger's head."""
    if not home.store_file.exists():
        raise StoreError(f"There is no store at {home.store_file}: no bot has run in this home yet.")
    if target.exists():
        raise StoreError(f"{target} exists. Name a new file, so that no earlier backup is lost.")
    with _checked_copy(home.store_file, target) as store:
        return Ledger(store).head()


@dataclass(frozen=True)
class Restored:
    """What a restore did besides."""

    closed: int  # requests
    old_store: Path  # the folder that keeps the store that was there
    drafts: list[Path]  # where it set aside the drafts that the backup does not know


def restore(home: Home, backup: Path | None) -> Restored:
    """Put a backup, or with None an empty store, in place."""
    if backup and not backup.is_file():
        raise StoreError(f"There is no file {backup}.")
    if not home.config_file.exists():
        raise StoreError(f"{home.root} is no home. Put its `config/` back first, or run `shmobster init`.")
    try:
        return _restore(home, backup)
    except OSError as error:
        raise StoreError(f"The restore stopped at {error.filename}: {error.strerror}. Run it again.") from error


def _restore(home: Home, backup: Path | None) -> Restored:
    with ExitStack() as stack:
        for door in {"slack", "switch", "terminal", *(lock.stem for lock in home.state.glob("*.lock"))}:
            stack.enter_context(claim(home, door))
        ready = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=home.state)), "ready.db")
        with _checked_copy(backup, ready) as store:
            closed = _close_open_work(store, backup.name if backup else "nothing")
            unlisted = Drafts(store, home, "").unlisted_folders()
        drafts = list(map(_set_aside, unlisted))
        kept = Path(tempfile.mkdtemp(prefix=f"replaced-{datetime.now(UTC):%Y%m%d}-", dir=home.state))
        made_marker(home.store_file).touch()  # so that a crash in between is not taken for a new home
        for path in home.state.glob(f"{home.store_file.name}*"):
            path.rename(kept / path.name)
        made_marker(home.store_file).write_bytes(b"")
        ready.rename(home.store_file)
    return Restored(closed, kept, drafts)


def _set_aside(draft: Path) -> Path:
    """Move a draft's folder, which may hold unsaved work, to where it is not pruned as a crash's leftover."""
    aside = draft.parent.with_name("drafts-set-aside")
    aside.mkdir(exist_ok=True)
    return draft.rename(aside / draft.name)


@contextmanager
def _checked_copy(source: Path | None, target: Path) -> Iterator[Store]:
    """A sound copy in the current format, which appears at `target` once the block has ended well."""
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".copy-") as folder:
            copy = Path(folder, "store.db")
            copy.touch(mode=0o600)
            if source:
                _copy(source, copy)
            with closing(Store(copy, Redactor())) as store:
                Ledger(store).verify()
                yield store
                store.query("PRAGMA journal_mode = DELETE")  # one file holds all of it
            with copy.open("rb") as written:
                os.fsync(written.fileno())
            copy.rename(target)
    except OSError as error:
        raise StoreError(f"{target} could not be written: {error.strerror}.") from error


def _copy(source: Path, copy: Path) -> None:
    if find_damage(source):
        raise StoreError(f"{source} is damaged, or is no store of shmobster's. Nothing was changed.")
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as old,
            closing(sqlite3.connect(copy)) as new,
        ):
            old.execute("SELECT seq, hash FROM ledger LIMIT 1")
            old.backup(new)
    except sqlite3.Error as error:
        raise StoreError(f"{source} could not be copied: {error}. Nothing was changed.") from error


def _close_open_work(store: Store, name: str) -> int:
    """Whatever was open when the backup was made may have been done since, so none of it may go on."""
    sql = "SELECT id, door, channel FROM requests WHERE state IN ('waiting', 'approved')"
    rows = store.query(sql).fetchall()
    with store.transaction():
        for row in rows:
            requests = Requests(store, row["door"], ())
            request = requests.get(row["id"], row["channel"])
            assert request is not None
            request.state, request.void_reason = State.VOID, _VOID
            requests.save(request)
        store.write("UPDATE events SET event = NULL")
        operator = Call("restore", Place(""), Person("operator"), "", Config(), Policy(id="none", cwd=Path()))
        Ledger(store).record(operator, LedgerEvent.RESTORED, "store", f"from {name}", f"{len(rows)} requests closed.")
    return len(rows)
