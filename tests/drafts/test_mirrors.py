"""Real Cargo and Maven install in a draft from the mirrors that the config names."""

import hashlib
import io
import json
import shutil
import tarfile

import pytest
from aiohttp import web

from tests.support.drafts import put, results
from tests.support.servers import listening

MANIFEST = '[package]\nname = "{}"\nversion = "1.0.0"\n'
POM = "<project><modelVersion>4.0.0</modelVersion>{}</project>"
PARENT = "<groupId>acme</groupId><artifactId>base</artifactId><version>1</version>"


@pytest.fixture
async def mirror(team):
    with tarfile.open(fileobj=(crate := io.BytesIO()), mode="w:gz") as archive:
        for name, text in {"Cargo.toml": MANIFEST.format("coins"), "src/lib.rs": ""}.items():
            (entry := tarfile.TarInfo(f"coins-1.0.0/{name}")).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    digest = hashlib.sha256(crate.getvalue()).hexdigest()
    listed = {"name": "coins", "vers": "1.0.0", "deps": [], "features": {}, "cksum": digest}

    async def answer(request):
        if request.method == "POST":
            return web.json_response({"results": [{} for _ in (await request.json())["queries"]]})
        files = {
            "/crates/config.json": json.dumps({"dl": f"{request.url.origin()}/crates"}),
            "/crates/co/in/coins": json.dumps(listed),
            "/crates/coins/1.0.0/download": crate.getvalue(),
            "/maven/acme/base/1/base-1.pom": POM.format(f"{PARENT}<packaging>pom</packaging>"),
        }
        return web.Response(body=files.get(request.path), status=200 if request.path in files else 404)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with listening(app) as url:
        team.config["registries"] = {name: f"{url}/{name}" for name in ("pypi", "npm", "go", "crates", "maven", "osv")}
        yield


@pytest.mark.parametrize("steps", [("cargo fetch", "cargo fetch --offline"), ("mvn -q -B validate",)])
async def test_a_configured_mirror_is_used(team, project, mirror, steps):
    if not shutil.which(program := steps[0].split()[0]):
        pytest.skip(f"needs {program}")
    put(project, {"Cargo.toml": MANIFEST.format("shop") + '[dependencies]\ncoins = "1"\n', "src/lib.rs": ""})
    put(project, {"pom.xml": POM.format(f"<parent>{PARENT}</parent><artifactId>shop</artifactId>")})
    await team.start()
    job, thread = await team.ask(*steps)
    assert all(result.startswith("Exit code 0") for result in results(job)), results(job)
    assert not team.cards(thread)
