import asyncio
import contextlib
import io
import os
import shutil
import socket
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from aiohttp import web

from shmobster.sandbox.process import envoy
from shmobster.sandbox.process.usage import family
from tests.support.servers import listening, until


@pytest.fixture
async def site():
    async def serve(request):
        app.hits.append(request)
        return web.Response(body=app.pages.get(request.path) or await request.read() or b"page")

    class Site:
        def __init__(self):
            self.hits, self.pages = [], {}

    app, server = Site(), web.Application(client_max_size=1 << 24)
    server.router.add_route("*", "/{path:.*}", serve)
    async with listening(server) as app.url:
        app.place, app.port = app.url.removeprefix("http://"), app.url.rpartition(":")[2]
        yield app


async def test_without_the_grant_even_a_listed_host_is_out_of_reach(bench, site):
    bench.settings["hosts"] = [site.place, "app.test"]
    assert (await bench.free(f"curl -sS {site.url} http://app.test")).notes == ("This command ran with no network.",)
    assert not site.hits


@pytest.mark.parametrize("how", ["", "--proxytunnel", "--noproxy '*'"])
async def test_a_listed_host_is_reached_by_http_connect_and_plain_tcp(bench, site, how):
    bench.addresses["app.test"] = ["127.0.0.1"]
    bench.settings["hosts"] = [f"app.test:{site.port}", site.place]
    result = await bench.approved(
        f"seq 400000 | curl -sS {how} --data-binary @- 'app.test:{site.port}/a?b=c' | tail -1"
    )
    assert (result.output, result.notes) == ("400000\n", ())
    assert (site.hits[0].path_qs, site.hits[0].host) == ("/a?b=c", f"app.test:{site.port}")


@pytest.mark.parametrize("how", ["", "--proxytunnel"])
async def test_a_blocked_host_is_reported_with_the_line_that_would_allow_it(bench, site, how):
    bench.addresses["app.test"] = ["127.0.0.1"]
    bench.settings["hosts"] = [site.place]
    [note] = (await bench.approved(f"curl -s {how} app.test:{site.port}")).notes
    assert f'hosts: ["app.test:{site.port}"]' in note and not site.hits


@pytest.mark.parametrize("how", ["", "--noproxy ''", "--noproxy '' --proxytunnel"])
async def test_the_machines_loopback_is_blocked_unless_listed(bench, site, how):
    bench.settings["hosts"] = ["*", "127.0.0.1"]
    [note] = (await bench.approved(f"curl -s {how} {site.url}")).notes
    assert f'hosts: ["{site.place}"]' in note and not site.hits


@pytest.mark.parametrize("how", ["", "--proxytunnel", "--noproxy '*'"])
async def test_a_listed_name_that_leads_to_a_private_address_is_blocked(bench, site, how):
    bench.addresses["app.test"] = ["127.0.0.1"]
    bench.settings["hosts"] = [f"app.test:{site.port}"]
    [note] = (await bench.approved(f"curl -s {how} app.test:{site.port}")).notes
    assert "private address" in note and f'hosts: ["{site.place}"]' in note and not site.hits


async def test_a_client_that_ignores_the_proxy_is_told_what_to_list(bench):
    [note] = (await bench.approved("curl -s --noproxy '*' db.test:5432")).notes
    assert 'hosts: ["db.test:PORT"]' in note


async def test_a_listed_address_works_as_plain_tcp(bench, site):
    bench.addresses["10.1.2.3"] = ["127.0.0.1"]  # so that the test dials only its own server
    bench.settings["hosts"] = [f"10.1.2.3:{site.port}", site.place]
    assert (await bench.approved(f"curl -s --noproxy '*' 10.1.2.3:{site.port}")).output == "page"


async def test_a_command_can_reach_a_server_that_it_started(bench):
    bench.write({"page": "own"})
    wait = "until curl -s localhost:8000/page; do sleep 0.05; done"
    result = await bench.approved(f"/usr/bin/python3 -m http.server -b 127.0.0.1 &>/dev/null & {wait}")
    assert (result.output, result.notes) == ("own", ())


async def test_the_proxy_survives_nonsense(bench, site):
    bench.settings["hosts"] = [site.place]
    nonsense = "exec 5<>/dev/tcp/127.255.0.1/800; printf 'hello\\r\\n\\r\\n' >&5; head -1 <&5"
    assert (await bench.approved(f"{nonsense}; curl -s --noproxy '' {site.url}")).output.endswith("HTTP.\r\npage")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.asynccontextmanager
async def running(argv, is_up, **how):
    server = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
    try:
        await until(argv[0], lambda: subprocess.run(is_up, capture_output=True).returncode == 0)
        yield
    finally:
        server.terminate()
        await asyncio.to_thread(server.wait)


async def test_redis_cli_reaches_a_listed_port(bench):
    port = str(free_port())
    argv = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""]
    async with running(argv, ["redis-cli", "-p", port, "ping"], cwd=bench.root):
        assert "PONG" not in (await bench.isolated(f"redis-cli -p {port} ping")).output
        bench.settings["hosts"] = [f"localhost:{port}"]
        assert (await bench.isolated(f"redis-cli -p {port} ping")).output == "PONG\n"


async def test_psql_reaches_a_listed_name_with_its_password(bench):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
    port, how = str(free_port()), {"cwd": "/", "user": "nobody" if os.geteuid() == 0 else None}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        setup = [f"{programs}/initdb", "-N", "-U", "app", "-A", "password", "--pwfile", f"{folder}/pw", f"{folder}/db"]
        bench.write({f"{folder}/pw": "quince-pw"})
        subprocess.run(setup, check=True, capture_output=True, **how)
        argv = [f"{programs}/postgres", "-D", f"{folder}/db", "-p", port, "-h", "127.0.0.1", "-k", ""]
        async with running(argv, [f"{programs}/pg_isready", "-h", "127.0.0.1", "-p", port], **how):
            bench.addresses["db.test"] = ["127.0.0.1"]
            bench.settings["hosts"] = [f"db.test:{port}", f"127.0.0.1:{port}"]
            bench.settings["credentials"] = {"PGPASSWORD": "quince-pw"}
            result = await bench.isolated(f"psql -h db.test -p {port} -U app postgres -Atc 'select 6 * 7'")
    assert (result.output, result.notes) == ("42\n", ())


async def test_only_an_install_reaches_the_registry(bench, site):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("plum.py", "")
        archive.writestr("plum-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plum\nVersion: 1\n")
        archive.writestr("plum-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("plum-1.dist-info/RECORD", "")
    site.pages["/plum-1-py3-none-any.whl"] = wheel.getvalue()
    bench.config["registries"] = {"pypi": site.url, "npm": site.url}
    await bench.free("python3 -m venv .venv")
    command = f".venv/bin/pip install -q --retries 0 --target lib {site.url}/plum-1-py3-none-any.whl"
    assert (await bench.approved(f"curl -s {site.url}")).exit_code and not site.hits
    assert (await bench.approved(command, registries=True)).exit_code == 0 and (bench.cwd / "lib/plum.py").exists()


async def test_the_network_is_set_up_again_after_the_process_that_does_it_was_killed(bench, site):
    bench.settings["hosts"] = [site.place]
    assert (await bench.approved(f"curl -sS {site.url}")).output == "page"
    forker, _ = envoy._forker._started
    forker.kill()
    forker.wait()
    assert (await bench.approved(f"curl -sS {site.url}")).output == "page"
    await until("the envoys to end", lambda: len(family(envoy._forker._started[0].pid)) == 1)
