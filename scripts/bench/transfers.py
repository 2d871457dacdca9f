"""Real git and curl through the proxy, from a mention or a click to the result, and the same with no bot."""

import asyncio
import multiprocessing
import random
import ssl
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

import trustme
from aiohttp import web

from scripts.bench import inputs
from scripts.bench.timing import Compared, approved, bare, in_turn, typed, warmed
from tests.support.git_server import TOKEN, GitServer, git
from tests.support.servers import listening
from tests.support.team import ENVIRONMENT, RED, Team

GIGABIT = 125_000_000  # bytes a second
_MACHINES_AUTHORITIES = Path(ssl.get_default_verify_paths().cafile)  # a client takes tens of milliseconds to load these
_MEGABYTE = random.Random(1).randbytes(10**6)


async def _download(request: web.Request) -> web.StreamResponse:
    size, rate, loop = int(request.query["size"]), float(request.query["rate"]), asyncio.get_running_loop()
    response, started = web.StreamResponse(headers={"Content-Length": str(size * len(_MEGABYTE))}), loop.time()
    await response.prepare(request)
    for sent in range(1, size + 1):
        await response.write(_MEGABYTE)
        await asyncio.sleep(started + sent * len(_MEGABYTE) / rate - loop.time())
    return response


def _forge(root: Path) -> web.Application:
    app = web.Application()
    app.router.add_get("/acme/shop/archive", _download)
    app.router.add_route("*", "/{path:.*}", GitServer(root).serve)
    return app


def _serve(make: Callable[[], web.Application], certificate: Path, parent: Connection) -> None:
    async def run() -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        async with listening(make(), context) as url:
            parent.send(url)
            await asyncio.Event().wait()

    asyncio.run(run())


@contextmanager
def _server(team: Team, make: Callable[[], web.Application]) -> Iterator[str]:
    """With TLS, in a process of its own. The bot and the bare commands trust it, besides all that they usually do."""
    authority, trusted, certificate = trustme.CA(), team.root / "authority.pem", team.root / "server.pem"
    trusted.write_bytes(authority.cert_pem.bytes() + _MACHINES_AUTHORITIES.read_bytes())
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(str(certificate))
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(make, certificate, theirs))
    server.start()
    try:
        names = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
        with patch.dict(ENVIRONMENT, dict.fromkeys(names, str(trusted))):
            yield ours.recv()
    finally:
        server.kill()
        server.join()


async def _from_the_forge(
    team: Team, command: str, run: Callable[[Team, str], Awaitable[float]], *, ends_tls: bool
) -> Compared:
    """The proxy ends TLS for a host whose credential it adds. To any other it opens a tunnel."""
    with _server(team, partial(_forge, team.root)) as url:
        if ends_tls:
            team.config["github"] = {"url": url}
            team.policies[RED] |= {"github_repos": ["acme/shop"], "credentials": {"GH_TOKEN": TOKEN}}
        else:
            team.policies[RED] |= {"hosts": [url]}
        await warmed(team)
        direct = command.format(url=url.replace("//", "//x:$GH_TOKEN@"))
        inside = command.format(url=url)
        return await in_turn(lambda: run(team, inside), lambda: bare(direct, team.red, {"GH_TOKEN": TOKEN}))


async def clone_files(team: Team, size: int) -> Compared:
    inputs.repository(team.blue, size)
    git(team.root, "clone", "-q", "--bare", "--no-local", str(team.blue), "acme/shop.git")
    return await _from_the_forge(team, "rm -rf copy; git clone -q {url}/acme/shop.git copy", approved, ends_tls=True)


def _curl(size: int, rate: float) -> str:
    return f'curl -fsSo /dev/null "{{url}}/acme/shop/archive?size={size}&rate={rate}"'


async def download_megabytes(team: Team, size: int) -> Compared:
    """At a gigabit a second."""
    return await _from_the_forge(team, _curl(size, GIGABIT), typed, ends_tls=True)


async def download_unpaced_megabytes(team: Team, size: int) -> Compared:
    """As fast as loopback goes."""
    return await _from_the_forge(team, _curl(size, float("inf")), typed, ends_tls=True)


async def download_tunnelled_megabytes(team: Team, size: int) -> Compared:
    """As fast as loopback goes."""
    return await _from_the_forge(team, _curl(size, float("inf")), typed, ends_tls=False)
