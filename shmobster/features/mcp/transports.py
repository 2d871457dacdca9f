"""Carries the SDK's messages: over HTTP, or to a job in the sandbox. Both limit what a server may send."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import anyio.lowlevel
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from pydantic import ValidationError

from shmobster.errors import ActionError
from shmobster.features.mcp.local import last_words
from shmobster.http import proxy_for
from shmobster.sandbox.duplex import Duplex
from shmobster.settings.mcp import McpServer

MAX_MB = 8
_TOO_LARGE = f"it sent more than {MAX_MB} MB at once. Ask for less"
_NO_ENDPOINT = "its `url` answers {}. Give its Streamable HTTP endpoint, which often ends in /mcp, and not one for SSE"
_CONNECT_SECONDS = 10
TLS = ssl.create_default_context()  # slow to make, and this module is imported off the event loop


class NotLoggedInError(ActionError):
    """The server wants a token, or refuses the one that it got."""


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._body:
            if (size := size + len(piece)) > MAX_MB << 20:
                raise ActionError(_TOO_LARGE)
            yield piece

    async def aclose(self) -> None:
        await self._body.aclose()


@asynccontextmanager
async def over_http(server: McpServer, login: httpx2.Auth | None) -> AsyncIterator[Any]:
    """The SDK's own transport, with the server's token and the machine's proxy."""
    assert server.url

    async def look_at(response: httpx2.Response) -> None:
        if response.status_code == httpx2.codes.UNAUTHORIZED and login is None:
            raise NotLoggedInError
        # Earlier requests may be probes for a newer revision, which the SDK expects to fail.
        if response.status_code in (404, 405) and b'"method":"initialize"' in response.request.content:
            raise ActionError(_NO_ENDPOINT.format(response.status_code))
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise ActionError("it compressed its answer, although it was asked not to")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Limited(response.stream)

    headers = {name: value.get_secret_value() for name, value in server.headers.items()}
    if server.token:
        headers["Authorization"] = f"Bearer {server.token.get_secret_value().removeprefix('Bearer ')}"
    client = httpx2.AsyncClient(
        headers=headers | {"Accept-Encoding": "identity"},  # the limit could not see what an answer unpacks to
        auth=login,
        proxy=proxy_for(server.url),
        trust_env=False,
        verify=TLS,
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        event_hooks={"response": [look_at]},
    )
    async with client, streamable_http_client(server.url, http_client=client, max_sse_event_size=None) as streams:
        yield streams


@asynccontextmanager
async def over_stdio(duplex: Duplex) -> AsyncIterator[Any]:
    """One message on each line. If the job ends, this raises ActionError with its last words."""
    to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
    sent, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        line = bytearray()
        while data := await duplex.receive():
            *ends, rest = data.split(b"\n")
            for end in ends:
                with suppress(ValidationError, anyio.BrokenResourceError):  # many servers also print a greeting
                    await to_client.send(SessionMessage(jsonrpc_message_adapter.validate_json(line + end)))
                line.clear()
                await anyio.lowlevel.checkpoint()
            line += rest
            if len(line) > MAX_MB << 20:
                raise ActionError(_TOO_LARGE)
            await anyio.lowlevel.checkpoint()
        raise ActionError(f"it ended: {last_words(await duplex.result())}")

    async def write() -> None:
        async for one in from_client:
            await duplex.send(one.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    with to_client, received, sent, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield received, sent
            tasks.cancel_scope.cancel()
