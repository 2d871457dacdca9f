"""One stream of frames from Switch: a WebSocket, or on a server that has none, server-sent events."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress

import aiohttp
import anyio

from shmobster.doors.switch.api import MAX_FRAME, Api, RefusedError, UnreachableError, failure, parsed
from shmobster.doors.switch.wire import Frame
from shmobster.errors import DoorError

log = logging.getLogger(__name__)
BEAT_SECONDS = 2.0
_QUIET_SECONDS = 15.0  # Switch pings a socket every two
_EVENTS = aiohttp.ClientTimeout(sock_connect=10, sock_read=45)  # it writes to an idle event stream every 15 seconds
_TAKEN_OVER = "Another process has connected to Switch with this key. Stop it, or register an agent for each."


class TakenOverError(DoorError):
    """Another process has our connection. Dialling again would only take it back and forth."""


class Stream:
    """Reads frames until the stream ends, and keeps it alive however slowly they are dealt with."""

    def __init__(self, api: Api, take: Callable[[Frame], None], cursor: Callable[[], int]) -> None:
        """`cursor` gives the last sequence number that may be acknowledged."""
        self._api, self._take, self._cursor = api, take, cursor

    async def read(self, start_from: str, generation: int | str | None) -> None:
        """Always ends in a `DoorError`. Only after an `UnreachableError` may it be dialled again."""
        query = {"connection_id": self._api.connection_id, "scope": "all", "filter": "all", "client": "shmobster"}
        query |= {"start_from": start_from} | ({} if generation is None else {"expected_generation": str(generation)})
        try:
            await self._read_socket(query)
        except aiohttp.WSServerHandshakeError as error:
            if isinstance(trouble := failure(error.status, error.message), UnreachableError):
                raise trouble from error
            await self._read_events(query)
        except (aiohttp.ClientError, ConnectionError, TimeoutError) as error:
            raise UnreachableError(f"Switch could not be reached: {str(error) or 'it fell silent'}.") from error
        raise UnreachableError("Switch closed the connection.")

    async def _read_socket(self, query: dict[str, str]) -> None:
        api, waits = self._api, aiohttp.ClientWSTimeout(ws_receive=_QUIET_SECONDS, ws_close=1)
        async with api.session.ws_connect(
            api.address("connection/ws"), params=query, timeout=waits, max_msg_size=MAX_FRAME, **api.access()
        ) as socket:
            async for message in socket:
                if message.type is not aiohttp.WSMsgType.TEXT:
                    continue
                frame = _frame(message.data)
                if frame.event == "ping":
                    await socket.send_json({"type": "pong", "cursor": self._cursor()})
                else:
                    self._pass_on(frame)
            if socket.close_code == 4401:  # the one refusal that comes with no frame
                raise RefusedError(401, "")

    async def _read_events(self, query: dict[str, str]) -> None:
        options = {"params": query, "timeout": _EVENTS, "read_bufsize": MAX_FRAME}
        async with self._api.request("GET", "events", {"Accept": "text/event-stream"}, **options) as response:
            ending: Exception | None = None
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._beat, tasks.cancel_scope)
                try:
                    await self._read_lines(response.content)
                except (DoorError, aiohttp.ClientError, TimeoutError) as error:
                    ending = error  # raised outside the group, which would wrap it
                tasks.cancel_scope.cancel()
            if ending:
                raise ending

    async def _read_lines(self, lines: aiohttp.StreamReader) -> None:
        fields: dict[str, str] = {}
        async for raw in lines:
            if line := raw.decode(errors="replace").rstrip("\r\n"):
                name, _, value = line.partition(":")
                fields[name] = fields.get(name, "") + value.removeprefix(" ")
                continue
            if "data" in fields:
                self._pass_on(_frame(fields["data"], fields))
            fields.clear()

    async def _beat(self, reading: anyio.CancelScope) -> None:
        """Send heartbeats, and end the reading once one fails."""
        with suppress(DoorError):
            while True:
                await anyio.sleep(BEAT_SECONDS)
                beat = {"connection_id": self._api.connection_id, "cursor": self._cursor()}
                await self._api.call("POST", "connection/beat", json=beat)
        # A stream that was taken over is about to say so.
        reading.deadline = anyio.current_time() + BEAT_SECONDS

    def _pass_on(self, frame: Frame) -> None:
        if frame.event not in ("refused", "evicted"):
            self._take(frame)
            return
        why = str(frame.data.get("detail") or frame.data.get("code") or frame.data.get("reason"))
        if "taken_over" in why or why.startswith("another stream"):  # Switch 0.19 gives only the words
            raise TakenOverError(_TAKEN_OVER)
        if frame.event == "refused":
            raise failure(parsed(int, frame.data.get("status")), why)
        raise UnreachableError(f"Switch ended the connection: {why}.")


def _frame(text: str, fields: dict[str, str] | None = None) -> Frame:
    """A socket's message, or the `data` of a server-sent event with its other fields."""
    try:
        return parsed(Frame, fields | {"data": json.loads(text)} if fields else json.loads(text))
    except (ValueError, DoorError) as error:
        log.warning("Skipped a frame from Switch: %s", error)
        return Frame("unreadable")
