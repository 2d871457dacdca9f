"""The connection to Slack: keeps the socket open and the tokens current, and makes up for any gap."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import anyio

from shmobster.conversation.connection import Receiver
from shmobster.conversation.door import Door
from shmobster.doors.slack.api import Api, ThrottledError, UnreachableError, open_api
from shmobster.doors.slack.socket import DIAL_SECONDS, Socket
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError
from shmobster.settings.config import Slack
from shmobster.settings.live import LiveSettings

log = logging.getLogger(__name__)
_WATCH_SECONDS = 0.3
_RETRY_SECONDS = 1.0


@asynccontextmanager
async def connect(settings: LiveSettings) -> AsyncIterator["SlackConnection"]:
    """A connection that dials once it is run."""
    assert settings.config.slack is not None
    async with open_api(settings.config.slack) as api:
        yield SlackConnection(api, settings)


class SlackConnection:
    """Slack as a `Connection`. What only a bot needs is imported once the socket is open, so that it opens early."""

    name = "slack"
    # Set once there is a bot:
    _receiver: Receiver
    _listen: Callable[[Json], Awaitable[bool]]

    def __init__(self, api: Api, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings
        self._socket = Socket(api, self._handle, self._warn)
        self._tasks = anyio.create_task_group()
        self._delivering = anyio.Event()

    @property
    def reconnections(self) -> int:
        return self._socket.reconnections

    def is_healthy(self) -> bool:
        return self._socket.is_healthy()

    def can_post(self) -> bool:
        return not self._api.token_doubted

    async def run(self) -> None:
        async with self._tasks as tasks:
            tasks.start_soon(self._socket.run)
            tasks.start_soon(_follow_tokens, self._api, self._settings, self._socket, self._warn)
            await self._delivering.wait()
            from shmobster.doors.slack.catching_up import keep_up

            tasks.start_soon(self._door.directory.keep_listed)
            await keep_up(self._api, self._socket, self._settings, self._receiver)

    async def opened(self) -> None:
        await self._socket.opened.wait()

    @asynccontextmanager
    async def open_door(self) -> AsyncIterator[Door]:
        from shmobster.doors.slack.door import open_door

        async with open_door(self._api) as self._door:
            yield self._door

    def deliver_to(self, receiver: Receiver) -> None:
        from shmobster.doors.slack.listeners import Listeners

        self._receiver, self._listen = receiver, Listeners(self._api, self._door, receiver, self._tasks).handle
        self._delivering.set()

    async def _handle(self, payload: Json) -> bool:
        # Even a set event yields, and in a burst each envelope would then wait its turn behind all the work before it.
        if not self._delivering.is_set():
            await self._delivering.wait()
        return await self._listen(payload)

    def _warn(self, text: str) -> None:
        async def tell() -> None:
            await self._delivering.wait()
            await self._receiver.tell_operator(text)

        self._tasks.start_soon(tell)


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
