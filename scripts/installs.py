"""Times real pip and npm in a draft, with their checks cached, and with no bot. Usage: python -m scripts.installs"""

import asyncio
import multiprocessing
import os
import statistics
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import anyio

from shmobster.sandbox.process import priority
from shmobster.settings.registries import Sources
from tests.support.servers import listening, until
from tests.support.team import MEMBER, RED, Team
from tests.vetting.registry import SERVICES, Registry

PACKAGES, ROUNDS = 50, 5
COMMANDS = {
    "pip": "rm -rf lib; python3 -m pip install -q --disable-pip-version-check --no-cache-dir --target lib jam-top",
    "npm": "rm -rf node_modules cache; npm install --no-audit --no-save --no-update-notifier --cache cache jam-top",
}


def serve(parent: Connection) -> None:
    """A registry in a process of its own, with one package that needs all the others."""

    async def run() -> None:
        registry, leaves = Registry(), [f"jam-leaf-{number}" for number in range(1, PACKAGES)]
        code = {f"part{number}": os.urandom(2000).hex() for number in range(10)}
        async with listening(registry.app) as registry.url:
            for name, needs in {"jam-top": leaves, **dict.fromkeys(leaves, ())}.items():
                module = name.replace("-", "_")
                registry.wheel(name, "1.0", {f"{module}_{k}.py": f"X = {v!r}" for k, v in code.items()}, needs=needs)
                registry.module(name, "1.0.0", {f"package/{k}.js": repr(v) for k, v in code.items()}, needs=needs)
            parent.send(registry.url)
            await asyncio.Event().wait()

    asyncio.run(run())


async def answered(team: Team, command: str, thread: str | None) -> str:
    """Send a command and wait for its result. `Team.say` polls the store, which would slow the bot down."""
    before = len(team.slack.writes)
    message = await team.slack.mention(RED, MEMBER, f"$ {command}", thread_ts=thread)
    await until("the result", lambda: any("Exit code" in one.text for one in team.slack.writes[before:]), 300)
    return thread or str(message["ts"])


async def measure(root: Path, url: str) -> None:
    """Print the medians. The bot's time is from the mention to its answer."""
    env = os.environ | Sources((f"{url}/simple",), npm=url).env | {"PIP_CONFIG_FILE": os.devnull}
    async with Team.open(root) as team:
        team.config["registries"] = dict.fromkeys(SERVICES, url)
        team.policies[RED]["mode"] = "draft"
        for folder in (team.red, team.blue):
            (folder / "package.json").write_text("{}")
        await team.start()
        for name, command in COMMANDS.items():
            thread, times = None, list[tuple[float, float]]()
            for _ in range(1 + ROUNDS):  # the first makes the draft and fills the cache
                start = time.perf_counter()
                await anyio.run_process(["bash", "-c", command], cwd=team.blue, env=env)
                between = time.perf_counter()
                thread = await answered(team, command, thread)
                times.append((between - start, time.perf_counter() - between))
            if team.slack.shown(thread).count("Exit code 0") < len(times):
                raise SystemExit(team.slack.shown(thread))
            bare, vetted = map(statistics.median, zip(*times[1:], strict=True))
            print(f"{name}: {bare:.2f} s bare; vetted {vetted / bare:.2f}x; at first {times[0][1] / bare:.2f}x")


def main() -> None:
    """Start the registry, and measure."""
    # On a busy machine, a command's lower priority would be counted as vetting's cost.
    priority._NICER = priority._SESSION_NICENESS = 0
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=serve, args=(theirs,), daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(measure, Path(folder), ours.recv(), backend_options={"use_uvloop": True})


if __name__ == "__main__":
    main()
