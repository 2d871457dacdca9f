"""OAuth logins. `shmobster login` makes one, and the bot uses and renews it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    AuthorizationHandler,
    FileOAuthStore,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from shmobster.errors import ActionError
from shmobster.features.mcp.transports import TLS
from shmobster.http import proxy_for
from shmobster.redaction import Redactor
from shmobster.settings.home import Home
from shmobster.settings.hosts import HostRule, Hosts
from shmobster.settings.live import LiveSettings
from shmobster.settings.mcp import McpServer

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret", "registration_access_token")


def login_folder(home: Home, name: str) -> Path:
    """Holds a server's tokens, where no command can see them and no backup takes them."""
    return home.state / "mcp-logins" / name


class _Tokens:
    """The SDK's private file. The redactor learns each token before it is used."""

    def __init__(self, folder: Path, redactor: Redactor) -> None:
        self._file, self._redactor = FileOAuthStore(folder, encryption_key=None), redactor

    async def get(self, key: StoreKey, /) -> str | None:
        return self._learnt(await self._file.get(key))

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await self._file.compare_and_set(key, expected, self._learnt(value), ttl)

    def _learnt(self, value: str | None) -> str | None:
        self._redactor.learn(_secrets_in(json.loads(value or "{}")))
        return value


def _secrets_in(record: dict[str, Any]) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _secrets_in(value)
        elif name in _SECRET_FIELDS and isinstance(value, str):
            yield value


class _ListedHosts(httpx2.AsyncBaseTransport):
    """A server names its own login hosts, and must not be able to aim the bot at any other."""

    def __init__(self, server: McpServer) -> None:
        self._own = {urlsplit(url).hostname for url in (server.url, server.oauth.issuer) if url}
        self._listed = Hosts(tuple(map(HostRule.parse, server.hosts)))
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        if url.host not in self._own and not self._listed.lists(url.host, url.port or 443):
            place = url.netloc.decode()
            raise ActionError(f"it logs in at {place}. If that is right, add it to this server's `hosts` in the config")
        self._opened.append(httpx2.AsyncHTTPTransport(verify=TLS, proxy=proxy_for(str(url))))
        return await self._opened[-1].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._opened:
            await transport.aclose()


def login_to(name: str, server: McpServer, settings: LiveSettings, ask: AuthorizationHandler | None = None) -> UserAuth:
    """The server's stored login. Only with `ask` can a new one be made."""
    assert server.url
    oauth, client = server.oauth, None
    if oauth.issuer and oauth.client_id:
        secret = oauth.client_secret.get_secret_value() if oauth.client_secret else None
        client = RegisteredClient(issuer=oauth.issuer, client_id=oauth.client_id, client_secret=secret)
    chosen = ServerSettings(
        client=client,
        issuer=oauth.issuer,
        scopes=oauth.scopes,
        redirect_uri=oauth.redirect_uri,
        allow_fixed_redirect_uri=bool(oauth.redirect_uri),
    )
    app = OAuthApp(
        "shmobster",
        store=_Tokens(login_folder(settings.home, name), settings.redactor),
        authorization_handler=ask,
        server_settings={server.url: chosen},
        http_client_factory=lambda: httpx2.AsyncClient(transport=_ListedHosts(server), trust_env=False),
    )
    return app.auth(server.url, user_id="shmobster")
