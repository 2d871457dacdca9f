"""The one place that puts the bot together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module

import anyio

from shmobster.conversation.connection import Connection
from shmobster.conversation.door import Door
from shmobster.core import verbs
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.approvals.request import Requests
from shmobster.core.approvals.running import Runner
from shmobster.core.bot.bot import Bot
from shmobster.core.bot.maintenance import Maintenance
from shmobster.core.drafts import Drafts
from shmobster.core.feature import Feature, Services
from shmobster.core.outbox import Outbox
from shmobster.core.setups import Setups
from shmobster.core.work import Work
from shmobster.errors import SettingsError
from shmobster.features import FEATURES
from shmobster.gate.gate import Gate
from shmobster.sandbox.sandbox import Sandbox
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger
from shmobster.waterfall.waterfall import Waterfall


def add_features(services: Services) -> None:
    """Build each feature, and add it to `services.features`."""
    for module in (verbs, *(import_module(f"shmobster.features.{name}.feature") for name in FEATURES)):
        services.features.include(module.build(services))


@asynccontextmanager
async def assemble(settings: LiveSettings, store: Store, doors: Sequence[Door]) -> AsyncIterator[list[Bot]]:
    """A bot for each door, which has started nothing yet. They share the sandbox, the vendors and the store."""
    sandbox = Sandbox(settings.home, settings.redactor, settings)
    outboxes = [Outbox(door, store, settings, sandbox.mask) for door in doors]
    for outbox in outboxes:
        outbox.peers = outboxes
    async with (
        sandbox.open(),
        Waterfall(settings, store, outboxes[0].tell_operator).open() as waterfall,
        anyio.create_task_group() as tasks,
    ):

        def services_for(outbox: Outbox, work: Work) -> Services:
            features, ledger = Feature(), Ledger(store)
            workspace = Workspace(
                sandbox, features.job_filters, features.before_change, features.registry_guards, features.recalls
            )
            drafts, setups = Drafts(store, settings.home, outbox.door_name), Setups(workspace, settings.home)
            gate = Gate(drafts.is_allowed)
            requests = Requests(store, outbox.door_name, features.actions)
            runner = Runner(settings, store, ledger, requests, workspace.explain)
            approvals = Approvals(runner, outbox, features.before_actions)
            return Services(
                *(settings, store, ledger, outbox, gate, workspace, waterfall, approvals, work, tasks, features),
                drafts=drafts,
                setups=setups,
            )

        bots = [Bot(partial(services_for, outbox)) for outbox in outboxes]
        for bot in bots:
            add_features(bot.services)
        try:
            yield bots
        finally:
            for bot in bots:
                bot.turns.paused = True
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def assemble_unconnected(settings: LiveSettings, store: Store) -> AsyncIterator[Bot]:
    """A bot that talks to nobody, for a subcommand that needs its features."""
    from rich.console import Console

    from shmobster.doors.terminal.door import TerminalDoor

    door = TerminalDoor(Console(quiet=True), settings.home.state / "chat-files")
    async with assemble(settings, store, [door]) as (bot,):
        yield bot


@asynccontextmanager
async def open_bots(
    settings: LiveSettings, store: Store, doors: Sequence[Door], connections: Sequence[Connection] = ()
) -> AsyncIterator[list[Bot]]:
    """A bot at work behind each door: it has taken up what the last run left, and does its chores."""
    async with assemble(settings, store, doors) as bots:
        services = bots[0].services
        if settings.config.rules:
            services.gate.commands(settings.config)  # a broken rule file stops the start, like any broken setting
        services.tasks.start_soon(_probe, services)
        services.tasks.start_soon(_follow_metrics_port, bots, connections)
        for bot in bots:
            services.tasks.start_soon(Maintenance(bot, is_first=bot is bots[0]).run)
            bot.resume()
        yield bots


async def _probe(services: Services) -> None:
    config = services.settings.config
    if config.confined and (problem := await services.workspace.probe(config)):
        await services.outbox.tell_operator(problem)


async def _follow_metrics_port(bots: Sequence[Bot], connections: Sequence[Connection]) -> None:
    settings, outbox = bots[0].services.settings, bots[0].services.outbox

    async def until_changed(port: int | None) -> None:
        while settings.config.metrics_port == port:
            await anyio.sleep(0.5)

    while True:
        if port := settings.config.metrics_port:
            from shmobster.core.bot.metrics import serving_metrics

            try:
                async with serving_metrics(bots, connections, port):
                    await until_changed(port)
            except SettingsError as error:
                await outbox.tell_operator(str(error))
        await until_changed(port)
