"""Builds a running bot behind a door."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from shmobster.actions import kinds as action_kinds
from shmobster.actions.vetted import VettedShell
from shmobster.bot.bot import Bot
from shmobster.bot.upkeep import Upkeep
from shmobster.conversation.door import Door
from shmobster.errors import SettingsError
from shmobster.learning import kinds as learning_kinds
from shmobster.outbox import Outbox
from shmobster.receipts import kinds as receipt_kinds
from shmobster.requests.action import Action
from shmobster.requests.context import Services
from shmobster.requests.desk import Desk
from shmobster.requests.request import Requests
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger
from shmobster.waterfall.waterfall import Waterfall

KINDS: tuple[type[Action], ...] = (VettedShell, *action_kinds.KINDS, *receipt_kinds.KINDS, *learning_kinds.KINDS)


@asynccontextmanager
async def open_bot(settings: LiveSettings, store: Store, door: Door) -> AsyncIterator[Bot]:
    sandbox = Sandbox(settings.home, settings.redactor, settings)
    outbox = Outbox(door, store, settings, sandbox.conceal)
    async with (
        sandbox.open(),
        Waterfall(settings, store, outbox.tell_operator).open() as waterfall,
        anyio.create_task_group() as tasks,
    ):
        desk = Desk(Requests(store, door.name, KINDS))
        bot = Bot(Services(settings, store, Ledger(store), outbox, sandbox, waterfall, desk), tasks)
        if settings.config.rules:
            _ = bot.services.gate  # a broken rule file stops the start, like any broken setting
        tasks.start_soon(_probe, bot.services)
        tasks.start_soon(Upkeep(bot).run)
        tasks.start_soon(_follow_metrics_port, bot)
        bot.resume()
        try:
            yield bot
        finally:
            bot.turns.paused = True
            tasks.cancel_scope.cancel()


async def _probe(services: Services) -> None:
    if services.settings.config.sandbox != "none" and (problem := await services.sandbox.probe()):
        await services.outbox.tell_operator(problem)


async def _follow_metrics_port(bot: Bot) -> None:
    settings = bot.services.settings

    async def until_changed(port: int | None) -> None:
        while settings.config.metrics_port == port:
            await anyio.sleep(0.5)

    while True:
        if port := settings.config.metrics_port:
            from shmobster.bot.metrics import serving_metrics

            try:
                async with serving_metrics(bot, port):
                    await until_changed(port)
            except SettingsError as error:
                await bot.services.outbox.tell_operator(str(error))
        await until_changed(port)
