"""Opens a home's store for one process at a time."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from shmobster.errors import StoreError
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Clock, Store
from shmobster.store.reserve import tend_reserve
from shmobster.store.scratch import clear_leftovers


@contextmanager
def claim_store(settings: LiveSettings, door: str, clock: Clock = time.time) -> Iterator[Store]:
    """Open the store. A second process behind the same door would take the first one's work for a crash's."""
    with claim(settings.home, door), closing(Store(settings.home.store_file, settings.redactor, clock)) as store:
        store.require_current()
        yield store


@contextmanager
def claim(home: Home, door: str) -> Iterator[None]:
    """Keep any other process from working behind this door, and make room on the disk for the store to open."""
    try:
        home.state.mkdir(mode=0o700, exist_ok=True)
        lock = (home.state / f"{door}.lock").open("a")
    except OSError as error:
        raise StoreError(f"{home.state} cannot be written: {error.strerror}.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"Another shmobster is already running on the home {home.root}. Stop it, or use another home."
            ) from None
        clear_leftovers(home.state)
        tend_reserve(home.state)
        yield
