"""What the bot itself adds to a turn, a burst and a start."""

import asyncio
import json
import re
import statistics
import sys
import time
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from scripts.bench import inputs
from scripts.bench.timing import PATIENCE, Compared, in_turn, median, turn, warmed
from tests.support.team import MEMBER, RED, Team

SLACK_LATENCY = 0.1


@asynccontextmanager
async def _router_alone(team: Team, commands: list[str]) -> AsyncIterator[Callable[[int], Awaitable[float]]]:
    """Yields a way to time so many turns at once with no bot: the bot's own first request, and bare shells."""
    job, _ = await team.ask()
    request = json.loads(json.dumps({key: job.requests[0][key] for key in ("messages", "tools")}).replace(job.key, ""))
    program = Path(__file__).with_name("router_alone.py")
    router = await asyncio.create_subprocess_exec(sys.executable, "-P", program, cwd=team.red, stdin=PIPE, stdout=PIPE)
    given = {"url": f"{team.vendors.url}/first/v1", "request": request, "commands": commands}
    router.stdin.write(json.dumps(given).encode() + b"\n")

    async def turns(count: int) -> float:
        router.stdin.write(b"%d\n" % count)
        return float(await router.stdout.readline())

    try:
        await turns(1)
        yield turns
    finally:
        router.stdin.close()
        await router.wait()


async def turn_reads(team: Team, size: int) -> Compared:
    """Against the same calls on LiteLLM's Router alone."""
    team.config["max_steps"] = size + 1
    words = inputs.Words()
    (team.red / "log").write_text("\n".join(words.sentence() for _ in range(1000)))
    shapes = ["ls -l", "head -n 3 log", "grep -m 3 {} log | cut -c-80", "wc log", "find . -name '{}*'"]
    commands = [shapes[step % len(shapes)].format(words.name()) for step in range(size)]
    await warmed(team)
    async with _router_alone(team, commands) as turns:
        return await in_turn(lambda: turn(team, *commands, expect="Exit code 0"), lambda: turns(1), runs=21)


async def round_trips(team: Team) -> dict[str, str]:
    """A plain answer, in units of Slack's latency."""
    team.slack.latency = SLACK_LATENCY
    return {"a plain answer": f"{await median(team, lambda: turn(team)) / SLACK_LATENCY:.2f} round trips"}


async def burst_mentions(team: Team, size: int) -> Compared:
    """All at once, each with two model calls of 1 s and a read. Against the same on LiteLLM's Router alone."""
    await warmed(team)
    async with _router_alone(team, ["ls"]) as turns:
        team.vendors.latency = 1
        return await in_turn(lambda: _burst(team, size), lambda: turns(size), runs=3)


async def peak_memory(team: Team) -> dict[str, str]:
    """Of the bot's process."""
    await warmed(team)
    team.vendors.latency = 1
    await _burst(team, 200)
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{team.process.pid}/status").read_text())[0]
    return {"after 200 mentions at once": f"{int(peak) / 1024:.0f} MB"}


async def _burst(team: Team, size: int) -> float:
    started, jobs = time.perf_counter(), [team.vendors.job("ls") for _ in range(size)]
    for job in jobs:
        await team.slack.mention(RED, MEMBER, job.key)
    while not all(len(job.requests) == 2 for job in jobs):
        await asyncio.sleep(0.1)
    await team.settled(PATIENCE)
    answers = [write.at for write in team.slack.writes if write.at > started and "done" in write.text]
    assert len(answers) == size
    return max(answers) - started


async def start(team: Team) -> dict[str, str]:
    """From the start of `shmobster serve`."""
    runs = []
    for _ in range(3):
        started = time.perf_counter()
        await team.spawn()
        opened = time.perf_counter() - started
        runs.append((opened, opened + await turn(team)))
        await team.kill()
    opened, answered = map(statistics.median, zip(*runs, strict=True))
    return {"to an open socket": f"{opened:.2f} s", "to the first answer": f"{answered:.2f} s"}


async def failover(team: Team) -> dict[str, str]:
    """How often a vendor that fails is dialled, over five turns."""
    figures = {}
    for fault in ("429", "500"):
        team.vendors.faults.clear()
        await warmed(team)
        team.vendors.faults["first"], before = fault, team.vendors.dials["first"]
        for _ in range(5):
            await turn(team)
        figures[f"dials, at a {fault}"] = str(team.vendors.dials["first"] - before)
        await team.kill()
    return figures
