"""Calls to Slack's Web API: what may pass is tried again, and what will not becomes a `DoorError`."""

import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import aiohttp
import anyio
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError
from shmobster.http import proxy_for
from shmobster.settings.config import Slack

log = logging.getLogger(__name__)
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 30.0
_PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_TAKE_JSON = {"chat.postMessage", "chat.postEphemeral", "chat.update", "views.publish", "agents.sessions.setStatus"}
_BAD_TOKEN = {
    "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type",
}  # fmt: skip
_FIXES = {
    "not_in_channel": "Invite the bot to the channel with /invite.",
    "channel_not_found": "Check the channel's id, and invite the bot to it with /invite.",
    "missing_scope": "Update the app from config/slack-manifest.yaml and reinstall it.",
}
_TOKEN_FIXES = {
    "bot_token": "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page.",
    "app_token": "Make an app-level token (xapp-…) with connections:write on the app's Basic Information page.",
}


class RefusedError(DoorError):
    """Slack answered with an error, whose name is `code`."""

    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method}: {code}. {_FIXES.get(code, '')}".strip())
        self.code = code


class TokenError(DoorError):
    """Slack does not accept one of the two tokens."""

    def __init__(self, setting: str, code: str) -> None:
        super().__init__(f"Slack refused `slack.{setting}` ({code}). {_TOKEN_FIXES[setting]}")


class UnreachableError(DoorError):
    """No clear answer came, so the call may or may not have taken effect."""


class ThrottledError(DoorError):
    """A 429: the call had no effect."""


@dataclass(frozen=True)
class Identity:
    """Who the bot is in Slack."""

    user: str
    bot: str
    name: str
    team: str = ""
    enterprise: str = ""  # the organisation, on Enterprise Grid


@dataclass
class _Lane:
    """The calls that wait out one rate limit. They go one at a time, in order."""

    opens: float = 0.0
    lock: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))


@asynccontextmanager
async def open_api(slack: Slack) -> AsyncIterator["Api"]:
    """The Web API, over one pool of connections."""
    timeout = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)
    async with aiohttp.ClientSession(timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()) as session:
        yield Api(session, slack)


class Api:
    """The Web API, under the tokens that are in force."""

    def __init__(self, session: aiohttp.ClientSession, slack: Slack) -> None:
        self.session = session
        self._lanes: dict[tuple[str, str], _Lane] = {}
        self._identified = anyio.Event()
        self.use(slack)

    def use(self, slack: Slack) -> None:
        """Put these tokens in force."""
        self.slack = slack
        self.token_doubted = False
        token = slack.bot_token.get_secret_value()
        self.client = AsyncWebClient(token, base_url=slack.api_url, session=self.session, retry_handlers=[])
        self.client.proxy = proxy_for(slack.api_url)  # the SDK's own choice ignores NO_PROXY

    @property
    def is_identified(self) -> bool:
        """Whether Slack has said who the bot is."""
        return self._identified.is_set()

    async def me(self) -> Identity:
        """Waits until `identify` has succeeded."""
        if not self.is_identified:
            await self._identified.wait()
        return self._identity

    async def identify(self) -> AsyncSlackResponse:
        """Ask Slack who the bot is, which also checks the bot token."""
        self.token_doubted = False
        answer = await self._send("auth.test", {})
        if not answer.get("bot_id"):
            raise TokenError("bot_token", "it is not a bot's token")
        self._identity = Identity(
            answer["user_id"],
            answer["bot_id"],
            answer.get("user", "shmobster"),
            answer.get("team_id") or "",
            answer.get("enterprise_id") or "",
        )
        self._identified.set()
        return answer

    async def socket_url(self) -> str:
        """A fresh address for a socket, which also checks the app token."""
        token = self.slack.app_token.get_secret_value().strip()
        try:
            return str((await self._send("apps.connections.open", {"token": token}))["url"])
        except RefusedError as error:
            if error.code in _BAD_TOKEN or error.code == "missing_scope":
                raise TokenError("app_token", error.code) from error
            raise

    async def call(
        self, method: str, arguments: Json, *, timeout: float = math.inf,
        took_effect: Callable[[], Awaitable[Json | None]] | None = None,
    ) -> Json:  # fmt: skip
        """Keep trying for `timeout` seconds. After an unclear try, `took_effect` may find the answer instead."""
        pause, cause = FIRST_PAUSE, "it is slow, or limiting the bot's rate"
        with anyio.move_on_after(timeout):
            while True:
                try:
                    return await self._in_turn(method, arguments)
                except (UnreachableError, TokenError) as error:  # a refused token is mended, or ends the process
                    log.warning("Trying %s again in %g s: %s", method, pause, error)
                    cause = str(error)
                await anyio.sleep(pause)
                pause = min(pause * 2, LONGEST_PAUSE)
                if took_effect and (answer := await took_effect()):
                    return answer
        raise UnreachableError(f"Slack did not answer {method} in {timeout:g} s: {cause}")

    async def attempt(self, method: str, arguments: Json) -> Json:
        """One try, for what is only nice to have. It gives way to calls that wait out a rate limit."""
        if self._lane(method, arguments):
            raise ThrottledError(f"Slack is limiting {method}.")
        return await self._data(method, arguments)

    def seconds_to_wait(self, method: str) -> float:
        """How long a rate limit still holds this method."""
        lane = self._lane(method, {})
        return max(lane.opens - time.monotonic(), 0) if lane else 0

    async def _in_turn(self, method: str, arguments: Json) -> Json:
        while (lane := self._lane(method, arguments)) is None:
            with suppress(ThrottledError):
                return await self._data(method, arguments)
        async with lane.lock:
            while True:
                await anyio.sleep(max(lane.opens - time.monotonic(), 0))
                with suppress(ThrottledError):
                    return await self._data(method, arguments)

    def _lane(self, method: str, arguments: Json) -> _Lane | None:
        name = _lane_name(method, arguments)
        if (lane := self._lanes.get(name)) and lane.opens <= time.monotonic() and not lane.lock.locked():
            del self._lanes[name]
        return self._lanes.get(name)

    async def _data(self, method: str, arguments: Json) -> Json:
        data = (await self._send(method, arguments)).data
        assert isinstance(data, dict)
        return data

    async def _send(self, method: str, arguments: Json) -> AsyncSlackResponse:
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        try:
            if method in _TAKE_JSON:
                return await self.client.api_call(method, json=given)
            return await self.client.api_call(method, params=given)  # not every method reads JSON
        except SlackApiError as error:
            raise self._failure(method, arguments, error.response) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = f"Slack could not be reached ({str(error) or type(error).__name__})"
            raise UnreachableError(f"{cause}. Check the network and `slack.api_url`.") from None

    def _failure(self, method: str, arguments: Json, response: object) -> DoorError:
        if not isinstance(response, AsyncSlackResponse):
            return UnreachableError("Slack's answer could not be read.")
        code = response.data.get("error", "") if isinstance(response.data, dict) else ""
        if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
            wait = str(response.headers.get("Retry-After", ""))
            lane = self._lanes.setdefault(_lane_name(method, arguments), _Lane())
            lane.opens = time.monotonic() + (max(int(wait), 0.1) if wait.isdecimal() else 1)
            return ThrottledError(f"Slack is limiting {method}.")
        if response.status_code >= 500 or code in _PASSING or (not code and response.status_code in (200, 408)):
            return UnreachableError(f"Slack failed ({code or f'HTTP {response.status_code}'}).")
        if code in _BAD_TOKEN and "token" not in arguments:
            self.token_doubted = True
            return TokenError("bot_token", code)
        return RefusedError(method, code or f"HTTP {response.status_code}")


def _lane_name(method: str, arguments: Json) -> tuple[str, str]:
    """Slack limits posts by channel, and everything else by method."""
    return method, arguments["channel"] if method == "chat.postMessage" else ""
