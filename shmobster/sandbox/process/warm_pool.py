"""Sandboxes started ahead of need, so that a read does not wait for bubblewrap."""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field

from shmobster.errors import SandboxError
from shmobster.sandbox.process.launcher import Launcher
from shmobster.sandbox.process.sandbox_process import LaunchSpec, SandboxProcess

MOST = 32
_STANDING = 2  # for a channel at work: one to use while the next one starts
_KEPT_SECONDS = 30


@dataclass
class _Shelf:
    """One channel's spares, which are all alike."""

    spares: deque[SandboxProcess] = field(default_factory=deque)
    expiry: asyncio.TimerHandle | None = None
    is_planning: bool = False


class WarmPool:
    """Keeps a few sandboxes waiting for each channel that is at work."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._shelves: defaultdict[str, _Shelf] = defaultdict(_Shelf)
        self._tasks: set[asyncio.Task[None]] = set()

    def take(self, channel: str, launch_spec: LaunchSpec) -> SandboxProcess:
        """A waiting process, or else a new one. A spare serves only the spec that it was made from."""
        shelf = self._shelves.get(channel)
        if shelf and shelf.spares and shelf.spares[0].launch_spec == launch_spec and shelf.spares[0].is_alive:
            return shelf.spares.popleft()
        return SandboxProcess(launch_spec, self._launcher)

    def expect(self, channel: str, plan: Callable[[], Awaitable[LaunchSpec]]) -> None:
        """Have spares ready for the next half minute."""

        async def prepare() -> None:
            try:
                with contextlib.suppress(SandboxError, OSError):  # the read itself will report it
                    self._stock(shelf, await plan())
            finally:
                shelf.is_planning = False

        shelf = self._shelves[channel]
        if shelf.expiry:
            shelf.expiry.cancel()
        shelf.expiry = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._clear, channel)
        if not shelf.spares and not shelf.is_planning:
            shelf.is_planning = True
            self._start(prepare())

    def replace(self, channel: str, launch_spec: LaunchSpec) -> None:
        """Start a spare in place of the one that a read has just taken."""
        if shelf := self._shelves.get(channel):
            with contextlib.suppress(SandboxError, OSError):
                self._stock(shelf, launch_spec)

    async def close(self) -> None:
        for channel in tuple(self._shelves):
            self._clear(channel)
        await asyncio.gather(*self._tasks)

    def _stock(self, shelf: _Shelf, launch_spec: LaunchSpec) -> None:
        while shelf.spares and (shelf.spares[0].launch_spec != launch_spec or not shelf.spares[0].is_alive):
            self._start(shelf.spares.popleft().close())
        while (
            shelf.expiry and len(shelf.spares) < _STANDING and sum(len(s.spares) for s in self._shelves.values()) < MOST
        ):
            shelf.spares.append(SandboxProcess(launch_spec, self._launcher))

    def _clear(self, channel: str) -> None:
        shelf = self._shelves.pop(channel)
        if shelf.expiry:
            shelf.expiry.cancel()
            shelf.expiry = None
        while shelf.spares:
            self._start(shelf.spares.popleft().close())

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
