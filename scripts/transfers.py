"""Times a download and a clone through the proxy, and directly. Usage: python -m scripts.transfers REPOSITORY"""

import asyncio
import multiprocessing
import os
import ssl
import statistics
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import anyio
import trustme
from aiohttp import web

from shmobster.sandbox.process import priority
from tests.sandbox.conftest import Bench
from tests.support.git_server import TOKEN, GitServer, git
from tests.support.servers import listening

MEGABYTES, ROUNDS = 100, 5
LINK = 50 << 20  # bytes a second, for the download that stands for a real network


def serve(root: Path, authority: trustme.CA, parent: Connection) -> None:
    """A git and file server with TLS, in a process of its own."""

    async def download(request: web.Request) -> web.StreamResponse:
        response, loop = (
            web.StreamResponse(headers={"Content-Length": str(MEGABYTES << 20)}),
            asyncio.get_running_loop(),
        )
        await response.prepare(request)
        start = loop.time()
        for sent in range(1, MEGABYTES + 1):
            await response.write(megabyte)
            if "paced" in request.query:
                await asyncio.sleep(start + (sent << 20) / LINK - loop.time())
        return response

    async def run() -> None:
        app, context = web.Application(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        app.router.add_get("/acme/shop/big", download)
        app.router.add_route("*", "/{path:.*}", GitServer(root).serve)
        async with listening(app, context) as url:
            parent.send(url)
            await asyncio.Event().wait()

    megabyte = os.urandom(1 << 20)
    asyncio.run(run())


async def measure(root: Path, url: str) -> None:
    """Print the median of each case, as the command itself times it."""
    bench = Bench(root)
    bench.config["github"] = {"url": url}
    login = url.replace("//", "//x:$GH_TOKEN@")
    tunnelled: dict[str, Any] = {"hosts": [url], "env": {"GH_TOKEN": TOKEN}}
    opened = {"github_repos": ["acme/shop"], "credentials": {"GH_TOKEN": TOKEN}}
    cases = {
        "clone": f"git clone -q {login}/acme/shop.git $(mktemp -d)",
        "download, paced": f"curl -fsSo /dev/null {url}/acme/shop/big?paced",
        "download, unpaced": f"curl -fsSo /dev/null {url}/acme/shop/big",
    }
    env = os.environ | {"GH_TOKEN": TOKEN, "TMPDIR": str(root)}
    async with bench.sandbox.open():
        for name, command in cases.items():
            timed, times = f"TIMEFORMAT=%R; time {command}", list[list[float]]()
            for _ in range(ROUNDS):
                row = [float(subprocess.run(["bash", "-c", timed], env=env, capture_output=True, check=True).stderr)]
                for bench.settings in (tunnelled, opened):
                    row.append(float((await bench.approved(timed)).output))
                times.append(row)
            direct, *others = map(statistics.median, zip(*times, strict=True))
            tunnel, ended = (seconds / direct for seconds in others)
            print(f"{name}: {direct:.2f} s directly; tunnelled {tunnel:.2f}x; TLS ended {ended:.2f}x", flush=True)


def main() -> None:
    """Serve a copy of the repository, and measure."""
    # On a busy machine, a command's lower priority would be counted as the proxy's cost.
    priority._NICER = priority._SESSION_NICENESS = 0
    with tempfile.TemporaryDirectory() as folder:
        root, authority = Path(folder), trustme.CA()
        git(root, "clone", "-q", "--bare", "--no-local", str(Path(sys.argv[1]).resolve()), "acme/shop.git")
        authority.cert_pem.write_to_path(str(root / "authority.pem"))
        os.environ.update(dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"), f"{root}/authority.pem"))
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.get_context("fork").Process(target=serve, args=(root, authority, theirs), daemon=True)
        server.start()
        anyio.run(measure, root, ours.recv(), backend_options={"use_uvloop": True})


if __name__ == "__main__":
    main()
