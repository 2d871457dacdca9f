"""The connection to Switch: keeps a stream open and the key current."""

import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp
import anyio
from anyio.abc import ObjectReceiveStream

from shmobster.conversation.connection import Receiver
from shmobster.conversation.door import Door
from shmobster.doors.switch.api import Api, RefusedError, UnreachableError, open_api, parsed
from shmobster.doors.switch.door import SwitchDoor
from shmobster.doors.switch.hearing import Hearing
from shmobster.doors.switch.people import SwitchDirectory
from shmobster.doors.switch.rooms import Rooms
from shmobster.doors.switch.stream import Stream, TakenOverError
from shmobster.doors.switch.wire import NAME, Frame, Greeting
from shmobster.errors import DoorError, first_cause
from shmobster.settings.live import LiveSettings

log = logging.getLogger(__name__)
REPLAY_SECONDS = 2.0  # of quiet after a gap, by when Switch has sent again all that it still holds
_FIRST_CHECK_SECONDS = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_STABLE_SECONDS = 10  # a stream that ends sooner counts as a failure
_WATCH_SECONDS = 0.3


@asynccontextmanager
async def connect(settings: LiveSettings) -> AsyncIterator["SwitchConnection"]:
    """A connection that dials once it has a bot to deliver to."""
    assert settings.config.switch is not None
    async with open_api(settings.config.switch) as api:
        yield SwitchConnection(api, settings)


class SwitchConnection:
    """Switch as a `Connection`. A reply needs an open stream, so the stream lasts as long as the door, past `run`."""

    name = NAME
    # Set once there is a bot:
    _receiver: Receiver
    _hearing: Hearing

    def __init__(self, api: Api, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings
        self._rooms, self._directory = Rooms(api), SwitchDirectory(api, settings)
        self.reconnections = 0
        self._tasks = anyio.create_task_group()
        self._checked, self._lost = anyio.Event(), anyio.Event()
        self._failure: DoorError | None = None
        self._is_taking = True
        self._generation: int | str | None = None
        self._streaming = anyio.CancelScope()

    def is_healthy(self) -> bool:
        return self._rooms.is_open

    def can_post(self) -> bool:
        return self._rooms.is_open

    async def run(self) -> None:
        try:
            # Only a refusal stops the start. An outage of Switch's must not keep Slack waiting.
            with anyio.move_on_after(_FIRST_CHECK_SECONDS), suppress(UnreachableError):
                await self._rooms.listed()
            self._checked.set()
            await self._lost.wait()
        finally:
            self._is_taking = False
        assert self._failure is not None
        raise self._failure

    async def opened(self) -> None:
        await self._checked.wait()

    @asynccontextmanager
    async def open_door(self) -> AsyncIterator[Door]:
        async with self._tasks as tasks:
            yield SwitchDoor(self._api, self._rooms, self._directory, tasks)
            tasks.cancel_scope.cancel()

    def deliver_to(self, receiver: Receiver) -> None:
        self._receiver, self._directory.notes = receiver, receiver.notes
        self._hearing = Hearing(receiver, self._rooms, self._directory)
        self._tasks.start_soon(self._stay_connected)
        self._tasks.start_soon(self._follow_settings)

    async def _stay_connected(self) -> None:
        pause, told = _FIRST_PAUSE, ""
        while True:
            began, ending = anyio.current_time(), await self._one_stream()
            if _is_final(ending):
                self._failure = ending
                self._lost.set()
                return
            if anyio.current_time() - began > _STABLE_SECONDS:
                pause, told = _FIRST_PAUSE, ""
            if told != (told := str(ending)):
                log.warning("%s Dialling again.", ending)
            await anyio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
            self.reconnections += 1

    async def _one_stream(self) -> DoorError:
        """Open a stream, and return why it ended. What had arrived and was not dealt with comes again on the next."""
        ending: DoorError = UnreachableError("The address of Switch has changed.")
        # If Switch attaches a stream and its greeting is lost, the old generation would look like a takeover.
        generation, self._generation = self._generation, None
        self._hearing.cursor = 0
        arriving, frames = anyio.create_memory_object_stream[Frame](math.inf)
        stream = Stream(self._api, arriving.send_nowait, lambda: self._hearing.cursor)
        try:
            with arriving, frames, anyio.CancelScope() as self._streaming:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._deal_with, frames)
                    await stream.read(self._hearing.start_from, generation)
        except* DoorError as errors:
            cause = first_cause(errors)
            assert isinstance(cause, DoorError)
            ending = cause
        self._rooms.stream_changed(is_open=False)
        if isinstance(ending.__cause__, aiohttp.ClientConnectorError) and self._generation is None:
            self._generation = generation
        return ending

    async def _deal_with(self, frames: ObjectReceiveStream[Frame]) -> None:
        greeting = parsed(Greeting, (await frames.receive()).data)
        self._api.agent, self._generation = greeting.agent_id, greeting.generation
        self._hearing.begin(greeting)
        self._rooms.stream_changed(is_open=True)
        log.info("Connected to Switch as agent %s.", greeting.agent_id)
        while self._is_taking:
            frame, quiet_since = None, time.time()
            with anyio.move_on_after(REPLAY_SECONDS if self._hearing.may_have_missed else math.inf):
                frame = await frames.receive()
            if self._is_taking:  # or else it stays unacknowledged, for the next run
                await (self._hearing.take(frame) if frame else self._hearing.answer_missed(quiet_since))

    async def _follow_settings(self) -> None:
        """Take up a new key or address, once Switch has accepted it."""
        api, seen = self._api, self._api.switch
        while True:
            await anyio.sleep(_WATCH_SECONDS)
            if (wanted := self._settings.config.switch or seen) == seen:
                continue
            try:
                await Rooms(Api(api.session, wanted)).listed()
            except UnreachableError:
                await anyio.sleep(_LONGEST_PAUSE)
                continue
            except DoorError as error:
                self._tasks.start_soon(self._receiver.tell_operator, f"{error} The earlier settings stay in force.")
            else:
                if wanted.url != api.switch.url:
                    self._streaming.cancel()
                api.switch = wanted
            seen = wanted


def _is_final(ending: DoorError) -> bool:
    """Only Switch's own word on the key or the connection is. A proxy may answer anything while Switch is away."""
    return isinstance(ending, TakenOverError) or (isinstance(ending, RefusedError) and ending.status in (401, 409))
