"""Posts to Switch's rooms and reads them, over a connection that can act in only one room at a time."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import anyio

from shmobster.doors.switch.api import Api, RefusedError, UnreachableError, parsed
from shmobster.doors.switch.wire import Entry, History, Room

_PAGE = 200
_MOST_PAGES = 5

Threads = dict[str, dict[str, Entry]]  # by the id of the root, then by each entry's own


class Rooms:
    """Each call is tried once. While no stream is open it waits for one."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._turn = anyio.Lock(fast_acquire=True)
        self._claimed = ""
        self._open = anyio.Event()

    @property
    def is_open(self) -> bool:
        """Whether a stream is open."""
        return self._open.is_set()

    def stream_changed(self, *, is_open: bool) -> None:
        """Record that a stream has opened or ended. Either may have cost the connection its claim."""
        self._claimed = ""
        if is_open:
            self._open.set()
        elif self.is_open:
            self._open = anyio.Event()

    async def until_open(self) -> None:
        """Wait until a stream is open."""
        while not self.is_open:
            await self._open.wait()

    async def listed(self) -> tuple[Room, ...]:
        """The rooms that the agent is in. It needs no stream."""
        return parsed(tuple[Room, ...], await self._api.operate("list_rooms"))

    async def post(self, room: str, thread: str, body: str) -> str:
        """Post one message, and return its id.

        A post that arrives after the claim has moved on cannot land in another room: it names its room or its thread.
        """
        if thread:
            posted = await self._operate(room, "post_message", body=body, thread_id=thread)
        else:
            await self.until_open()
            posted = await self._api.call("POST", "message", json={"room_id": room, "content": body})
        return parsed(str, parsed(dict[str, Any], posted).get("event_id"))

    async def read(self, room: str, is_enough: Callable[[Threads, int], bool]) -> Threads:
        """Read back through a room. `is_enough` is given what has been found, and the time that has been reached."""
        threads: Threads = {}
        window: dict[str, str] = {}
        for _ in range(_MOST_PAGES):
            page = parsed(History, await self._operate(room, "read_context", limit=_PAGE, **window))
            for thread in page.threads:
                found = {entry.id: entry for entry in (thread.root, *thread.replies)}
                threads[thread.root.id] = found | threads.get(thread.root.id, {})
            if not page.truncated or not page.oldest_timestamp or is_enough(threads, page.oldest_timestamp):
                break
            window = {"before": datetime.fromtimestamp((page.oldest_timestamp + 1) / 1000, UTC).isoformat()}
        return threads

    async def _operate(self, room: str, name: str, **arguments: Any) -> Any:
        async with self._turn:
            await self.until_open()
            if self._claimed == room:
                try:
                    return await self._api.operate(name, in_room=True, **arguments)
                except RefusedError:
                    pass  # another client of the same agent may have taken the room
            self._claimed = ""
            try:
                await self._claim(room)
                self._claimed = room
                return await self._api.operate(name, in_room=True, **arguments)
            except RefusedError as error:
                # A claim gets 404 both for a dead connection and for a room that does not exist.
                is_claim = error.status == 404 and self._claimed != room
                if error.status == 409 or (is_claim and any(one.room_id == room for one in await self.listed())):
                    raise UnreachableError(f"The connection to Switch has lapsed. {error}") from error
                raise

    async def _claim(self, room: str) -> None:
        ours = {"connection_id": self._api.connection_id}
        held = await self._api.call("POST", "connection/subscribe", json=ours | {"room_id": room, "takeover": True})
        for other in set(parsed(tuple[str, ...], held.get("rooms"))) - {room}:
            await self._api.call("POST", "connection/unsubscribe", json=ours | {"room_id": other})
