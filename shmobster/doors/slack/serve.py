"""Connects a bot to Slack over Socket Mode."""

import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

import anyio

from shmobster.conversation.door import Door
from shmobster.doors.slack.api import Api, open_api
from shmobster.doors.slack.link import Link
from shmobster.errors import SettingsError
from shmobster.settings.live import LiveSettings
from shmobster.store.claim import claim_store
from shmobster.store.database import Clock, Store

if TYPE_CHECKING:
    from shmobster.core.bot.bot import Bot

OpenBot = Callable[[LiveSettings, Store, Door], AbstractAsyncContextManager["Bot"]]


async def serve(settings: LiveSettings, stopping: anyio.Event, open_bot: OpenBot, clock: Clock = time.time) -> None:
    """Answer Slack until `stopping` is set, then finish the work in hand. Raises `DoorError` if Slack is lost."""
    if (slack := settings.config.slack) is None:
        raise SettingsError(
            f"{settings.home.config_file} has no `slack` section. "
            "Export SLACK_BOT_TOKEN and SLACK_APP_TOKEN, and run `shmobster init`."
        )
    with claim_store(settings, "slack", clock) as store:
        async with open_api(slack) as api, anyio.create_task_group() as tasks:
            link = Link(api, settings)
            tasks.start_soon(link.run, stopping)
            # Unfinished work is taken up only once Slack has accepted the tokens, so a bad one loses none of it.
            if await link.opened():
                await _answer(api, link, settings, store, open_bot)
    if link.failure:
        raise link.failure


async def _answer(api: Api, link: Link, settings: LiveSettings, store: Store, open_bot: OpenBot) -> None:
    # These take as long to load as all that the socket needs.
    from shmobster.doors.slack.door import open_door
    from shmobster.doors.slack.listeners import Listeners

    store.leave_waiting_to_callers()
    async with open_door(api) as door, open_bot(settings, store, door) as bot, anyio.create_task_group() as tasks:
        link.attach(bot, Listeners(api, bot.accept).handle)
        tasks.start_soon(bot.services.waterfall.warm)
        await link.ended.wait()
        # A running change should not die of a lost socket or token either.
        await (bot.finish_changes() if link.failure and api.token_doubted else bot.drain())
        tasks.cancel_scope.cancel()
