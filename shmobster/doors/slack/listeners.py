"""The Bolt app, which turns Slack's payloads into events for the bot."""

import logging
import re
from http import HTTPStatus

import anyio
from anyio.abc import TaskGroup
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_bolt.response import BoltResponse

from shmobster.conversation.connection import Receiver
from shmobster.conversation.incoming import Event
from shmobster.doors.slack import events
from shmobster.doors.slack.api import Api
from shmobster.doors.slack.door import SlackDoor
from shmobster.doors.slack.home import publish_home
from shmobster.doors.slack.wire import Json
from shmobster.errors import StoreBusyError, StoreError

log = logging.getLogger(__name__)
_RETRY_SECONDS = 2.5  # for a busy store. Slack waits 3 for an acknowledgement


class Listeners:
    """Takes each kind of payload that the app is subscribed to."""

    def __init__(self, api: Api, door: SlackDoor, receiver: Receiver, tasks: TaskGroup) -> None:
        self._api, self._door, self._receiver, self._tasks = api, door, receiver, tasks

        async def authorize() -> AuthorizeResult:  # Bolt's own would hold up the first event for a round trip
            me = await api.me()
            return AuthorizeResult(enterprise_id=None, team_id=None, bot_user_id=me.user, bot_id=me.bot)

        bolt_log = logging.getLogger("slack_bolt")
        bolt_log.setLevel(logging.ERROR)  # it warns of every event that has no listener
        self._app = AsyncApp(
            name="slack_bolt.app",  # Bolt sets the level of the logger of this name
            logger=bolt_log,
            client=api.client,
            authorize=authorize,
            process_before_response=True,  # so an event is stored before it is acknowledged
            attaching_conversation_kwargs_enabled=False,
        )
        self._app.event(re.compile("^(app_mention|message)$"))(self._message)
        self._app.event("agent_session_stopped")(self._stop)
        self._app.event("app_home_opened")(self._home)
        self._app.event("user_change")(self._user_changed)
        self._app.action(re.compile(""))(self._click)
        self._app.error(self._failed)

    async def handle(self, payload: Json) -> bool:
        """Whether to acknowledge it. Slack sends again what is not acknowledged."""
        try:
            response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=payload))
        except Exception:
            log.exception("Ignoring a payload that Bolt cannot read")
            return True
        return response.status != HTTPStatus.SERVICE_UNAVAILABLE

    async def _message(self, event: Json) -> None:
        if found := events.message_event(event, await self._api.me()):
            await self._hand_in(found)

    async def _click(self, ack: AsyncAck, body: Json) -> None:
        if found := events.click_event(body):
            await self._hand_in(found)
        await ack()

    async def _stop(self, event: Json) -> None:
        stop = events.stop_event(event)
        await self._hand_in(stop)
        self._door.sessions.restate(stop.place)  # Slack leaves the status as it is, even if nothing runs

    async def _home(self, event: Json) -> None:
        if event.get("tab") == "home":
            self._tasks.start_soon(publish_home, self._api, self._receiver, event["user"])

    async def _user_changed(self, event: Json) -> None:
        self._door.directory.learn(event["user"], await self._api.me())

    async def _hand_in(self, event: Event) -> None:
        deadline = anyio.current_time() + _RETRY_SECONDS
        while True:
            try:
                return self._receiver.accept(event)
            except StoreBusyError:
                if anyio.current_time() > deadline:
                    raise
            await anyio.sleep(0.05)

    async def _failed(self, error: Exception) -> BoltResponse:
        if isinstance(error, StoreError):
            log.error("Leaving an event for Slack to send again: %s", error)
            return BoltResponse(status=HTTPStatus.SERVICE_UNAVAILABLE)
        log.error("Ignoring an event that could not be read", exc_info=error)
        return BoltResponse(status=HTTPStatus.OK)
