"""A seeded soak of `shmobster serve`, between a loopback Slack and vendors that both misbehave.

    .venv/bin/python -m scripts.soak [--turns 5000 --kills 50 --seed 1]

Prints its figures as JSON, and exits 1 if a promise was broken.
"""

import argparse
import asyncio
import contextlib
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aiohttp import web

from tests.support.fake_slack import FakeSlack
from tests.support.servers import listening, until
from tests.support.team import ENVIRONMENT, MEMBER, OWNER, SHMOBSTER, Team

PER_SECOND = 30_000 / 3600  # Slack's ceiling
KINDS = {"plain": 3, "read": 4, "approved": 2, "denied": 1}
KILLS_END = 0.6  # the rest of the run is one process, so that its memory can be watched
MAX_GROWTH_MB = 25


@dataclass
class Turn:
    key: str
    kind: str
    channel: str
    thread: str


class RetryingSlack(FakeSlack):
    """Sends an envelope again until it is acknowledged, as Slack does."""

    def __init__(self) -> None:
        super().__init__()
        self.unacknowledged: dict[str, tuple[float, dict[str, Any]]] = {}

    async def send(self, kind: str, payload: dict[str, Any], **extra: Any) -> None:
        envelope = {"type": kind, "envelope_id": f"e{len(self.envelopes)}", "payload": payload, **extra}
        self.envelopes.add(envelope["envelope_id"])
        self.unacknowledged[envelope["envelope_id"]] = 0, envelope

    async def keep_delivering(self) -> None:
        while True:
            for name, (due, envelope) in list(self.unacknowledged.items()):
                if name in self.acks:
                    del self.unacknowledged[name]
                elif self.sockets and due <= time.monotonic():
                    self.unacknowledged[name] = time.monotonic() + 3, envelope
                    await asyncio.gather(self.sockets[-1].send_json(envelope), return_exceptions=True)
            await asyncio.sleep(0.01)


def vendors(rng: random.Random, faults: Counter[str]) -> web.Application:
    """They keep no state, so a step that is asked for twice is the same step. The last vendor never fails."""

    async def complete(request: web.Request) -> web.Response:
        messages = (await request.json())["messages"]
        if request.match_info["vendor"] != "steady" and rng.random() < 0.05:
            faults[fault := rng.choice(["429", "500", "hang", "empty", "drop"])] += 1
            if fault == "drop" and request.transport:
                request.transport.abort()
            await asyncio.sleep(60 if fault == "hang" else 0)
            status = int(fault) if fault.isdigit() else 200
            return web.json_response({"choices": [], "error": {"message": fault}}, status=status)
        await asyncio.sleep(rng.uniform(0.05, 0.5))
        kind, key = re.findall(r"soak-(\w+)-(\d+)", json.dumps(messages))[0]
        results = [m["content"] for m in messages if m["role"] == "tool"]
        misread = kind == "read" and "/workspace" not in str(results)
        message: dict[str, Any] = {"role": "assistant", "content": "No luck." if misread else f"answer-{key}."}
        if kind != "plain" and not results:
            command = "ls -d /workspace" if kind == "read" else f"echo {key} >> changes.log; sleep 0.3"
            function = {"name": "run_shell", "arguments": json.dumps({"command": command})}
            message = {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        return web.json_response({"model": "soak", "choices": [{"index": 0, "message": message}]})

    app = web.Application()
    app.router.add_post("/{vendor}/v1/chat/completions", complete)
    return app


class Soak:
    def __init__(self, team: Team, options: argparse.Namespace) -> None:
        self.team, self.options = team, options
        self.turns: dict[str, Turn] = {}
        self.faults: Counter[str] = Counter()
        self.memory: list[float] = []
        self.exits = 0  # that no kill caused

    def dice(self, purpose: str) -> random.Random:
        """One for each task, so that a seed gives the same turns and kills however the tasks interleave."""
        return random.Random(f"{self.options.seed} {purpose}")

    async def ask(self) -> None:
        rng, started = self.dice("turns"), time.monotonic()
        for number in range(self.options.turns):
            await asyncio.sleep(started + number / PER_SECOND - time.monotonic())
            (kind,) = rng.choices(list(KINDS), list(KINDS.values()))
            channel = rng.choice(list(self.team.policies))
            message = await self.team.slack.mention(channel, MEMBER, f"soak-{kind}-{number}")
            self.turns[message["ts"]] = Turn(str(number), kind, channel, message["ts"])
            if rng.random() < 0.02:
                await self.team.slack.deliver(message, retry=1)
                self.faults["redelivery"] += 1

    async def decide(self) -> None:
        """A stranger clicks Approve on every card. Then the owner decides, and clicks Approve once more."""
        slack, seen = self.team.slack, 0
        while True:
            fresh, seen = slack.writes[seen:], len(slack.writes)
            for card in (write for write in fresh if write.button("approve")):
                await slack.click(card, "approve", MEMBER)
                approved = self.turns[card.thread].kind == "approved"
                await slack.click(card, "approve" if approved else "deny", OWNER)
                if approved:
                    await slack.click(card, "approve", OWNER)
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
        rng, seconds, started = self.dice("kills"), self.options.turns / PER_SECOND, time.monotonic()
        for at in sorted(rng.uniform(0, seconds * KILLS_END) for _ in range(self.options.kills)):
            await asyncio.sleep(started + at - time.monotonic())
            self.exits += self.team.process.returncode is not None
            await self.team.kill()
            self.faults["kill -9"] += 1
            await self.team.spawn()
        while len(self.turns) < self.options.turns and self.team.process.returncode is None:
            status = Path(f"/proc/{self.team.process.pid}/status").read_text()
            self.memory.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)
            await asyncio.sleep(1)

    async def run(self) -> None:
        await self.team.spawn()
        async with asyncio.TaskGroup() as tasks:
            endless = [tasks.create_task(w) for w in (self.team.slack.keep_delivering(), self.decide(), self.disturb())]
            await asyncio.gather(self.ask(), self.kill_then_watch_memory())
            endless.pop().cancel()
            open_cards = "SELECT 1 FROM requests WHERE state = 'waiting'"
            with contextlib.suppress(AssertionError):  # what is not done in time is counted as lost
                await self.team.settled(300)
                await until("every card", lambda: not self.team.rows(open_cards), 300)
                await self.team.settled(300)
            self.exits += self.team.process.returncode is not None
            for task in endless:
                task.cancel()

    def findings(self) -> tuple[dict[str, Any], dict[str, int]]:
        """The figures, and the counts that must be zero."""
        team, turns = self.team, self.turns.values()
        posts = [write for write in team.slack.writes if write.method == "chat.postMessage"]
        answers = Counter(w.thread for w in posts if w.thread and f"answer-{self.turns[w.thread].key}." in w.text)
        cards = Counter(write.thread for write in posts if write.button("approve"))
        unknown = {write.thread for write in posts if "outcome is unknown" in write.text}
        changes = Counter(key for log in team.root.glob("C*/changes.log") for key in log.read_text().split())
        ledger = subprocess.run([*SHMOBSTER, "ledger", "--verify", "--home", team.home], env=ENVIRONMENT, stdout=2)
        for turn in (turn for turn in turns if not answers[turn.thread]):
            said = [write.args["text"] for write in team.slack.writes if write.thread == turn.thread]
            print(f"Lost: {turn}. Its thread was told: {said}", file=sys.stderr)
        settled = self.memory[len(self.memory) // 4 :]  # after LiteLLM has loaded and the backlog has cleared
        figures = {"turns": len(turns), "changes": changes.total(), "told_unknown": len(unknown), "faults": self.faults}
        figures["memory_mb"] = [round(settled[0]), round(settled[-1])] if len(settled) > 60 else "run too short"
        return figures, {
            "lost": sum(not answers[turn.thread] for turn in turns),
            "answered_twice": sum(count > 1 for count in answers.values()),
            "carded_twice": sum(count > 1 for count in cards.values()),
            "changed_twice": sum(count > 1 for count in changes.values()),
            "changed_unapproved": sum(turn.key in changes for turn in turns if turn.kind != "approved"),
            "change_lost": sum(
                t.kind == "approved" and t.key not in changes and t.thread not in unknown for t in turns
            ),
            "exited_by_itself": self.exits,
            "tracebacks": (team.root / "log").read_text().count("Traceback"),
            "ledger_broken": ledger.returncode,
            "memory_grew": int(len(settled) > 60 and settled[-1] - settled[0] > MAX_GROWTH_MB),
        }


async def soak(root: Path, options: argparse.Namespace) -> int:
    team = Team(root)
    team.slack, team.policies = RetryingSlack(), {}
    for channel in (f"C{number:09d}" for number in range(options.channels)):
        (root / channel).mkdir()
        team.policies[channel] = {"cwd": str(root / channel)}
    run = Soak(team, options)
    models = vendors(run.dice("vendors"), run.faults)
    async with listening(team.slack.app) as team.slack.url, listening(models) as url:
        team.vendors.url = url
        team.config["waterfall"] = [
            {
                "name": name,
                "model": f"openai/{name}",
                "api_key": "soak-key",
                "api_base": f"{url}/{name}/v1",
                "timeout": t,
            }
            for name, t in (("first", 3), ("second", 3), ("steady", 60))
        ]
        try:
            await run.run()
        finally:
            await team.kill()
    figures, broken = run.findings()
    print(json.dumps(figures | broken))
    return int(any(broken.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"turns": 5000, "channels": 50, "kills": 50, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        sys.exit(asyncio.run(soak(Path(folder), parser.parse_args())))
