"""Sets aside what a command with no card planted for git to run, even if the bot is killed meanwhile.

The kernel does not say who made a file, so what changed while an approved command ran is taken to be that one's.
"""

import asyncio
import contextlib
import fcntl
import json
import logging
import os
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import anyio
import anyio.to_thread
from pydantic import TypeAdapter, ValidationError

from shmobster.sandbox.files.paths import file_clock
from shmobster.sandbox.git.controls import GitSnapshot, Repositories
from shmobster.sandbox.plan import Plan

log = logging.getLogger(__name__)
_HEARTBEAT_SECONDS = 1
_GRACE_NS = 5_000_000_000  # after the last heartbeat, by when the command had died with the bot


@dataclass
class _Window:
    """A time in which changes are someone else's."""

    start: int
    end: int | None = None
    command: str | None = None  # if given, only changes to the repositories that it names

    def holds(self, path: str, changed: int) -> bool:
        name = os.path.basename(path.partition("/.git/")[0].removesuffix("/.git"))
        return self.start <= changed <= (self.end or changed) and (self.command is None or name in self.command)


@dataclass
class _Record:
    """All that the clean-up after one command needs."""

    directory: str
    before: GitSnapshot
    hidden: set[str]
    windows: list[_Window] = field(default_factory=list)

    def set_aside(self, repositories: Repositories) -> list[str]:
        def is_spared(path: str, changed: int) -> bool:
            return any(window.holds(path, changed) for window in self.windows)

        return repositories.quarantine_hooks(self.before, self.hidden, is_spared)


@dataclass(eq=False)
class _Running:
    """A command with no card, and the file from which another run of the bot could clean up after it."""

    record: _Record
    repositories: Repositories
    descriptor: int
    found: list[str] = field(default_factory=list)
    lock: anyio.Lock = field(default_factory=anyio.Lock)

    def save(self) -> None:
        """Each version is a line, so a write that is cut short loses nothing."""
        os.write(self.descriptor, json.dumps(asdict(self.record), default=sorted).encode() + b"\n")

    async def clean_up(self) -> None:
        async with self.lock:
            self.found += await anyio.to_thread.run_sync(self.record.set_aside, self.repositories)


class Cleanup:
    """Knows which changes are running in each directory, with a card and without."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unapproved: list[_Running] = []
        self._approved: list[tuple[Plan, list[_Window]]] = []
        self._recovering, self._has_recovered = anyio.Lock(), False

    async def recover(self) -> None:
        """Clean up after the commands that died with an earlier run of the bot. Only the first call does anything."""
        if not self._has_recovered:
            async with self._recovering:
                if not self._has_recovered:
                    await anyio.to_thread.run_sync(self._recover)
                self._has_recovered = True

    @contextlib.asynccontextmanager
    async def around(self, plan: Plan) -> AsyncIterator[list[str]]:
        """Run a job inside this. Afterwards the list holds a note on what was set aside, if anything was."""
        notes: list[str] = []
        if plan.survey:
            async with self._without_a_card(plan, plan.survey) as running:
                yield notes
            if names := ", ".join(running.found[:10]):
                also = "The same holds for the verifier's dependencies. " if plan.job.policy.verify else ""
                notes.append(
                    f"Git's hooks and config change only with a card, so these were set aside: {names}. "
                    f"{also}Each is kept as NAME.unapproved; if a person made it meanwhile, they can rename it back."
                )
        elif plan.job.grant.writable:
            async with self._with_a_card(plan):
                yield notes
        else:
            yield notes

    @contextlib.asynccontextmanager
    async def _without_a_card(self, plan: Plan, before: GitSnapshot) -> AsyncIterator[_Running]:
        record = _Record(plan.directory.path, before, plan.layout.hidden)
        for approved, windows in self._approved:
            if approved.directory.path == record.directory:
                # Or any long job with a card would be cover for every command after it.
                record.windows.append(_Window(file_clock(), command=approved.job.command))
                windows.append(record.windows[-1])
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        path = self._folder / secrets.token_hex(8)
        with open(path, "xb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            running = _Running(record, plan.directory.repositories, file.fileno())
            running.save()
            self._unapproved.append(running)
            heartbeat = asyncio.create_task(_beat(file.fileno()))
            try:
                yield running
            finally:
                self._unapproved.remove(running)
                heartbeat.cancel()
                with anyio.CancelScope(shield=True):
                    await running.clean_up()
                path.unlink(missing_ok=True)

    @contextlib.asynccontextmanager
    async def _with_a_card(self, plan: Plan) -> AsyncIterator[None]:
        beside = [running for running in self._unapproved if running.record.directory == plan.directory.path]
        for running in beside:  # so that the approved command neither obeys nor adopts what is planted already
            await running.clean_up()
        windows = [_Window(file_clock())]
        for running in beside:
            running.record.windows.append(windows[0])
        self._save(plan)
        self._approved.append(entry := (plan, windows))
        try:
            yield
        finally:
            self._approved = [other for other in self._approved if other is not entry]
            for window in windows:
                window.end = time.time_ns()
            self._save(plan)

    def _save(self, plan: Plan) -> None:
        for running in self._unapproved:
            if running.record.directory == plan.directory.path:
                with contextlib.suppress(OSError):  # on a full disk, the earlier version stands
                    running.save()

    def _recover(self) -> None:
        for path in self._folder.glob("*"):
            # The lock is held while another process of this home, such as `shmobster chat`, runs the command.
            with contextlib.suppress(BlockingIOError, FileNotFoundError), open(path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if versions := file.read().split(b"\n")[:-1]:
                    _finish(versions[-1], os.fstat(file.fileno()).st_mtime_ns)
                path.unlink()


async def _beat(descriptor: int) -> None:
    while True:
        await asyncio.sleep(_HEARTBEAT_SECONDS)
        os.utime(descriptor)


def _finish(saved: bytes, last_alive: int) -> None:
    try:
        record = TypeAdapter(_Record).validate_python(json.loads(saved))
        record.windows.append(_Window(last_alive + _GRACE_NS))  # people's work while the bot was down
        if found := record.set_aside(Repositories(record.directory)):
            log.warning("A command was cut short in %s. Set aside: %s", record.directory, ", ".join(found))
    except (ValidationError, OSError) as error:
        log.warning("There was no cleaning up after a command that was cut short: %s", error)
