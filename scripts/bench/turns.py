"""What the bot itself adds to a turn, a burst and a start."""

import asyncio
import json
import re
import statistics
import sys
import time
from asyncio.subprocess import PIPE
from pathlib import Path

from scripts.bench import inputs
from scripts.bench.timing import PATIENCE, Compared, in_turn, median, turn, warmed
from tests.support.team import MEMBER, RED, Team

SLACK_LATENCY = 0.1


async def turn_reads(team: Team, size: int) -> Compared:
    """Against the same calls on LiteLLM's Router alone, with the bot's own first request, and bare shells."""
    team.config["max_steps"] = size + 1
    words = inputs.Words()
    (team.red / "log").write_text("\n".join(words.sentence() for _ in range(1000)))
    shapes = ["ls -l", "head -n 3 log", "grep -m 3 {} log | cut -c-80", "wc log", "find . -name '{}*'"]
    commands = [shapes[step % len(shapes)].format(words.name()) for step in range(size)]
    await warmed(team)
    job, _ = await team.ask()
    request = json.loads(json.dumps({key: job.requests[0][key] for key in ("messages", "tools")}).replace(job.key, ""))
    program = Path(__file__).with_name("router_alone.py")
    router = await asyncio.create_subprocess_exec(sys.executable, "-P", program, cwd=team.red, stdin=PIPE, stdout=PIPE)
    given = {"url": f"{team.vendors.url}/first/v1", "request": request, "commands": commands}
    router.stdin.write(json.dumps(given).encode() + b"\n")

    async def on_the_router() -> float:
        router.stdin.write(b"\n")
        return float(await router.stdout.readline())

    try:
        return await in_turn(lambda: turn(team, *commands, expect="Exit code 0"), on_the_router, runs=21)
    finally:
        router.stdin.close()
        await router.wait()


async def round_trips(team: Team) -> dict[str, str]:
    """A plain answer, in units of Slack's latency."""
    team.slack.latency = SLACK_LATENCY
    return {"a plain answer": f"{await median(team, lambda: turn(team)) / SLACK_LATENCY:.2f} round trips"}


async def burst(team: Team) -> dict[str, str]:
    """Mentions at once, each with two model calls of 1 s and a read."""
    await warmed(team)
    team.vendors.latency, figures = 1, {}
    for size in (20, 200):
        started, jobs = time.perf_counter(), [team.vendors.job("ls") for _ in range(size)]
        for job in jobs:
            await team.slack.mention(RED, MEMBER, job.key)
        while not all(len(job.requests) == 2 for job in jobs):
            await asyncio.sleep(0.1)
        await team.settled(PATIENCE)
        answers = [write.at for write in team.slack.writes if write.at > started and "done" in write.text]
        assert len(answers) == size
        figures[f"{size} mentions"] = f"{max(answers) - started:.2f} s"
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{team.process.pid}/status").read_text())[0]
    return figures | {"peak memory": f"{int(peak) / 1024:.0f} MB"}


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
