import asyncio
import contextlib
import os
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
import trustme
from aiohttp import web

from tests.sandbox.conftest import bench  # noqa: F401
from tests.support.servers import listening, until

# Where scripts/setup and Debian put servers.
SERVERS = os.pathsep.join(
    [
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))),
        str(Path(__file__).parents[2] / ".servers/bin"),
        os.environ["PATH"],
        "/usr/sbin",
    ]
)
AS_NOBODY = {"cwd": "/", "user": "nobody" if os.geteuid() == 0 else None}


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """A private authority that the machine trusts."""
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return made


def tls_for(authority, *names):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", *names).configure_cert(context)
    return context


class Site:
    """Keeps each request, and answers with the body that it was sent, or else with its Authorization header."""

    def __init__(self):
        self.hits = []

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, tls=None):
        site, app = cls(), web.Application(client_max_size=1 << 26)
        app.router.add_route("*", "/{path:.*}", site.serve)
        async with listening(app, tls) as site.url:
            site.place, site.port = site.url.partition("//")[2], site.url.rpartition(":")[2]
            yield site

    async def serve(self, request):
        self.hits.append(request)
        return web.Response(body=await request.read() or request.headers.get("Authorization", "page").encode())

    @property
    def logins(self):
        return [hit.headers.get("Authorization") for hit in self.hits]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def run(*argv, **how):
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | {"PATH": SERVERS}, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextlib.asynccontextmanager
async def running(argv, port, **how):
    """A real server, from when it listens on its port."""

    def is_up():
        assert server.poll() is None, f"{argv[0]} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen(list(map(str, argv)), env=os.environ | {"PATH": SERVERS}, **quiet, **how)
    try:
        await until(argv[0], is_up, 180)
        yield
    finally:
        server.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            await asyncio.to_thread(server.wait, 3)
        server.kill()
        server.wait()
