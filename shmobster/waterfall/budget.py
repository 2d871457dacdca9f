"""Holds each channel, and the whole bot, to its `daily_budget`."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio

from shmobster.errors import VendorError
from shmobster.settings.live import LiveSettings
from shmobster.waterfall.notices import Notices
from shmobster.waterfall.spending import Spending, money

_STARTS_AGAIN = "The budget starts again at 00:00 UTC."


class Budget:
    """Counts what calls under way may cost as spent, so that a burst cannot pass a cap."""

    def __init__(self, settings: LiveSettings, spending: Spending, notices: Notices) -> None:
        self._settings, self._spending, self._notices = settings, spending, notices
        self._reserved: list[tuple[str, float]] = []  # channel and dollars
        self._call_ended = anyio.Event()

    @asynccontextmanager
    async def reserve(self, channel: str, estimate: Callable[[], float]) -> AsyncIterator[None]:
        """Set a call's cost aside, once the calls under way leave room for it. Raises VendorError at a cap."""
        if self._settings.policy(channel).daily_budget is None and self._settings.config.daily_budget is None:
            yield
            return
        while not self.has_room(channel):
            await self._call_ended.wait()
        self._reserved.append(reservation := (channel, estimate()))
        try:
            yield
        finally:
            self._reserved.remove(reservation)
            self._call_ended.set()
            self._call_ended = anyio.Event()

    def has_room(self, channel: str) -> bool:
        """Say whether a call may start now. Raises VendorError if the money is already spent."""
        room = True
        if (cap := self._settings.policy(channel).daily_budget) is not None:
            spent = self._spending.of_channel_today(channel)
            if spent.dollars >= cap:
                raise VendorError(
                    f"This channel has reached its daily spending cap of {money(cap)} (`daily_budget`). {_STARTS_AGAIN}"
                )
            self._report_unpriced(f"Channel {channel}", spent.unpriced)
            room = spent.dollars + sum(dollars for payer, dollars in self._reserved if payer == channel) < cap
        if (cap := self._settings.config.daily_budget) is not None:
            spent = self._spending.of_today()
            if spent.dollars >= cap:
                news = f"The bot has reached its daily spending cap of {money(cap)} over all channels"
                news += f" (`daily_budget` in its config). {_STARTS_AGAIN}"
                self._notices.once("spent", news)
                raise VendorError(news)
            self._report_unpriced("The config", spent.unpriced)
            room = room and spent.dollars + sum(dollars for _, dollars in self._reserved) < cap
        return room

    def _report_unpriced(self, holder: str, calls: int) -> None:
        if calls:
            self._notices.once(
                f"unpriced {holder}",
                f"{holder} has a `daily_budget`, but calls of unknown price cannot count against it. "
                "Set `input_price` and `output_price` for that vendor.",
            )
