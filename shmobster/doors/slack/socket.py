"""The Socket Mode connection.

The SDK's client redials a refused URL for ever and never reports a bad token, so this one takes its place.
"""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
import anyio
from anyio.abc import TaskGroup

from shmobster.doors.slack.api import Api, RefusedError, ThrottledError, UnreachableError
from shmobster.doors.slack.wire import Json
from shmobster.http import proxy_for

log = logging.getLogger(__name__)
PING_SECONDS = 4.0  # of quiet before a ping; its pong is due in half as long again
DIAL_SECONDS = 8.0
STABLE_SECONDS = 10.0  # a connection that ends sooner counts as a failure
GIVE_UP_SECONDS = 120.0  # for the first connection. After that it never gives up
_OVERLAP_SECONDS = 1.0  # for which a replaced connection is still read
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0
_FLAPS = 3
_SHARED = (
    "Another process is connected to this Slack app, and Slack gives each message to only one of us. "
    "Stop it, or give it an app of its own."
)


@dataclass(eq=False)
class _Line:
    """One websocket."""

    socket: aiohttp.ClientWebSocketResponse
    reading: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    leaving: anyio.Event = field(default_factory=anyio.Event)  # it has ended, or Slack has said that it will
    cause: str = ""

    def leave(self, cause: str) -> None:
        self.cause = self.cause or cause
        self.leaving.set()


class Socket:
    """Keeps a websocket open. When Slack warns that it will close one, that one is read until the next is open."""

    def __init__(self, api: Api, handle: Callable[[Json], Awaitable[bool]], warn: Callable[[str], None]) -> None:
        """`handle` takes an envelope's payload, and says whether to acknowledge it."""
        self._api, self._handle, self._warn = api, handle, warn
        self.opened = anyio.Event()  # for the first time
        self.reconnections = 0
        self.gaps = 0  # how often it has had no connection at all
        self._lines: list[_Line] = []
        self._since = math.inf  # when the newest connection opened
        self._left_at = -math.inf
        self._failures = 0
        self._warned = False
        self._attempt = anyio.CancelScope()

    def is_open(self) -> bool:
        """Whether any connection is being read."""
        return bool(self._lines)

    def is_healthy(self) -> bool:
        """Open, answering pings, and not one more in a row of short connections."""
        return self.is_open() and (self._failures < _FLAPS or time.monotonic() - self._since >= STABLE_SECONDS)

    def redial(self) -> None:
        """Move to a new connection."""
        self._attempt.cancel()

    async def run(self) -> None:
        """Keep a connection open. Raises `DoorError` if the app token is refused, or if none ever opens."""
        began = time.monotonic()
        async with anyio.create_task_group() as readers:
            while True:
                cause, self._since = "the settings changed", math.inf
                try:
                    with anyio.CancelScope() as self._attempt:
                        line = await self._open(readers)
                        await line.leaving.wait()
                        cause = line.cause
                except (UnreachableError, ThrottledError, RefusedError) as error:
                    cause = str(error)
                except (aiohttp.ClientError, OSError) as error:
                    cause = f"the socket failed ({type(error).__name__})"  # its message would hold the secret URL
                if not self.opened.is_set() and time.monotonic() - began > GIVE_UP_SECONDS:
                    raise UnreachableError(f"No connection to Slack could be made in {GIVE_UP_SECONDS:g} s: {cause}")
                await self._pause(cause)

    async def _pause(self, cause: str) -> None:
        now = time.monotonic()
        if self._since <= now:
            self._left_at = now
        self._failures = 0 if now - self._since >= STABLE_SECONDS else self._failures + 1
        log.log(logging.WARNING if self._failures else logging.INFO, "Connecting to Slack again: %s", cause)
        pause = min(_FIRST_PAUSE * (2 ** min(self._failures, 10) - 1), _LONGEST_PAUSE)
        await anyio.sleep(max(pause, self._api.seconds_to_wait("apps.connections.open")))

    async def _open(self, readers: TaskGroup) -> _Line:
        with anyio.fail_after(DIAL_SECONDS):
            url = await self._api.socket_url()
            await self._api.me()  # asked for at the same time; no event can be read without it
            socket = await self._api.session.ws_connect(
                url, heartbeat=PING_SECONDS, proxy=proxy_for(url), timeout=aiohttp.ClientWSTimeout(ws_close=1)
            )
        for replaced in self._lines:
            replaced.reading.deadline = min(replaced.reading.deadline, anyio.current_time() + _OVERLAP_SECONDS)
        self._lines.append(line := _Line(socket))
        self._since = time.monotonic()
        self.reconnections += self.opened.is_set()
        self.opened.set()
        log.info("Connected to Slack")
        readers.start_soon(self._read, line)
        return line

    async def _read(self, line: _Line) -> None:
        try:
            with line.reading, suppress(aiohttp.ClientError, OSError):
                async for frame in line.socket:
                    if frame.type is aiohttp.WSMsgType.TEXT:
                        await self._take(frame, line)
        finally:
            self._lines.remove(line)
            self.gaps += not self._lines
            line.leave("Slack stopped answering pings" if line.socket.exception() else "the connection closed")
            with anyio.move_on_after(1, shield=True):
                await line.socket.close()

    async def _take(self, frame: aiohttp.WSMessage, line: _Line) -> None:
        try:
            envelope = frame.json()
        except ValueError:
            envelope = None
        match envelope:
            case {"type": "disconnect"}:
                line.leave(f"Slack asked for a new connection ({envelope.get('reason') or 'no reason given'})")
            case {"type": "hello", "num_connections": int(count)}:
                self._greeted(count)
            case {"envelope_id": str(name)}:
                if await self._handle(envelope.get("payload") or {}):
                    await line.socket.send_json({"envelope_id": name})

    def _greeted(self, connections: int) -> None:
        # Slack may still count the connection that this process has just lost.
        lingering = time.monotonic() - self._left_at < STABLE_SECONDS
        shared = connections > max(len(self._lines), 1 + lingering)
        if shared and not self._warned:
            self._warn(_SHARED)
        self._warned = shared or (self._warned and connections > 1)
