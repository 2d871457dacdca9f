"""Connects a bot to Slack over Socket Mode."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import cache

import anyio

from shmobster.bot.assembly import open_bot
from shmobster.bot.bot import Bot
from shmobster.doors.slack.api import Api, ThrottledError, UnreachableError, open_api
from shmobster.doors.slack.door import open_door
from shmobster.doors.slack.socket import DIAL_SECONDS, Socket
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError, SettingsError, ShmobsterError
from shmobster.settings.config import Slack
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Clock

log = logging.getLogger(__name__)
_WATCH_SECONDS, _RETRY_SECONDS = 0.3, 1.0


async def serve(settings: LiveSettings, stopping: anyio.Event, clock: Clock = time.time) -> None:
    """Answer Slack until `stopping` is set, then finish the work in hand. Raises `DoorError` if Slack is lost."""
    if (slack := settings.config.slack) is None:
        raise SettingsError(f"{settings.home.config_file} has no `slack` section.")
    try:
        async with open_api(slack) as api, open_door(api) as door, open_bot(settings, door, clock) as bot:
            try:
                await _listen(api, bot, stopping)
            except* UnreachableError:
                await bot.drain()  # a change that is running should not die of a lost socket
                raise
            await bot.drain()
    except ExceptionGroup as group:
        error: Exception = group
        while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
        if isinstance(error, ShmobsterError):
            raise error from None
        raise


async def _listen(api: Api, bot: Bot, stopping: anyio.Event) -> None:
    async with anyio.create_task_group() as tasks:

        def warn(text: str) -> None:
            tasks.start_soon(bot.services.outbox.tell_operator, text)

        @cache
        def handler() -> Callable[[Json], Awaitable[bool]]:
            from shmobster.doors.slack.listeners import Listeners  # Bolt loads once the socket is open

            return Listeners(api, bot.accept).handle

        async def warm() -> None:
            await socket.opened.wait()
            handler()
            await bot.services.waterfall.warm()

        socket = Socket(api, lambda payload: handler()(payload), warn, lambda: bot.counts.update(["socket_reconnects"]))
        bot.connected = socket.is_healthy
        tasks.start_soon(socket.run)
        tasks.start_soon(_follow_tokens, api, bot.services.settings, socket, warn)
        tasks.start_soon(warm)
        await stopping.wait()
        tasks.cancel_scope.cancel()


async def _follow_tokens(api: Api, settings: LiveSettings, socket: Socket, warn: Callable[[str], None]) -> None:
    """Take up new tokens once Slack has accepted them. Raises `DoorError` if it refuses the bot token in force."""
    seen, identified = api.slack, False
    while True:
        wanted, pause = settings.config.slack or seen, _WATCH_SECONDS
        try:
            with anyio.fail_after(DIAL_SECONDS):
                if wanted != seen:
                    if refusal := await _refusal(api, wanted):
                        warn(f"{refusal} The earlier Slack settings stay in force.")
                    else:
                        if (wanted.app_token, wanted.api_url) != (api.slack.app_token, api.slack.api_url):
                            socket.redial()
                        api.use(wanted)
                        identified = False
                    seen = wanted
                if api.token_doubted or not identified:
                    identified = False
                    await api.identify()
                    identified = True
        except (UnreachableError, ThrottledError, TimeoutError) as error:
            log.warning("Slack's tokens could not be checked yet: %s", error)
            pause = max(_RETRY_SECONDS, api.seconds_to_wait("auth.test"))
        await anyio.sleep(pause)


async def _refusal(api: Api, slack: Slack) -> str | None:
    trial = Api(api.session, slack)
    try:
        await trial.identify()
        await trial.socket_url()
    except (UnreachableError, ThrottledError):
        raise
    except DoorError as error:
        return str(error)
    return None
