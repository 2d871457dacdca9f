"""How long one channel waits for `status` while another does its worst."""

import asyncio
import json
import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from scripts.bench.timing import PATIENCE, warmed
from tests.support.fake_vendors import Step
from tests.support.projects import call
from tests.support.servers import until
from tests.support.team import BLUE, MEMBER, RED, Team

LOADS: dict[str, list[Step]] = {
    "nothing": ["sleep 3"],
    "dense text, 20 reads at once": [[f"tail -n +{n + 1} sessions.jsonl" for n in range(20)]],
    "near-secrets, 20 reads at once": [[f"tail -n +{n + 1} near.txt" for n in range(20)]],
    "reading a dense file": [call("read_file", path="sessions.jsonl")],
    "editing a dense file": [call("edit_file", path="sessions.jsonl", old_text="MARK_1", new_text="MARK_2")],
    "uploading a database": [call("upload_file", path="app.db")],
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


async def longest_wait(team: Team, steps: list[Step]) -> float:
    job, waits = team.vendors.job(*steps), []
    thread = (await team.slack.mention(RED, MEMBER, job.key))["ts"]
    while not waits or not (job.answer in team.slack.said(thread) or team.cards(thread)):
        assert len(waits) < 1000, f"the turn did not end: {team.slack.shown(thread)[-500:]}"
        started = time.perf_counter()
        status = (await team.slack.mention(BLUE, MEMBER, "status"))["ts"]
        await until("status", lambda: team.slack.said(status), PATIENCE)  # noqa: B023
        waits.append(time.perf_counter() - started)
        await asyncio.sleep(0.05)
    return max(waits)


async def stalls(team: Team) -> dict[str, str]:
    """The slowest answer under each load."""
    team.policies[RED] |= {"mode": "free", "timeout": 30}
    write_inputs(team.red)
    await warmed(team)
    return {name: f"{await longest_wait(team, steps) * 1000:,.0f} ms" for name, steps in LOADS.items()}
