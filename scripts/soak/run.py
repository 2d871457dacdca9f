"""Asks, decides, disturbs and kills; then counts what was lost or done twice."""

import argparse
import asyncio
import contextlib
import itertools
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from scripts.soak.work import CHANGES, DECK, Turn, effects, prepare
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, MEMBER, OWNER, SHMOBSTER, Team

PER_SECOND = 30_000 / 3600  # Slack's ceiling
KILLS_END = 0.6  # the rest of the run is one process, so that its memory can be watched
MAX_GROWTH_MB = 25
LONGEST_DELAY = {"edit": 0.03, "install": 1.5, "job": 2.5, "receipt": 3}  # seconds, about what each takes
_UNFINISHED = """
    SELECT 1 FROM requests WHERE state = 'waiting' UNION SELECT 1 FROM jobs WHERE NOT reported
    UNION SELECT 1 FROM events WHERE event NOT NULL
"""
_RUNNING = """
    SELECT thread FROM ledger WHERE seq > ? GROUP BY thread
    HAVING sum(event = 'started') > sum(event = 'ran') UNION SELECT thread FROM jobs WHERE NOT reported
"""


class Soak:
    """One run."""

    def __init__(self, team: Team, options: argparse.Namespace) -> None:
        self.team, self.options = team, options
        self.turns: dict[str, Turn] = {}
        self.faults: Counter[str] = Counter()
        self.cut_short: Counter[str] = Counter()  # by kind: the work that was running at a kill
        self.memory: list[float] = []
        self.exits = 0  # that no kill caused

    def dice(self, purpose: str) -> random.Random:
        """One for each task, so that a seed gives the same turns and kills however the tasks interleave."""
        return random.Random(f"{self.options.seed} {purpose}")

    async def ask(self, channels: dict[str, list[str]]) -> None:
        """Mention the bot at a steady rate, with each kind of work in its share."""
        deck: list[str] = []
        rng, started = self.dice("turns"), time.monotonic()
        for number in range(self.options.turns):
            await asyncio.sleep(started + number / PER_SECOND - time.monotonic())
            deck = deck or rng.sample(list(DECK), sum(DECK.values()), counts=list(DECK.values()))
            kind = deck.pop()
            prepare(turn := Turn(str(number), kind, rng.choice(channels[kind])), self.team)
            message = await self.team.slack.mention(turn.channel, MEMBER, f"soak-{kind}-{number}")
            turn.thread, self.turns[message["ts"]] = message["ts"], turn
            if rng.random() < 0.02:
                await self.team.slack.deliver(message, retry=1)
                self.faults["redelivery"] += 1

    async def decide(self) -> None:
        """A stranger clicks Approve on every card. Then the owner decides, and clicks Approve once more."""
        slack, seen = self.team.slack, 0
        while True:
            fresh, seen = slack.writes[seen:], len(slack.writes)
            for card in (write for write in fresh if write.button("deny")):
                approve = "approve" if card.button("approve") else "countersign"
                await slack.click(card, approve, MEMBER)
                for label in ("deny",) if self.turns[card.thread].kind == "denied" else (approve, approve):
                    await slack.click(card, label, OWNER)
            await asyncio.sleep(0.05)

    async def disturb(self) -> None:
        rng = self.dice("slack")
        while True:
            await asyncio.sleep(rng.uniform(2, 8))
            if rng.random() < 0.3 and self.team.slack.sockets:
                self.faults["socket drop"] += 1
                await self.team.slack.sockets[-1].close()
            else:
                self.faults["slack 429"] += 3
                self.team.slack.throttle_posts += 3

    async def kill_then_watch_memory(self) -> None:
        """Aim each kill at the next kind of work in turn: at a random moment soon after some of it has started."""
        rng, seconds, started = self.dice("kills"), self.options.turns / PER_SECOND, time.monotonic()
        times, since = sorted(rng.uniform(0, seconds * KILLS_END) for _ in range(self.options.kills)), 0

        def running() -> list[str]:
            return [self.turns[row[0]].kind for row in self.team.rows(_RUNNING, since) if row[0] in self.turns]

        for at, aim in zip(times, itertools.cycle((*reversed(CHANGES), "hostile"))):
            await asyncio.sleep(started + at - time.monotonic())
            give_up = time.monotonic() + 10
            # On a slow machine, nothing at all may have started by then.
            while aim not in (kinds := running()) and (
                time.monotonic() < give_up or (not kinds and self.team.rows(_UNFINISHED))
            ):
                if self.team.process.returncode is not None or time.monotonic() > give_up + 120:
                    break
                await asyncio.sleep(0.025)
            await asyncio.sleep(rng.uniform(0, LONGEST_DELAY.get(aim, 0.3)))
            self.exits += self.team.process.returncode is not None
            await self.team.kill()
            self.faults["kill -9"] += 1
            self.cut_short.update(running())
            since = self.team.rows("SELECT coalesce(max(seq), 0) FROM ledger")[0][0]
            await self.team.spawn()
        while len(self.turns) < self.options.turns and self.team.process.returncode is None:
            status = Path(f"/proc/{self.team.process.pid}/status").read_text()
            self.memory.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)
            await asyncio.sleep(1)

    async def run(self, channels: dict[str, list[str]]) -> None:
        """Do all of it, and wait for the bot to finish."""
        await self.team.spawn()
        async with asyncio.TaskGroup() as tasks:
            endless = [tasks.create_task(w) for w in (self.team.slack.keep_delivering(), self.decide(), self.disturb())]
            await asyncio.gather(self.ask(channels), self.kill_then_watch_memory())
            endless.pop().cancel()
            with contextlib.suppress(AssertionError):  # what is not done in time is counted as lost
                await self.team.settled(300)
                await until("every card and job", lambda: not self.team.rows(_UNFINISHED), 300)
                await self.team.settled(300)
            self.exits += self.team.process.returncode is not None
            for task in endless:
                task.cancel()

    def findings(self, pulls: list[dict[str, Any]]) -> tuple[dict[str, Any], dict[str, int]]:
        """The figures, and the counts that must be zero."""
        team, turns = self.team, self.turns.values()
        posts = [write for write in team.slack.writes if write.method == "chat.postMessage" and write.thread]
        answers = Counter(w.thread for w in posts if f"answer-{self.turns[w.thread].key}." in w.text)
        cards = Counter(write.button("deny")["value"] for write in posts if write.button("deny"))
        job_results = Counter(write.thread for write in posts if "Result of job" in write.text)
        jobs = {write.thread for write in posts if " is running" in write.text and "Job " in write.text}
        unknown = {write.thread for write in posts if "The bot was interrupted" in write.text}
        changes = effects(team.root, pulls)
        ledger = subprocess.run([*SHMOBSTER, "ledger", "--verify", "--home", team.home], env=ENVIRONMENT, stdout=2)
        lost = [
            turn for turn in turns if not answers[turn.thread] and not (turn.kind == "receipt" and changes[turn.key])
        ]
        undone = [t for t in turns if t.kind in CHANGES and t.key not in changes and t.thread not in unknown]
        # A receipt's thread has two turns: one that ends with the verdict, and one that follows its countersigning.
        repeated = [turn for turn in turns if answers[turn.thread] > (2 if turn.kind == "receipt" else 1)]
        for turn in (*lost, *undone, *repeated):
            print(f"{turn} failed. Its thread was told: {team.slack.shown(turn.thread)[-1500:]}", file=sys.stderr)
            with contextlib.suppress(sqlite3.Error):
                rows = team.rows("SELECT event, outcome FROM ledger WHERE thread = ?", turn.thread)
                print("Its ledger:", *map(tuple, rows), file=sys.stderr)
        if "Traceback" in (log := (team.root / "log").read_text()):
            print(*(line for line in log.splitlines() if "Traceback" in line), sep="\n", file=sys.stderr)
        settled = self.memory[len(self.memory) // 4 :]  # after LiteLLM has loaded and the backlog has cleared
        figures = {"turns": len(turns), "changes": Counter(turn.kind for turn in turns if turn.key in changes)}
        figures |= {"running_at_a_kill": self.cut_short, "told_unknown": len(unknown), "faults": self.faults}
        figures["memory_mb"] = [round(settled[0]), round(settled[-1])] if len(settled) > 60 else "run too short"
        return figures, {
            "lost": len(lost),
            "answered_twice": len(repeated),
            "carded_twice": sum(count > 1 for count in cards.values()),
            "changed_twice": sum(count > 1 for count in changes.values()),
            "changed_unapproved": sum(turn.key in changes for turn in turns if turn.kind == "denied"),
            "change_lost": len(undone),
            "jobs_not_reported_once": sum(job_results[thread] != 1 for thread in jobs),
            "exited_by_itself": self.exits,
            "tracebacks": log.count("Traceback"),
            "ledger_broken": ledger.returncode,
            "memory_grew": int(len(settled) > 60 and settled[-1] - settled[0] > MAX_GROWTH_MB),
        }
