"""Real work in a channel's directory: drafts, tests, builds and large trees."""

import asyncio
import statistics
import sys
import time

from scripts.bench import inputs
from scripts.bench.timing import Compared, bare, in_turn, median, posted, turn, typed, warmed
from tests.support.projects import call, install_editable
from tests.support.team import BLUE, MEMBER, OWNER, RED, Team


async def draft_making_files(team: Team, size: int) -> Compared:
    """A thread's first change, against `git worktree add`."""
    inputs.repository(team.red, size)
    team.policies[RED]["mode"] = "draft"
    await warmed(team)
    return await in_turn(
        lambda: typed(team, "touch new"),
        lambda: bare(f"git worktree add -q --detach $(mktemp -d -p {team.root})", team.red),
    )


async def _change_and_apply(team: Team, files: int) -> tuple[float, float]:
    """Seconds to the card for a draft that changes 20 files, and from its approval to the model's answer."""
    inputs.repository(team.red, files)
    team.policies[RED]["mode"] = "draft"
    await warmed(team)
    runs = []
    for _ in range(3):
        thread = await team.say("$ for n in $(seq 20); do echo more >> src/part0/file$n.txt; done")
        job = team.vendors.job(call("apply_draft"))
        carded = await posted(team, team.slack.mention(RED, MEMBER, job.key, thread_ts=thread), "file20.txt")
        runs.append((carded, await posted(team, team.slack.click(team.cards(thread)[0], "approve", OWNER), job.answer)))
    assert (team.red / "src/part0/file20.txt").read_text().count("more\n") == len(runs)
    carded, applied = map(statistics.median, zip(*runs, strict=True))
    return carded, applied


async def draft_card_files(team: Team, size: int) -> float:
    return (await _change_and_apply(team, size))[0]


async def draft_applying_files(team: Team, size: int) -> float:
    return (await _change_and_apply(team, size))[1]


async def _inside_and_outside(team: Team, command: str, mode: str) -> Compared:
    """From the mention to the result. A draft is made before the timing begins."""
    team.policies[RED] |= {"mode": mode, "timeout": 600}
    await warmed(team)
    thread = await team.say("$ touch new")
    return await in_turn(
        lambda: typed(team, command, thread),
        lambda: bare(command, team.red, {"PYTHONDONTWRITEBYTECODE": ""}),
        runs=3,
    )


async def pytest_tests(team: Team, size: int) -> Compared:
    """In a draft."""
    inputs.python_project(team.red, size)
    install_editable(team.red)
    team.policies[RED]["mounts"] = [] if sys.base_prefix.startswith("/usr") else [sys.base_prefix]
    return await _inside_and_outside(team, ".venv/bin/pytest -q", "draft")


async def build_c_files(team: Team, size: int) -> Compared:
    """In a draft."""
    inputs.c_project(team.red, size)
    return await _inside_and_outside(team, "make -sB -j2", "draft")


async def git_status_files(team: Team, size: int) -> Compared:
    """What it adds to a turn."""
    inputs.repository(team.red, size)
    await warmed(team)
    await bare("git status", team.red)  # until this, git rereads the files that are as new as its index

    async def added() -> float:
        return await turn(team, "git status --short", expect="Exit code 0") - await turn(team, "true")

    return await in_turn(added, lambda: bare("git status --short", team.red), runs=21)


async def masked_first_files(team: Team, size: int) -> float:
    """A channel's first read, from the start of the bot's work on it. One folder in ten has a `.env`."""
    await warmed(team)
    await asyncio.to_thread(inputs.tree_with_secrets, team.blue, size)
    started = time.perf_counter()
    thread = await team.say("$ cat part0/.env", channel=BLUE)
    assert "API_TOKEN" in team.slack.shown(thread) and "mango" not in team.slack.shown(thread)
    return time.perf_counter() - started


async def masked_later_files(team: Team, size: int) -> float:
    """A turn of five reads in that tree, where a file was just added."""
    inputs.tree_with_secrets(team.red, size)

    async def once() -> float:
        (team.red / f"part0/{time.time_ns()}").touch()
        return await turn(team, *["cat part0/.env"] * 5, expect="API_TOKEN")

    return await median(team, once)
