"""Real pip and npm in a draft, with their checks cached, against the same install with no bot."""

import asyncio
import multiprocessing
import os
import random
from multiprocessing.connection import Connection

from scripts.bench.timing import Compared, bare, in_turn, typed, warmed
from shmobster.settings.registries import Sources
from tests.support.servers import listening
from tests.support.team import RED, Team
from tests.vetting.registry import SERVICES, Registry


def _serve(packages: int, parent: Connection) -> None:
    """A registry in a process of its own, with one package that needs all the others."""

    async def run() -> None:
        registry, leaves = Registry(), [f"jam-leaf-{number}" for number in range(1, packages)]
        code = {f"part{number}": random.Random(number).randbytes(2000).hex() for number in range(10)}
        async with listening(registry.app) as registry.url:
            for name, needs in {"jam-top": leaves, **dict.fromkeys(leaves, ())}.items():
                module = name.replace("-", "_")
                registry.wheel(name, "1.0", {f"{module}_{k}.py": f"X = {v!r}" for k, v in code.items()}, needs=needs)
                registry.module(name, "1.0.0", {f"package/{k}.js": repr(v) for k, v in code.items()}, needs=needs)
            parent.send(registry.url)
            await asyncio.Event().wait()

    asyncio.run(run())


async def _install(team: Team, packages: int, command: str) -> Compared:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(packages, theirs))
    server.start()
    try:
        url = ours.recv()
        env = Sources((f"{url}/simple",), npm=url).env | {"PIP_CONFIG_FILE": os.devnull, "PIP_EXTRA_INDEX_URL": ""}
        team.config["registries"] = dict.fromkeys(SERVICES, url)
        team.policies[RED]["mode"] = "draft"
        for folder in (team.red, team.blue):
            (folder / "package.json").write_text("{}")
        await warmed(team)
        thread = await team.say("$ touch new")
        return await in_turn(lambda: typed(team, command, thread), lambda: bare(command, team.blue, env), runs=3)
    finally:
        server.kill()
        server.join()


async def install_pip_packages(team: Team, size: int) -> Compared:
    pip = "python3 -m pip install -q --disable-pip-version-check --no-cache-dir --target lib jam-top"
    return await _install(team, size, f"rm -rf lib; {pip}")


async def install_npm_packages(team: Team, size: int) -> Compared:
    npm = "npm install --no-audit --no-save --no-update-notifier --cache cache jam-top"
    return await _install(team, size, f"rm -rf node_modules cache; {npm}")
