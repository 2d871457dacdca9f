"""Takes the operator through an OAuth login, at a terminal that may have no browser."""

import sys
from functools import partial
from urllib.parse import parse_qs, urlsplit

import anyio.to_thread
import httpx2
import typer
from mcp import Client
from mcp.client.oauth import PreRegistrationRequiredError, authorize_in_browser

from shmobster.errors import ActionError, first_cause
from shmobster.features.mcp.client import explain
from shmobster.features.mcp.oauth import login_to
from shmobster.features.mcp.transports import over_http
from shmobster.settings.live import LiveSettings
from shmobster.settings.mcp import McpServer
from shmobster.text import counted

_INVITATION = """Open this address in a browser, and log in:

{}

If the browser is on another machine, it ends on a page that does not load. Paste that page's address here."""


async def log_in(name: str, server: McpServer, settings: LiveSettings) -> str:
    """Store a new login and try it. Returns how many tools the server has, in words."""
    settings.home.state.mkdir(mode=0o700, exist_ok=True)
    try:
        await login_to(name, server, settings, partial(authorize_in_browser, open_url=_invite)).authorize()
        async with Client(over_http(server, login_to(name, server, settings))) as client:
            with anyio.fail_after(server.timeout):
                return counted(len((await client.list_tools()).tools), "tool")
    except Exception as error:
        reason = explain(error, name, server)
        if isinstance(needs := first_cause(error), PreRegistrationRequiredError):
            reason = (
                f"register an app at {needs.issuer}, and give its `issuer` and `client_id` under this server's `oauth`"
            )
        raise ActionError(settings.redactor.redact(f"The login to {name} failed: {reason}.")) from error


async def _invite(start: str) -> None:
    """Show where to log in, and hand a pasted address to the SDK's listener, which `start` is on."""
    async with httpx2.AsyncClient(trust_env=False) as listener:
        address = (await listener.get(start)).headers["Location"]
        typer.echo(_INVITATION.format(address))
        while line := await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True):
            pasted = urlsplit(line.strip())
            if parse_qs(pasted.query).get("state") == parse_qs(urlsplit(address).query)["state"]:
                await listener.get(urlsplit(start)._replace(path=pasted.path, query=pasted.query).geturl())
                return
            typer.echo("That is not the address that this login ended on. Paste all of it.")
