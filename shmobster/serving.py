"""Runs the bot behind every chat system that is set up, as `shmobster serve` does."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing

import anyio

from shmobster.conversation.connection import Connection
from shmobster.errors import DoorError, SettingsError, first_cause
from shmobster.settings.live import LiveSettings
from shmobster.store.claim import claim
from shmobster.store.database import Clock, Store

Connect = Callable[[LiveSettings], AbstractAsyncContextManager[Connection]]


def configured_doors(settings: LiveSettings) -> list[Connect]:
    """How to connect to each chat system that the config names."""
    doors: list[Connect] = []
    if settings.config.slack:
        from shmobster.doors.slack.connection import connect

        doors.append(connect)
    if settings.config.switch:
        from shmobster.doors.switch.connection import connect as connect_switch

        doors.append(connect_switch)
    if not doors:
        raise SettingsError(
            f"{settings.home.config_file} has no `slack` section, and no `switch`. "
            "Export SLACK_BOT_TOKEN and SLACK_APP_TOKEN, or SWITCH_URL and SWITCH_KEY, and run `shmobster init`."
        )
    return doors


async def serve(
    settings: LiveSettings, stopping: anyio.Event, clock: Clock = time.time, doors: Sequence[Connect] = ()
) -> None:
    """Answer until `stopping` is set, then finish the work in hand. Raises `DoorError` if the first door is lost."""
    async with AsyncExitStack() as stack:
        connections = [await stack.enter_async_context(one(settings)) for one in doors or configured_doors(settings)]
        for connection in connections:
            stack.enter_context(claim(settings.home, connection.name))
        store = stack.enter_context(closing(Store(settings.home.store_file, settings.redactor, clock)))
        store.require_current()
        store.leave_waiting_to_callers()
        connected = _Connections(connections)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(connected.run, stopping)
            # Unfinished work is taken up only once the tokens are accepted, so a bad one loses none of it.
            if await connected.opened():
                await _answer(connected, settings, store)
    if connected.failure:
        raise connected.failure


class _Connections:
    """Runs the connections together. The first is the main one: the others end with it, and it outlasts them."""

    def __init__(self, connections: Sequence[Connection]) -> None:
        self.all = connections
        self.ended = anyio.Event()
        self.failure: BaseException | None = None
        self.tell_operator: Callable[[str], Awaitable[None]] | None = None  # set once there is a bot
        self._opening = anyio.CancelScope()

    async def run(self, stopping: anyio.Event) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                for connection in self.all:
                    tasks.start_soon(self._run_one, connection)
                await stopping.wait()
                tasks.cancel_scope.cancel()
        except* DoorError as errors:
            self.failure = first_cause(errors)
        self.ended.set()
        self._opening.cancel()

    async def _run_one(self, connection: Connection) -> None:
        try:
            await connection.run()
        except DoorError as error:
            if connection is self.all[0] or not self.tell_operator:
                raise
            await self.tell_operator(f"{error} That door stays closed until the bot is restarted.")

    async def opened(self) -> bool:
        """Wait until each is open. False if they ended first."""
        with self._opening:
            for connection in self.all:
                await connection.opened()
        return not self.ended.is_set()


async def _answer(connected: _Connections, settings: LiveSettings, store: Store) -> None:
    # Loaded only now: this takes as long as all that opening a connection needs.
    from shmobster.app import open_bots
    from shmobster.core.bot.reception import Reception

    async with AsyncExitStack() as stack:
        doors = [await stack.enter_async_context(connection.open_door()) for connection in connected.all]
        bots = await stack.enter_async_context(open_bots(settings, store, doors, connected.all))
        connected.tell_operator = bots[0].services.outbox.tell_operator
        for connection, bot in zip(connected.all, bots, strict=True):
            connection.deliver_to(Reception(bot))
        bots[0].services.tasks.start_soon(bots[0].services.waterfall.warm)
        await connected.ended.wait()
        async with anyio.create_task_group() as endings:
            for connection, bot in zip(connected.all, bots, strict=True):
                if connection.can_post():
                    endings.start_soon(bot.drain)
        if connected.failure:  # nobody asked for this end, so no approved change may die of it
            async with anyio.create_task_group() as endings:
                for bot in bots:
                    endings.start_soon(bot.finish_changes)
