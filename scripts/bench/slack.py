"""Features timed through `shmobster serve`, from a mention or a click to the post that answers it."""

import asyncio
import sqlite3
import time
from contextlib import closing

from scripts.bench import inputs
from scripts.bench.timing import PATIENCE, median, posted, turn, warmed
from shmobster.settings.home import Home
from tests.support import long_task, mcp_servers
from tests.support.servers import listening
from tests.support.team import MEMBER, OWNER, RED, Team
from tests.vetting.registry import Registry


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
    return await median(team, lambda: turn(team, *["ls"] * 5))


async def mcp_calls(team: Team, size: int) -> float:
    """A turn, on a server made with the official SDK."""
    async with mcp_servers.serving() as url:
        team.config |= {"mcp_servers": {"tracker": {"url": url}}, "max_steps": size + 1}
        team.policies[RED]["mcp"] = {"tracker": {"reads": ["search_issues"]}}
        search = mcp_servers.use("tracker__search_issues", words="lock")
        try:
            return await median(team, lambda: turn(team, *[search] * size, expect="nightly export"), runs=5)
        finally:
            await team.kill()


async def due_schedules(team: Team, size: int) -> float:
    """From the tick at which all are due, ten to a channel, until each has posted its read."""
    for number in range(size // 10):
        schedules = [{"cron": "0 0 1 1 *", "say": f"$ echo report {number}.{n}"} for n in range(10)]
        (folder := team.root / f"project{number}").mkdir()
        team.policies[f"C{number:09d}"] = {"cwd": str(folder), "schedules": schedules}
    await warmed(team)
    await team.say("schedules")
    seen = len(team.slack.writes)
    with closing(sqlite3.connect(Home(team.home).store_file)) as db, db:
        assert db.execute("UPDATE schedules SET due = ?", [time.time()]).rowcount == size
    async with asyncio.timeout(PATIENCE):
        while not team.rows("SELECT 1 FROM schedule_runs"):
            await asyncio.sleep(0.005)
        started = time.perf_counter()
        while len(results := [write.at for write in team.slack.writes[seen:] if "Exit code 0" in write.text]) < size:
            await asyncio.sleep(0.2)
    return max(results) - started


async def prefix_share(team: Team) -> dict[str, str]:
    """Of all that a long task sends, the part that a vendor could take from its cache."""
    requests = await long_task.long_task(team)
    return {f"{len(requests)} requests": f"{long_task.prefix_share(requests):.1%}"}
