"""Measures the disk that a channel's drafts take, and stops the command that takes them past `drafts_mb`."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import anyio

from shmobster.core.folders import megabytes
from shmobster.features.drafts.site import Site
from shmobster.sandbox.job import Watch
from shmobster.sandbox.process.disk import MEGABYTE, room
from shmobster.settings.home import Home

_LINKED = "borrowed/objects"  # hard links, which take no space
_TICK_SECONDS = 0.25
_SPARE_MB = 20  # that a command may add past the limit, so that work can still be committed


@dataclass(frozen=True)
class _Measured:
    sizes: dict[str, int]  # in MB, by draft
    free: int  # on the volume, just before


class Usage:
    """Measuring walks every file, so it is done only once the volume has lost enough to have crossed the limit."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: dict[str, _Measured] = {}
        self._measuring: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    def last_mb(self, channel: str) -> int:
        """What the channel's drafts took when they were last measured."""
        return sum(self._last[channel].sizes.values()) if channel in self._last else 0

    async def measure(self, channel: str) -> None:
        """Measure the channel's drafts now."""
        folders, free = (self._home.channel_state(channel) / "drafts").glob("*"), self._free()
        self._last[channel] = _Measured(await megabytes(list(folders), without=_LINKED), free)

    async def refresh(self, channel: str, limit: int) -> None:
        """Measure them if they could have grown past the limit, or further past it."""
        async with self._measuring[channel]:
            last, left = self._last.get(channel), max(limit - self.last_mb(channel), _SPARE_MB)
            if not last or (last.free - self._free()) // MEGABYTE >= left:
                await self.measure(channel)

    @contextmanager
    def bounding(self, site: Site, watch: Watch) -> Iterator[None]:
        """Stop the watched command if its draft grows while the channel is past its limit."""
        task = asyncio.create_task(self._bound(site, watch))
        try:
            yield
        finally:
            task.cancel()

    async def _bound(self, site: Site, watch: Watch) -> None:
        channel, limit = site.call.place.channel, site.call.policy.drafts_mb
        least: int | None = None
        while True:
            with suppress(OSError):
                await self.refresh(channel, limit)
                size = self._last[channel].sizes.get(site.draft.id, 0)
                least = size if least is None or self.last_mb(channel) <= limit else min(least, size)
                if size - least > _SPARE_MB:
                    watch.stop(
                        f"Stopped: this channel's drafts take more than {limit:,} MB (`drafts_mb` in its policy). "
                        "Delete what is not needed: `du -sh * ~ /tmp` shows the sizes. `discard` drops a draft."
                    )
            await anyio.sleep(_TICK_SECONDS)

    def _free(self) -> int:
        return room(str(self._home.state))[0]
