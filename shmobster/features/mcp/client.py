"""Speaks MCP through the official SDK. It is slow to import, so nothing imports this module at start-up."""

import json
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.metadata import version

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from pydantic import ValidationError

from shmobster.errors import ShmobsterError, first_cause
from shmobster.features.mcp.connection import Answer, Connection
from shmobster.features.mcp.definitions import Json
from shmobster.features.mcp.oauth import login_folder, login_to
from shmobster.features.mcp.transports import NotLoggedInError, over_http, over_stdio
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings
from shmobster.settings.mcp import McpServer
from shmobster.text import excerpt

_MAX_PAGES = 50
_ABOUT = types.Implementation(name="shmobster", version=version("shmobster"))
_NOT_CARRIED_OUT = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


@contextmanager
def _plainly_closed() -> Iterator[None]:
    try:
        yield
    except ConnectionClosedError:
        raise ConnectionError from None


class _Connection:
    def __init__(self, client: Client) -> None:
        self._client, self._has_listed = client, False

    async def list_tools(self) -> dict[str, Json]:
        tools, cursor = {}, None
        for _ in range(_MAX_PAGES):
            with _plainly_closed():
                page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                tools[tool.name] = tool.model_dump(
                    mode="json", by_alias=True, exclude_none=True, exclude={"meta", "icons"}
                )
            if not (cursor := page.next_cursor):
                break
        self._has_listed = True
        return tools

    async def call(self, tool: str, arguments: Json) -> Answer:
        if not self._has_listed:  # the SDK learns from the listing which arguments go into headers too
            await self.list_tools()
        try:
            # The client's own `call_tool` would send it again after some errors.
            with _plainly_closed():
                result = await self._client.session.call_tool(tool, arguments, allow_input_required=True)
        except MCPError as error:
            if error.code in _NOT_CARRIED_OUT:
                return Answer(error.message, is_error=True)
            raise
        if not isinstance(result, types.CallToolResult):
            return Answer("The tool asks for further input, which this client does not give.", is_error=True)
        texts = [_text_of(part) for part in result.content]
        if result.structured_content is not None and not any(part.type == "text" for part in result.content):
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return Answer("\n".join(texts), result.is_error)


def _text_of(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[A link to {part.name}: {part.uri}]"
        case types.ImageContent() | types.AudioContent():
            return f"[{part.mime_type} data, which is not shown]"
    return "[Binary data, which is not shown]"


@asynccontextmanager
async def connect(
    name: str, server: McpServer, job: Job | None, workspace: Workspace, settings: LiveSettings
) -> AsyncIterator[Connection]:
    """Open a line to the server's URL, or start its job. The server gets no model, roots or person to ask."""
    async with AsyncExitStack() as stack:
        if job:
            transport = over_stdio(await stack.enter_async_context(workspace.connect(job)))
        else:
            has_login = not server.token and login_folder(settings.home, name).exists()
            transport = over_http(server, login_to(name, server, settings) if has_login else None)
        client = Client(transport, client_info=_ABOUT, cache=None, validate_tool_results=False)
        yield _Connection(await stack.enter_async_context(client))


def explain(raised: BaseException, name: str, server: McpServer) -> str:
    """Why the server could not be used, with the fix if one is known. Its URL may hold a key, and is left out."""
    causes = [first_cause(raised)]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for error in causes:
        if isinstance(error, NotLoggedInError | AuthorizationRequiredError):
            if server.token or server.headers:
                return "it refuses its `token` or `headers` in the config"
            return f"it needs a login. The operator can run `shmobster login {name}`, or give it a `token`"
        if isinstance(error, ShmobsterError):
            return str(error).rstrip(".")
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({error.verify_message})"
    match causes[0]:
        case TimeoutError():
            return f"it did not answer in time (its `timeout` is {server.timeout:g} s)"
        case httpx2.ConnectError() | httpx2.ConnectTimeout() | httpx2.ProxyError():
            return "it cannot be reached. Check that it is running, and its `url`"
        case httpx2.RequestError() | ConnectionError():
            return "the connection was lost"
        case ValidationError():
            return "its answer is not valid MCP"
        case MCPError() | OAuthError() as error:
            return f"it failed with {excerpt(str(error), 300)!r}"
    return f"it failed with {type(causes[0]).__name__}"
