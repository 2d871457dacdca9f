"""Switch's HTTP calls, under the key that is in force."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar

import aiohttp
from pydantic import TypeAdapter, ValidationError

from shmobster.errors import DoorError
from shmobster.http import proxy_for
from shmobster.settings.config import Switch
from shmobster.text import excerpt

T = TypeVar("T")
MAX_FRAME = 8_000_000
_CALL = aiohttp.ClientTimeout(total=20, sock_connect=10)
TRANSFER = aiohttp.ClientTimeout(total=600, sock_connect=10, sock_read=60)
_BAD_KEY = "Switch refused `switch.api_key`. It must be the key that registering the agent gave."


class UnreachableError(DoorError):
    """Switch did not answer, or was in trouble. The call may have taken effect, and may work later."""


class RefusedError(DoorError):
    """Switch said no."""

    def __init__(self, status: int, detail: object) -> None:
        super().__init__(_BAD_KEY if status == 401 else f"Switch refused ({status}): {excerpt(str(detail), 300)}")
        self.status = status


def failure(status: int, detail: object) -> DoorError:
    """The error that an HTTP status stands for."""
    if status >= 500 or status in (408, 429):
        return UnreachableError(f"Switch answered with status {status}.")
    return RefusedError(status, detail)


def parsed(shape: type[T], data: object) -> T:
    """Check something that Switch sent. Fields that the shape does not name are ignored."""
    hashable: Any = shape
    try:
        checked: T = _adapter(hashable).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise DoorError(f"Switch sent something unexpected, at {first['loc']}: {first['msg']}.") from None
    return checked


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@asynccontextmanager
async def open_api(switch: Switch) -> AsyncIterator["Api"]:
    """The API, over one pool of connections."""
    async with aiohttp.ClientSession(timeout=_CALL, cookie_jar=aiohttp.DummyCookieJar()) as session:
        yield Api(session, switch)


class Api:
    """One agent's calls. It tries each once."""

    def __init__(self, session: aiohttp.ClientSession, switch: Switch) -> None:
        self.session, self.switch = session, switch
        self.agent = "me"  # Switch goes by the key, and names the agent when a stream opens
        # The same after a restart. Under a new id, the room that the last run had claimed would be withheld from us.
        self.connection_id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"shmobster:{switch.api_key.get_secret_value()}"))

    def address(self, path: str) -> str:
        """The URL of a path. One that does not start with a slash is under the agent's own."""
        return self.switch.url.rstrip("/") + (path if path.startswith("/") else f"/agents/{self.agent}/{path}")

    def access(self, **headers: str) -> dict[str, Any]:
        """The options that every request needs."""
        login = {"Authorization": f"Bearer {self.switch.api_key.get_secret_value()}"}
        return {"headers": login | headers, "proxy": proxy_for(self.switch.url)}

    @asynccontextmanager
    async def request(
        self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. Every failure, also while it is being read, is a `DoorError`."""
        options |= self.access(**headers or {})
        try:
            async with self.session.request(method, self.address(path), allow_redirects=False, **options) as response:
                if response.status >= 300:
                    raise failure(response.status, await response.text(errors="replace"))
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnreachableError(f"Switch could not be reached: {str(error) or 'it took too long'}.") from error

    async def call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """Make a request whose answer is a JSON object."""
        async with self.request(method, path, **options) as response:
            try:
                return parsed(dict[str, Any], await response.json(content_type=None))
            except ValueError:
                raise DoorError("`switch.url` did not answer in JSON. It must be Switch's agent API.") from None

    async def operate(self, name: str, *, in_room: bool = False, **arguments: object) -> Any:
        """Run an operation. With `in_room` it acts in the one room that the connection has claimed."""
        headers = {"X-Switch-Connection-Id": self.connection_id} if in_room else {}
        return (await self.call("POST", f"ops/{name}", json=arguments, headers=headers)).get("result")
