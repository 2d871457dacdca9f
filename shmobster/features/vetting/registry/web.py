"""Bounded requests, to the services that the operator named and to the hosts that a channel may reach."""

import socket
import time
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import anyio.to_thread
from aiohttp.abc import ResolveResult
from yarl import URL

from shmobster.features.vetting.files.formats import read_json, well_formed
from shmobster.features.vetting.findings import CheckError
from shmobster.http import login_in, proxy_for
from shmobster.settings.hosts import Hosts
from shmobster.settings.registries import Sources, address, without_login

SECONDS = 20
MAX_ANSWER = 64_000_000
_MAX_REDIRECTS = 4
_SILENT_SECONDS = 120


class RefusedError(CheckError):
    """The server is well, and will not answer a question of this kind."""


@dataclass(frozen=True)
class Page:
    url: str
    body: bytes
    media_type: str

    async def json(self) -> Any:
        with answer_from(self.url):
            return await anyio.to_thread.run_sync(lambda: read_json(self.body.decode()))


class Web:
    def __init__(
        self, sources: Sources, hosts: Hosts, ours: aiohttp.ClientSession, theirs: aiohttp.ClientSession
    ) -> None:
        self._hosts, self._ours, self._theirs = hosts, ours, theirs
        services = [url for url in (sources.pypi_downloads, sources.npm_downloads, sources.osv) if url]
        self._registries = set(sources.hosts)
        self._silent_until: dict[str, float] = {}  # by host, so that a large install waits for one only once
        self._named = {*sources.hosts, *map(address, services)}
        logins = (*sources.logins, *((url, login_in(urlsplit(url))) for url in services))
        self._logins = {address(url): {"Authorization": login} for url, login in logins if login}

    def in_scope(self, url: str) -> bool:
        """Whether an install could reach it."""
        try:
            target = URL(url)
            listed = address(url) in self._registries or self._hosts.admits(target.raw_host or "", target.port)
        except ValueError:
            return False
        return listed and target.scheme in ("http", "https")

    async def get(self, url: str, accept: str = "application/json", limit: int = MAX_ANSWER) -> Page | None:
        """None if the server says that there is no such thing."""
        return await self._request(url, limit, headers={"Accept": accept})

    async def post(self, url: str, body: object) -> Any:
        if page := await self._request(url, MAX_ANSWER, json=body):
            return await page.json()
        raise CheckError(f"{address(url)} answered 404")

    async def _request(self, url: str, limit: int, **options: Any) -> Page | None:
        url, where = without_login(url), "the server"
        try:
            where = address(url)
            is_ours = where in self._named
            if time.monotonic() < self._silent_until.get(where, 0):
                raise CheckError(f"{where} did not answer in time")
            for _ in range(_MAX_REDIRECTS):
                # The operator's own services may redirect anywhere. A channel's must stay within its hosts.
                if not is_ours and not self.in_scope(url):
                    raise CheckError(f"{address(url)} is not among this channel's hosts")
                given = options | {"headers": options.get("headers", {}) | self._logins.get(address(url), {})}
                given["proxy"] = proxy_for(url) if is_ours else None
                session, method = self._ours if is_ours else self._theirs, "POST" if "json" in options else "GET"
                async with session.request(method, url, allow_redirects=False, **given) as response:
                    if response.status not in (301, 302, 303, 307, 308):
                        return await _read(url, response, limit)
                    url = str(URL(url).join(URL(response.headers.get("Location", ""))))
        except TimeoutError as error:
            self._silent_until[where] = time.monotonic() + _SILENT_SECONDS
            raise CheckError(f"{where} did not answer in time") from error
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise CheckError(f"{where} could not be reached") from error
        raise CheckError(f"{where} redirects too often")


async def _read(url: str, response: aiohttp.ClientResponse, limit: int) -> Page | None:
    if response.status in (404, 410):
        return None
    if response.status != 200:
        kind = RefusedError if response.status in (400, 401, 403, 405, 406, 501) else CheckError
        raise kind(f"{address(url)} answered {response.status}")
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if max(len(body), response.content_length or 0) > limit:
            raise CheckError(f"it is larger than {limit // 1_000_000} MB")
    return Page(url, bytes(body), response.content_type)


class _ChannelResolver(aiohttp.ThreadedResolver):
    """A name that a channel may reach must not lead the bot to an address that the channel may not."""

    def __init__(self, hosts: Hosts) -> None:
        super().__init__()
        self._hosts = hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if admitted := [one for one in found if self._hosts.admits_address(host, one["host"], port)]:
            return admitted
        raise OSError(f"{host} leads to a private address")


@asynccontextmanager
async def open_web(sources: Sources, hosts: Hosts) -> AsyncIterator[Web]:
    def session(**options: Any) -> aiohttp.ClientSession:
        timeout = aiohttp.ClientTimeout(total=SECONDS, sock_connect=5)
        return aiohttp.ClientSession(timeout=timeout, headers={"User-Agent": "shmobster"}, **options)

    guarded = aiohttp.TCPConnector(resolver=_ChannelResolver(hosts))
    async with session() as ours, session(connector=guarded) as theirs:
        yield Web(sources, hosts, ours, theirs)


def answer_from(url: str) -> AbstractContextManager[None]:
    """Around the reading of a service's answer, which may have any shape."""
    return well_formed(f"the answer from {address(url)}")
