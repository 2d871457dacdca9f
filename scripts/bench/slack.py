"""Features timed through `shmobster serve`, from a mention or a click to the post that answers it."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable

from scripts.bench import inputs
from tests.support.servers import listening, until
from tests.support.team import MEMBER, OWNER, RED, Team
from tests.vetting.registry import Registry


async def posted(team: Team, act: Awaitable[object], text: str) -> float:
    """Seconds from `act` to the first new post that holds `text`."""
    seen, started = len(team.slack.writes), time.perf_counter()
    await act
    write = await until(repr(text), lambda: next((w for w in team.slack.writes[seen:] if text in w.text), None), 300)
    await team.settled()
    return write.at - started


async def turn(team: Team, *steps: str, words: str = "", thread: str | None = None) -> float:
    job = team.vendors.job(*steps)
    return await posted(team, team.slack.mention(RED, MEMBER, f"{words} {job.key}", thread_ts=thread), job.answer)


async def median(team: Team, once: Callable[[], Awaitable[float]], runs: int = 9) -> float:
    await team.spawn()
    await turn(team, "ls")  # loads LiteLLM
    return statistics.median([await once() for _ in range(runs)])


async def turn_reads(team: Team, size: int) -> float:
    team.config["max_steps"] = size + 1
    words = inputs.Words()
    (team.red / "log").write_text("\n".join(words.sentence() for _ in range(1000)))
    return await median(team, lambda: turn(team, *(f"grep -m 5 {words.name()} log | cut -c-80" for _ in range(size))))


async def burst_mentions(team: Team, size: int) -> float:
    async def once() -> float:
        team.vendors.latency, started = 1, time.perf_counter()
        jobs = [team.vendors.job("ls") for _ in range(size)]
        for job in jobs:
            await team.slack.mention(RED, MEMBER, job.key)
        while not all(len(job.requests) == 2 for job in jobs):
            await asyncio.sleep(0.1)
        await team.settled(300)
        return max(write.at for write in team.slack.writes) - started

    return await median(team, once, runs=1)


async def _after_click(team: Team, files: int, label: str, text: str) -> float:
    inputs.repository(team.red, files)

    async def once() -> float:
        card = team.cards(await team.say("$ echo more >> src/answer"))[0]
        return await posted(team, team.slack.click(card, label, OWNER), text)

    return await median(team, once)


async def click_to_result_files(team: Team, size: int) -> float:
    return await _after_click(team, size, "approve", "Exit code 0")


async def preview_files(team: Team, size: int) -> float:
    return await _after_click(team, size, "preview", "1 file would change")


async def thread_messages(team: Team, size: int) -> float:
    words = inputs.Words()

    async def once() -> float:
        root = team.slack.message(RED, MEMBER, words.sentence())["ts"]
        for _ in range(size):
            team.slack.message(RED, MEMBER, words.sentence(30), thread_ts=root)
        return await turn(team, thread=root)

    return await median(team, once, runs=3)


async def lock_file_packages(team: Team, size: int) -> float:
    registry, words = Registry(), inputs.Words()

    async def once() -> float:
        names = {f"{words.name()}-{words.name()}" for _ in range(size)}
        for name in names:
            registry.wheel(name, "1.0", weekly=5_000_000)
        (team.red / "requirements.txt").write_text("".join(f"{name}==1.0\n" for name in names))
        return await posted(team, team.slack.mention(RED, MEMBER, "$ pip install -r requirements.txt"), "Approval")

    async with listening(registry.app) as registry.url:
        team.config["registries"] = registry.config
        return await median(team, once, runs=3)


async def recall_notes(team: Team, size: int) -> float:
    team.save()
    inputs.fill_notes(team.home, size)
    words = inputs.Words()
    return await median(team, lambda: turn(team, words=words.sentence()), runs=21)


async def start_channel_files(team: Team, size: int) -> float:
    """To the first verb's answer."""
    for number in range(size):
        (folder := team.root / f"project{number}").mkdir()
        team.policies[f"C{number:09d}"] = {"cwd": str(folder), "hosts": ["api.example.com"], "allow": ["pytest *"]}

    async def start() -> None:
        await team.spawn()
        await team.slack.mention(RED, MEMBER, "$ ls")

    return await posted(team, start(), "Exit code 0")


async def turn_channel_files(team: Team, size: int) -> float:
    await start_channel_files(team, size)
    await team.kill()
    return await turn_reads(team, 5)
