"""A team and its bot: real Bolt, LiteLLM, sandbox and store, between a loopback Slack and loopback vendors."""

import asyncio
import contextlib
import json
import os
import sqlite3
import sys
import time
from pathlib import Path

import anyio

from shmobster.redaction import Redactor
from shmobster.serving import serve
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from tests.support.fake_slack import FakeSlack
from tests.support.fake_vendors import FakeVendors
from tests.support.servers import listening, until

OWNER, MEMBER, HELPER = "UOWNER0001", "UMEMBER001", "UHELPER001"
RED, BLUE = "CRED000001", "CBLUE00001"
BOT_TOKEN, APP_TOKEN, VENDOR_KEY = "xoxb-test-bot-token", "xapp-test-app-token", "test-vendor-key-0001"
SHMOBSTER = [sys.executable, "-m", "shmobster"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


class Team:
    """Two channels, RED and BLUE, each with a directory. OWNER is trusted; MEMBER and HELPER are not."""

    def __init__(self, root):
        self.slack, self.vendors = FakeSlack(), FakeVendors()
        self.root, self.home, self.red, self.blue = root, root / "home", root / "red", root / "blue"
        self.waterfall = ["first", "second"]
        self.config = {}
        self.policies = {RED: {"cwd": str(self.red)}, BLUE: {"cwd": str(self.blue)}}
        self.skew = 0.0  # added to the bot's clock
        self.settings = self.process = self._task = None
        for folder in (self.home / "config", self.home / "channels", self.red, self.blue):
            folder.mkdir(parents=True)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, root):
        team = cls(root)
        async with listening(team.slack.app) as team.slack.url, listening(team.vendors.app) as team.vendors.url:
            try:
                yield team
            finally:
                await team.kill()

    def save(self):
        """Write the settings. A bot in this process applies them at once."""
        vendors = [
            {"name": n, "model": f"openai/{n}", "api_key": VENDOR_KEY, "api_base": f"{self.vendors.url}/{n}/v1"}
            for n in self.waterfall
        ]
        slack = {"bot_token": BOT_TOKEN, "app_token": APP_TOKEN, "api_url": f"{self.slack.url}/api/"}
        config = {"slack": slack, "trusted_users": [OWNER], "waterfall": vendors}
        # No test may ask a real registry.
        services = ("pypi", "npm", "crates", "go", "maven", "rubygems", "pypi_downloads", "npm_downloads", "osv")
        config |= {"registries": dict.fromkeys(services, f"{self.vendors.url}/no-registry")} | self.config
        (self.home / "config/shmobster.yaml").write_text(json.dumps(config, indent=2))
        for channel, policy in self.policies.items():
            (self.home / f"channels/{channel.lower()}.yaml").write_text(json.dumps({"id": channel} | policy, indent=2))
        if self.settings:
            assert self.settings.refresh() == []

    async def start(self, ready=None):
        """Run the bot in this process, and wait until it is `ready`: by default, connected to Slack."""
        self.save()
        self.settings, self.stopping = LiveSettings(Home(self.home), Redactor()), anyio.Event()
        self._scope = anyio.CancelScope()

        async def run():
            with self._scope:
                await serve(self.settings, self.stopping, lambda: time.time() + self.skew)

        self._task = asyncio.create_task(run())
        await until("the socket", lambda: (ready() if ready else self.slack.sockets) or self._task.done())
        if self._task.done():
            await self.ended()

    async def ended(self):
        """Wait for the bot to end by itself, and raise what ended it."""
        task, self._task, self.settings = self._task, None, None
        await task

    async def spawn(self):
        """Run the bot as `shmobster serve`, for a test that kills it."""
        self.save()
        with (self.root / "log").open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                *SHMOBSTER, "serve", "--home", self.home, env=ENVIRONMENT, stdout=log, stderr=log
            )
        await until("the socket", lambda: self.slack.sockets or self.process.returncode is not None, 120)
        assert self.slack.sockets, (self.root / "log").read_text()

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()
        if task := self._task:
            self._task = self.settings = None
            self._scope.cancel()
            await task
        await until("the socket to close", lambda: not self.slack.sockets)

    def rows(self, sql, *values):
        with contextlib.closing(sqlite3.connect(Home(self.home).store_file)) as db:
            db.row_factory = sqlite3.Row
            return db.execute(sql, values).fetchall()

    async def settled(self, seconds=240):
        """Wait until the bot has handled all that was sent, so that a test can assert what did not happen."""
        await until("acknowledgements", lambda: self.slack.envelopes <= self.slack.acks.keys(), seconds)
        await until("the bot to finish", lambda: not self.rows("SELECT 1 FROM events WHERE event NOT NULL"), seconds)

    async def say(self, text, user=MEMBER, channel=RED, thread=None, **extra):
        """Mention the bot, and wait until it has dealt with that. Returns the thread."""
        encoded = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        message = await self.slack.mention(channel, user, encoded, thread_ts=thread, **extra)
        await self.settled()
        return thread or message["ts"]

    async def ask(self, *steps, answer="", text="please do", **where):
        """Have the model take `steps`, and wait for the turn to end. Returns the job and the thread."""
        job = self.vendors.job(*steps, say=answer)
        return job, await self.say(f"{text} {job.key}", **where)

    async def park(self, *steps, **where):
        job, thread = await self.ask(*steps, **where)
        assert self.cards(thread), f"no card: {job.seen[-600:]} {self.slack.said(thread)}"
        return job, self.cards(thread)[-1]

    def cards(self, thread):
        return [w for w in self.slack.writes if w.thread == thread and w.button("deny")]

    async def click(self, card, label="approve", user=OWNER):
        await self.slack.click(card, label, user)
        await self.settled()

    def whispers(self, user):
        return [w.text for w in self.slack.writes if w.method == "chat.postEphemeral" and w.args["user"] == user]


def request_id(card):
    return card.button("deny")["value"]
