"""Ways to time a running bot from outside, and the same work with no bot."""

import asyncio
import html
import statistics
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import anyio

from tests.support.fake_vendors import Step
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, MEMBER, OWNER, RED, Team

Timer = Callable[[], Awaitable[float]]  # does the work once, and returns its seconds
PATIENCE = 600


class Compared(NamedTuple):
    """Seconds with the bot, and for the same work without it."""

    seconds: float
    bare: float


async def posted(team: Team, act: Awaitable[object], text: str) -> float:
    """Seconds from `act` to the first new post that holds `text`."""
    seen, started = len(team.slack.writes), time.perf_counter()
    await act

    def find() -> object:
        new = team.slack.writes[seen:]
        failure = next((write.text for write in new if "Exit code" in write.text and text not in write.text), None)
        assert not (failure and text.startswith("Exit code")), failure
        return next((write for write in new if text in write.text), None)

    write = await until(repr(text), find, PATIENCE)
    await team.settled(PATIENCE)
    return write.at - started


async def turn(team: Team, *steps: Step, words: str = "", thread: str | None = None, expect: str = "") -> float:
    """Seconds from a mention to its answer. `expect` must be in what the model was sent."""
    job = team.vendors.job(*steps)
    seconds = await posted(team, team.slack.mention(RED, MEMBER, f"{words} {job.key}", thread_ts=thread), job.answer)
    assert expect in job.seen, job.seen[-600:]
    return seconds


async def typed(team: Team, command: str, thread: str | None = None) -> float:
    """Seconds from `$ COMMAND` to its result."""
    mention = team.slack.mention(RED, MEMBER, f"$ {html.escape(command, quote=False)}", thread_ts=thread)
    return await posted(team, mention, "Exit code 0")


async def approved(team: Team, command: str) -> float:
    """Seconds from the click on a command's card to its result."""
    thread = await team.say(f"$ {command}")
    assert team.cards(thread), team.slack.shown(thread)
    return await posted(team, team.slack.click(team.cards(thread)[0], "approve", OWNER), "Exit code 0")


async def bare(command: str, folder: Path, env: Mapping[str, str] | None = None) -> float:
    """Seconds for a command with no bot and no sandbox."""
    started = time.perf_counter()
    await anyio.run_process(["bash", "-c", command], cwd=folder, env=ENVIRONMENT | dict(env or {}))
    return time.perf_counter() - started


async def warmed(team: Team) -> None:
    """Start the bot, and wait until it has loaded LiteLLM."""
    await team.spawn()
    await turn(team, "ls")


async def median(team: Team, once: Timer, runs: int = 9) -> float:
    """Start the bot, and time the work again and again."""
    await warmed(team)
    return statistics.median([await once() for _ in range(runs)])


async def in_turn(with_the_bot: Timer, without: Timer, runs: int = 5) -> Compared:
    """The two take turns, since a machine's speed drifts. The first run of each only fills the caches."""
    pairs = []
    for _ in range(runs + 1):
        pairs.append((await with_the_bot(), await without()))
        await asyncio.sleep(0.05)
    return Compared(*map(statistics.median, zip(*pairs[1:], strict=True)))
