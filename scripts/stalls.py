"""Measures how long one channel waits for `status` while another does its worst.

    .venv/bin/python -m scripts.stalls [NAME...]

Prints, for each kind of load, the slowest answer and the most CPU that the event loop spent during one, in ms.
"""

import asyncio
import json
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.fake_vendors import Step
from tests.support.servers import until
from tests.support.team import BLUE, MEMBER, RED, Team


def tool(name: str, **arguments: str) -> Step:
    """One call of a tool by the model."""
    return {"name": name, "arguments": arguments}


LOADS: dict[str, list[Step]] = {
    "nothing": ["sleep 3"],
    "dense text, 20 reads at once": [[f"tail -n +{n + 1} sessions.jsonl" for n in range(20)]],
    "near-secrets, 20 reads at once": [[f"tail -n +{n + 1} near.txt" for n in range(20)]],
    "reading a dense file": [tool("read_file", path="sessions.jsonl")],
    "editing a dense file": [tool("edit_file", path="sessions.jsonl", old_text="MARK_1", new_text="MARK_2")],
    "uploading a database": [tool("upload_file", path="app.db")],
    "endless output, 16 at once": [["yes"] * 16],
    "endless progress frames": [[r"yes | tr '\n' '\r' | head -c 30M"] * 4],
    "100 busy processes": ["for i in $(seq 100); do timeout 4 sh -c 'while :; do :; done' & done; wait"],
}


def write_inputs(folder: Path) -> None:
    """The files that the loads read."""
    rng = random.Random(1)
    rows = [json.dumps({"msg": "auth ok", "token": rng.randbytes(16).hex()}) for _ in range(200_000)]
    (folder / "sessions.jsonl").write_text("\n".join(["MARK_1", *rows[:28_000]]))
    (folder / "near.txt").write_text("".join(f"pw=word{'s' * (n % 9)}\n" for n in range(20_000)))
    with closing(sqlite3.connect(folder / "app.db")) as db, db:
        db.execute("CREATE TABLE log (line)")
        db.executemany("INSERT INTO log VALUES (?)", [(row,) for row in rows])


async def measure(team: Team, steps: list[Step]) -> tuple[int, int]:
    """The worst wait for `status`, by the clock and in the event loop's own CPU time."""

    def loop_cpu() -> float:
        return int(Path(f"/proc/{team.process.pid}/schedstat").read_text().split()[0]) / 1e9

    job, waits = team.vendors.job(*steps), []
    thread = (await team.slack.mention(RED, MEMBER, job.key))["ts"]
    while not waits or not (job.answer in team.slack.said(thread) or team.cards(thread)):
        assert len(waits) < 1000, f"the turn did not end: {team.slack.shown(thread)[-500:]}"
        started, before = time.perf_counter(), loop_cpu()
        status = (await team.slack.mention(BLUE, MEMBER, "status"))["ts"]
        await until("status", lambda: team.slack.said(status), 120)  # noqa: B023
        waits.append((time.perf_counter() - started, loop_cpu() - before))
        await asyncio.sleep(0.05)
    by_clock, by_cpu = (round(1000 * max(times)) for times in zip(*waits, strict=True))
    return by_clock, by_cpu


async def main(root: Path, names: list[str]) -> None:
    """Start a bot, and put it under each load in turn."""
    async with Team.open(root) as team:
        team.policies[RED] |= {"mode": "free", "timeout": 30}
        write_inputs(team.red)
        await team.spawn()
        await team.ask("true", channel=BLUE)
        for name, steps in LOADS.items():
            if not names or any(word in name for word in names):
                print("{:<34}{:>6} ms{:>6} ms".format(name, *await measure(team, steps)), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stalls-") as folder:
        asyncio.run(main(Path(folder), sys.argv[1:]))
