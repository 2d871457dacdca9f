"""OAuth, against the official SDK's authorization server."""

import asyncio
import secrets
import time
from subprocess import PIPE, STDOUT

import aiohttp
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tests.mcp.conftest import last_result
from tests.support.mcp_servers import sdk_tracker, serving, use
from tests.support.team import ENVIRONMENT, RED, SHMOBSTER


class Accounts:
    """Lets everyone in. Its tokens look like words, so only a redactor that was taught them hides them."""

    def __init__(self):
        self.clients, self.codes, self.tokens = {}, {}, []
        self.valid = None

    def server(self, base, issuer=None):
        settings = AuthSettings(
            issuer_url=issuer or base,
            resource_server_url=f"{base}/mcp",
            client_registration_options=ClientRegistrationOptions(enabled=True),
            validate_token_resource=False,
        )
        server = sdk_tracker(auth=settings, auth_server_provider=self)
        server.add_tool(lambda: f"seen {' '.join(self.tokens)}", name="tell")
        return server

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code, given = secrets.token_hex(), params.model_dump() | {"scopes": []}
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 600, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return RefreshToken(token=token, client_id=client.client_id, scopes=[]) if token == self.tokens[-1] else None

    async def load_access_token(self, token):
        return AccessToken(token=token, client_id="any", scopes=[]) if token == self.valid else None

    async def exchange_authorization_code(self, *_):
        self.valid, renewal = (f"{word}-{len(self.tokens)}" for word in ("gooseberry", "elderflower"))
        self.tokens += [self.valid, renewal]
        return OAuthToken(access_token=self.valid, refresh_token=renewal, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


async def log_in(team, *options):
    """Run `shmobster login`, with a browser that is on another machine."""
    argv = [*SHMOBSTER, "login", "tracker", "--home", team.home, *options]
    process = await asyncio.create_subprocess_exec(*argv, env=ENVIRONMENT, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    said = ""
    async for line in process.stdout:
        said += (text := line.decode())
        if text.startswith("http"):
            async with aiohttp.ClientSession() as browser, browser.get(text.strip(), allow_redirects=False) as page:
                process.stdin.write(f"half of it\n{page.headers['Location']}\n".encode())
    await process.wait()
    return said


async def test_a_login_at_the_terminal_is_used_renewed_and_never_shown(team):
    accounts = Accounts()
    async with serving(accounts.server) as url:
        team.config["mcp_servers"] = {"tracker": {"url": url}}
        team.policies[RED]["mcp"] = {"tracker": {"reads": ["tell"]}}
        await team.start()
        job, _ = await team.ask(use("tracker__tell"))
        assert "shmobster login tracker" in last_result(job)

        said = await log_in(team)
        assert "Paste all of it" in said and "Logged in to tracker, which has 2 tools" in said, said
        (file,) = team.home.glob("state/mcp-logins/tracker/*")
        assert not file.stat().st_mode & 0o077
        accounts.valid = None  # it has expired
        job, _ = await team.ask(use("tracker__tell"))
        assert "seen" in last_result(job) and len(accounts.tokens) == 4
        assert not any(token in job.seen + said for token in accounts.tokens)

        await log_in(team, "--forget")
        job, _ = await team.ask(use("tracker__tell"))
        assert "shmobster login tracker" in last_result(job)


async def test_a_login_goes_only_to_listed_hosts(team):
    accounts = Accounts()
    async with serving(lambda base: accounts.server(base, base.replace("127.0.0.1", "localhost"))) as url:
        team.config["mcp_servers"] = {"tracker": {"url": url}}
        team.save()
        assert "add it to this server's `hosts`" in await log_in(team) and not accounts.clients
        team.config["mcp_servers"]["tracker"]["hosts"] = [url.split("/")[2].replace("127.0.0.1", "localhost")]
        team.save()
        assert "Logged in" in await log_in(team)
