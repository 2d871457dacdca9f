"""Keeps the socket open and the tokens current. It starts before there is a bot, and holds events until there is."""

import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import anyio

from shmobster.doors.slack.api import Api, ThrottledError, UnreachableError
from shmobster.doors.slack.socket import DIAL_SECONDS, Socket
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError, first_cause
from shmobster.settings.config import Slack
from shmobster.settings.live import LiveSettings

if TYPE_CHECKING:
    from shmobster.core.bot.bot import Bot

log = logging.getLogger(__name__)
_WATCH_SECONDS = 0.3
_RETRY_SECONDS = 1.0


class Link:
    _bot: "Bot"
    _listener: Callable[[Json], Awaitable[bool]]

    def __init__(self, api: Api, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings
        self._socket = Socket(api, self._handle, self._warn, self._count_reconnection)
        self._tasks = anyio.create_task_group()
        self._attached = anyio.Event()
        self.ended = anyio.Event()
        self.failure: BaseException | None = None

    async def run(self, stopping: anyio.Event) -> None:
        """Ends when `stopping` is set, or with a `failure` when Slack is lost."""
        try:
            async with self._tasks as tasks:
                tasks.start_soon(self._socket.run)
                tasks.start_soon(_follow_tokens, self._api, self._settings, self._socket, self._warn)
                await stopping.wait()
                tasks.cancel_scope.cancel()
        except* DoorError as errors:
            self.failure = first_cause(errors)
        self.ended.set()
        self._socket.opened.set()

    async def opened(self) -> bool:
        """Wait for the first connection. False if the link ended first."""
        await self._socket.opened.wait()
        return not self.ended.is_set()

    def attach(self, bot: "Bot", listener: Callable[[Json], Awaitable[bool]]) -> None:
        self._bot, self._listener = bot, listener
        bot.connected = self._socket.is_healthy
        self._attached.set()

    async def _handle(self, payload: Json) -> bool:
        # Even a set event yields, and in a burst each envelope would then wait its turn behind all the work before it.
        if not self._attached.is_set():
            await self._attached.wait()
        return await self._listener(payload)

    def _warn(self, text: str) -> None:
        async def tell() -> None:
            await self._attached.wait()
            await self._bot.services.outbox.tell_operator(text)

        self._tasks.start_soon(tell)

    def _count_reconnection(self) -> None:
        if self._attached.is_set():
            self._bot.counts["socket_reconnects"] += 1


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
