import json
import subprocess
import sys

from shmobster.settings.config import Registries
from shmobster.settings.registries import find_sources
from tests.support.team import ENVIRONMENT

ASK = """
import anyio, json
from shmobster.settings.config import Registries
from shmobster.settings.registries import find_sources
found = anyio.run(find_sources, Registries())
print(json.dumps([found.indexes, found.npm, found.npm_for("@acme/ui"), found.pypi_downloads + found.npm_downloads]))
"""


async def test_configured_registries_are_used_and_their_passwords_stay_out_of_commands():
    found = await find_sources(Registries(pypi="http://me:quince@127.0.0.1:81/", npm="http://127.0.0.1:82/npm/"))
    assert found.hosts[:2] == ("127.0.0.1:81", "127.0.0.1:82")
    assert found.env["PIP_INDEX_URL"] == found.env["UV_DEFAULT_INDEX"] == "http://127.0.0.1:81/simple"
    assert found.env["npm_config_registry"] == "http://127.0.0.1:82/npm"
    assert "quince" not in str(found.env)


def test_otherwise_the_machines_pip_and_npm_are_asked(tmp_path):
    (tmp_path / "npmrc").write_text("registry=https://js.example.com/\n@acme:registry=https://acme.example.com/\n")
    env = {name: value for name, value in ENVIRONMENT.items() if not name.lower().startswith("npm_")} | {
        "PIP_INDEX_URL": "https://py.example.com/simple/",
        "PIP_EXTRA_INDEX_URL": "https://more.example.com/simple",
        "NPM_CONFIG_USERCONFIG": str(tmp_path / "npmrc"),
    }
    assert json.loads(subprocess.check_output([sys.executable, "-c", ASK], env=env)) == [
        ["https://py.example.com/simple", "https://more.example.com/simple"],
        "https://js.example.com",
        "https://acme.example.com",
        "",
    ]


def test_the_name_that_yarn_has_for_the_public_registry_is_a_registry_too(tmp_path):
    (tmp_path / "yarn").write_text("#!/bin/sh\necho https://yarn.example.com\n")
    (tmp_path / "yarn").chmod(0o755)
    env = {name: value for name, value in ENVIRONMENT.items() if not name.lower().startswith("npm_")}
    env |= {f"NPM_CONFIG_{kind}CONFIG": str(tmp_path / kind) for kind in ("USER", "GLOBAL")}
    env["PATH"] = f"{tmp_path}:{env['PATH']}"
    printed = subprocess.check_output([sys.executable, "-c", f"{ASK}print(found.hosts)"], env=env, text=True)
    assert "'yarn.example.com:443'" in printed
