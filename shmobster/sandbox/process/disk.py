"""Stops a command that is filling a volume, while the store and the other channels still have room.

An ordinary folder can have no quota, so free space is watched. Each volume has a floor. Above it, anything may be
written. At it, the command that writes most is stopped. Below it, each command may use a little of what is left.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from shmobster.sandbox.job import Job
from shmobster.sandbox.process.usage import bytes_written

MEGABYTE = 1 << 20
_HIGHEST_FLOOR, _FLOOR_SHARE = 1024 * MEGABYTE, 4  # a quarter of a small volume
_ALLOWANCE_SHARE = 8  # of what is free, below the floor
_MOST_UNEXPLAINED = 3  # falls in a row that no command's writing accounts for
_FASTEST_WRITING = 8000 * MEGABYTE  # a second
_SHORTEST_WAIT, _LONGEST_WAIT = 0.002, 0.25
_BYTES_FOR_A_FILE = 16_384  # what a free inode counts as, so that running out of those is caught alike
_STOPPED = (
    "Stopped: the disk is nearly full, and the rest is kept for the bot's records and other channels. "
    "What it wrote is still there. Delete what is not needed: `du -sh * ~` shows the sizes, and `rm` still works."
)
RATIONED = (
    "The disk is nearly full, so this command could write no file past 1 MB. "
    "Delete what is not needed: `du -sh * ~` shows the sizes."
)


def room(folder: str) -> tuple[int, int]:
    """The bytes that are free on a folder's volume, and its floor."""
    volume = os.statvfs(folder)
    free, whole = volume.f_bavail * volume.f_frsize, volume.f_blocks * volume.f_frsize
    if volume.f_files:
        free = min(free, volume.f_favail * max(_BYTES_FOR_A_FILE, whole // volume.f_files))
    return free, min(_HIGHEST_FLOOR, whole // _FLOOR_SHARE)


@dataclass(eq=False)
class _Writer:
    job: Job
    init: int
    stop: Callable[[str], None]
    written: int = 0  # when it was last measured
    line: int = 0  # the free space at which it is stopped, whoever else is writing


class _Volume:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.writers: list[_Writer] = []
        self._culprits: set[str] = set()  # channels that were stopped since it last had room
        self._line = self._measured_at = 0  # the free space at which a writer is stopped; and at the last measuring
        self._dying: set[_Writer] = set()  # stopped, but they write until the kernel has ended them
        self._unexplained = 0
        self._timer: asyncio.TimerHandle | None = None

    def add(self, writer: _Writer) -> bool:
        """Watch it. Returns whether it may write only small files."""
        free, floor = room(self.folder)
        if free > 2 * floor:
            self._culprits.clear()
            self._unexplained = 0
        if not self.writers:
            self._draw_line(free, floor)
        self.writers.append(writer)
        is_culprit = free < floor and writer.job.policy.id in self._culprits
        if is_culprit and not writer.job.approved:
            writer.line = free - 2 * MEGABYTE
        if self._timer:
            self._timer.cancel()
        self._look()
        return is_culprit or free < floor // 8

    def remove(self, writer: _Writer) -> None:
        """Forget a command that has ended."""
        with contextlib.suppress(OSError):
            free, floor = room(self.folder)
            if free < self._line and len(self.writers) == 1 and not self._dying:
                self._culprits.add(writer.job.policy.id)
            if writer in self._dying:
                self._draw_line(free, floor)
        self._dying.discard(writer)
        if writer in self.writers:
            self.writers.remove(writer)
        if self._timer and not self.writers:
            self._timer.cancel()
            self._timer = None

    def _draw_line(self, free: int, floor: int) -> None:
        self._line, self._measured_at = min(floor, free - free // _ALLOWANCE_SHARE), free

    def _look(self) -> None:
        wait = _LONGEST_WAIT
        with contextlib.suppress(OSError):
            free, floor = room(self.folder)
            if spent := [writer for writer in self.writers if free < writer.line]:
                self._stop(spent[0])
            elif free < self._line:
                self._stop_the_writer(self._measured_at - free)
                self._draw_line(free, floor)
            elif free > self._measured_at:
                self._draw_line(free, floor)
            elif self._measured_at - free > free - self._line + floor // 4:
                self._measure()  # halfway down, so that it is recent writing that counts at the line
                self._measured_at = free
            nearest = max([self._line, *(writer.line for writer in self.writers)])
            wait = min(max((free - nearest) / _FASTEST_WRITING, _SHORTEST_WAIT), wait)
        self._timer = asyncio.get_running_loop().call_later(wait, self._look) if self.writers else None

    def _measure(self) -> dict[_Writer, int]:
        """What each has written since the last time."""
        recent = {}
        for writer in self.writers:
            before, writer.written = writer.written, bytes_written(writer.init)
            recent[writer] = writer.written - before
        return recent

    def _stop_the_writer(self, lost: int) -> None:
        recent = self._measure()
        busiest = max(recent, key=recent.__getitem__)
        unapproved = [writer for writer in self.writers if not writer.job.approved]
        if recent[busiest] > max(min(lost // 4, 16 * MEGABYTE), MEGABYTE):
            self._stop(busiest)
            return
        # Space can also be taken without writing, by many empty files. Approved work is never stopped on a guess.
        self._unexplained += not self._dying
        if unapproved and self._unexplained >= _MOST_UNEXPLAINED:
            self._stop(unapproved[-1])

    def _stop(self, culprit: _Writer) -> None:
        self.writers.remove(culprit)
        self._dying.add(culprit)
        self._unexplained = 0
        self._culprits.add(culprit.job.policy.id)
        culprit.stop(_STOPPED)


class DiskGuard:
    """Watches the volumes that running commands can write to."""

    def __init__(self) -> None:
        self._volumes: dict[int, _Volume] = {}

    @contextlib.contextmanager
    def watching(self, job: Job, init: int, folders: Iterable[str], stop: Callable[[str], None]) -> Iterator[bool]:
        """Yields whether the command may write only small files, which is enough to delete."""
        rationed = False
        with contextlib.ExitStack() as stack:
            for device, folder in {os.stat(f).st_dev: f for f in folders if os.path.exists(f)}.items():
                volume, writer = self._volumes.setdefault(device, _Volume(folder)), _Writer(job, init, stop)
                if not os.path.exists(volume.folder):
                    volume.folder = folder
                rationed |= volume.add(writer)
                stack.callback(volume.remove, writer)
            yield rationed
