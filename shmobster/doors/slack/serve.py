"""Connects a bot to Slack over Socket Mode."""

import re
import time
from typing import Any

import aiohttp
import anyio
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_sdk.web.async_client import AsyncWebClient

from shmobster.bot.assembly import open_bot
from shmobster.conversation.incoming import Event, Kind, Person, Place
from shmobster.doors.slack.decoding import typed_text
from shmobster.doors.slack.door import SlackDoor
from shmobster.errors import SettingsError
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Clock


async def serve(settings: LiveSettings, stopping: anyio.Event, clock: Clock = time.time) -> None:
    """Answer Slack until `stopping` is set, then finish the work in hand."""
    if (slack := settings.config.slack) is None:
        raise SettingsError(f"{settings.home.config_file} has no `slack` section.")
    async with aiohttp.ClientSession() as session:
        client = AsyncWebClient(slack.bot_token.get_secret_value(), base_url=slack.api_url, session=session)
        app = AsyncApp(client=client, process_before_response=True)
        async with open_bot(settings, SlackDoor(client), clock) as bot:

            @app.event("app_mention")
            async def mention(event: dict[str, Any], context: AsyncBoltContext) -> None:
                place = Place(event["channel"], event.get("thread_ts", event["ts"]))
                person = Person(event["user"], is_bot="bot_id" in event)
                text = typed_text(event["text"], context.bot_user_id or "")
                bot.accept(Event(f"{place.channel}:{event['ts']}", place, person, text, ts=event["ts"]))

            @app.action(re.compile(".*"))
            async def click(ack: AsyncAck, body: dict[str, Any], action: dict[str, Any]) -> None:
                where, user = body["container"], body["user"]["id"]
                place = Place(where["channel_id"], where.get("thread_ts") or where["message_ts"])
                text = f"{action['action_id']} {action['value']}"
                bot.accept(Event(f"click:{user}:{action['action_ts']}", place, Person(user), text, Kind.CLICK))
                await ack()

            handler = AsyncSocketModeHandler(app, slack.app_token.get_secret_value())
            try:
                await handler.connect_async()  # type: ignore[no-untyped-call]
                await bot.services.waterfall.warm()
                await stopping.wait()
            finally:
                with anyio.CancelScope(shield=True):
                    await handler.close_async()  # type: ignore[no-untyped-call]
