"""Builds a running bot behind a door."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import anyio

from shmobster.actions import kinds as action_kinds
from shmobster.actions.vetted import VettedShell
from shmobster.bot.bot import Bot
from shmobster.conversation.door import Door
from shmobster.learning import kinds as learning_kinds
from shmobster.outbox import Outbox
from shmobster.receipts import kinds as receipt_kinds
from shmobster.requests.action import Action
from shmobster.requests.context import Services
from shmobster.requests.desk import Desk
from shmobster.requests.request import Requests
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Clock, Store
from shmobster.store.ledger import Ledger
from shmobster.waterfall.waterfall import Waterfall

KINDS: tuple[type[Action], ...] = (VettedShell, *action_kinds.KINDS, *receipt_kinds.KINDS, *learning_kinds.KINDS)


@asynccontextmanager
async def open_bot(settings: LiveSettings, door: Door, clock: Clock = time.time) -> AsyncIterator[Bot]:
    with closing(Store(settings.home.store_file, settings.redactor, clock)) as store:
        outbox = Outbox(door, store, settings)
        async with (
            Sandbox(settings.home, settings.redactor).open() as sandbox,
            Waterfall(settings, store, outbox.tell_operator).open() as waterfall,
            anyio.create_task_group() as tasks,
        ):
            desk = Desk(Requests(store, door.name, KINDS))
            bot = Bot(Services(settings, store, Ledger(store), outbox, sandbox, waterfall, desk), tasks)
            tasks.start_soon(_follow_settings, settings, outbox)
            bot.resume()
            yield bot
            tasks.cancel_scope.cancel()


async def _follow_settings(settings: LiveSettings, outbox: Outbox) -> None:
    while True:
        await anyio.sleep(0.3)
        for problem in settings.refresh():
            await outbox.tell_operator(problem)
