"""The Socket Mode connection.

The SDK's client redials a refused URL for ever and never reports a bad token, so this one takes its place.
"""

import logging
import math
import time
from collections.abc import Awaitable, Callable

import aiohttp
import anyio

from shmobster.doors.slack.api import Api, RefusedError, ThrottledError, UnreachableError, proxy_for
from shmobster.doors.slack.wire import Json

log = logging.getLogger(__name__)
PING_SECONDS = 4.0  # of quiet before a ping; its pong is due in half as long again
DIAL_SECONDS = 8.0
STABLE_SECONDS = 10.0  # a connection that ends sooner counts as a failure
GIVE_UP_SECONDS = 120.0
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0
_FLAPS = 3
_SHARED = (
    "Another process is connected to this Slack app, and Slack gives each message to only one of us. "
    "Stop it, or give it an app of its own."
)


class Socket:
    def __init__(
        self,
        api: Api,
        handle: Callable[[Json], Awaitable[bool]],
        warn: Callable[[str], None],
        reconnected: Callable[[], None],
    ) -> None:
        """`handle` takes an envelope's payload, and says whether to acknowledge it."""
        self._api, self._handle, self._warn, self._reconnected = api, handle, warn, reconnected
        self.opened = anyio.Event()  # for the first time
        self._since = math.inf  # when the present connection opened
        self._stable_until = time.monotonic()
        self._left_at = -math.inf
        self._failures = 0
        self._warned = False
        self._attempt = anyio.CancelScope()

    def is_healthy(self) -> bool:
        """Open, answering pings, and not one more in a row of short connections."""
        age = time.monotonic() - self._since
        return age >= (STABLE_SECONDS if self._failures >= _FLAPS else 0)

    def redial(self) -> None:
        self._attempt.cancel()

    async def run(self) -> None:
        """Keep a connection open. Raises `DoorError` when that cannot be done."""
        while True:
            cause = "the settings changed"
            try:
                with anyio.CancelScope() as self._attempt:
                    cause = await self._connect()
            except (UnreachableError, ThrottledError, RefusedError) as error:
                cause = str(error)
            except (aiohttp.ClientError, OSError) as error:
                cause = f"the socket failed ({type(error).__name__})"  # its message would hold the secret URL
            finally:
                since, self._since = self._since, math.inf
            await self._pause(since, cause)

    async def _pause(self, since: float, cause: str) -> None:
        now = time.monotonic()
        self._failures += 1
        if since <= now:
            self._left_at = now
        if now - since >= STABLE_SECONDS:
            self._stable_until, self._failures = now, 0
        if now - self._stable_until > GIVE_UP_SECONDS:
            raise UnreachableError(f"There has been no steady connection to Slack for {GIVE_UP_SECONDS:g} s: {cause}")
        log.log(logging.WARNING if self._failures else logging.INFO, "Connecting to Slack again: %s", cause)
        pause = min(_FIRST_PAUSE * (2 ** min(self._failures, 10) - 1), _LONGEST_PAUSE)
        await anyio.sleep(max(pause, self._api.seconds_to_wait("apps.connections.open")))

    async def _connect(self) -> str:
        """Returns why the connection ended."""
        with anyio.fail_after(DIAL_SECONDS):
            url = await self._api.socket_url()
            await self._api.me()  # asked for at the same time; no event can be read without it
            socket = await self._api.session.ws_connect(
                url, heartbeat=PING_SECONDS, proxy=proxy_for(url), timeout=aiohttp.ClientWSTimeout(ws_close=1)
            )
        try:
            self._since = time.monotonic()
            if self.opened.is_set():
                self._reconnected()
            self.opened.set()
            log.info("Connected to Slack")
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT and (reason := await self._take(frame, socket)):
                    return f"Slack asked for a new connection ({reason})"
            return "Slack stopped answering pings" if socket.exception() else "the connection closed"
        finally:
            with anyio.move_on_after(1, shield=True):
                await socket.close()

    async def _take(self, frame: aiohttp.WSMessage, socket: aiohttp.ClientWebSocketResponse) -> str | None:
        """Returns the reason if the frame ends the connection."""
        try:
            envelope = frame.json()
        except ValueError:
            envelope = None
        match envelope:
            case {"type": "disconnect"}:
                return str(envelope.get("reason") or "no reason given")
            case {"type": "hello", "num_connections": int(count)}:
                self._greeted(count)
            case {"envelope_id": str(name)}:
                if await self._handle(envelope.get("payload") or {}):
                    await socket.send_json({"envelope_id": name})
        return None

    def _greeted(self, connections: int) -> None:
        # Slack may still count the connection that this process has just lost.
        lingering = time.monotonic() - self._left_at < STABLE_SECONDS
        shared = connections > 1 + lingering
        if shared and not self._warned:
            self._warn(_SHARED)
        self._warned = shared or (self._warned and connections > 1)
