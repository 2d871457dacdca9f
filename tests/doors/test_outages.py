"""Slack going away, and the bot going away."""

import asyncio
import sqlite3
import time
from contextlib import asynccontextmanager, closing
from io import StringIO

import anyio
import pytest
from rich.console import Console

from shmobster.conversation.incoming import Event, Person, Place
from shmobster.core.bot import bot
from shmobster.doors.slack import catching_up, connection, socket
from shmobster.doors.terminal.door import TerminalDoor
from shmobster.errors import DoorError
from shmobster.redaction import Redactor
from shmobster.serving import serve
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from tests.support.fake_slack import BOT
from tests.support.servers import until
from tests.support.team import APP_TOKEN, ENVIRONMENT, MEMBER, OWNER, RED, SHMOBSTER

SLOW_CHANGE = "$ touch begun; until [ -e go ]; do sleep 0.05; done; touch finished; echo built-$((40+2))"


@pytest.fixture(autouse=True)
def _quick(team, monkeypatch):
    team.waterfall = []
    monkeypatch.setattr(catching_up, "_LOOK_SECONDS", 0.02)
    monkeypatch.setattr(socket, "_LONGEST_PAUSE", 0.05)


async def begin_slow_change(team):
    thread = await team.say(SLOW_CHANGE)
    await team.slack.click(team.cards(thread)[0], "approve", OWNER)
    await until("the change", (team.red / "begun").exists)
    return thread


def unheard(team, text, channel=RED, **extra):
    return team.slack.message(channel, MEMBER, f"<@{BOT}> {text}", **extra)["ts"]


async def test_an_outage_spares_a_running_change_and_what_was_missed_is_caught_up(team, monkeypatch):
    await team.start()
    thread = await begin_slow_change(team)
    monkeypatch.setattr(socket, "GIVE_UP_SECONDS", 0)
    team.slack.refuse_sockets = 10_000
    await team.slack.sockets[0].close()
    await until("several tries", lambda: len(team.slack.dialled) > 4)
    missed = unheard(team, "pending")
    team.slack.refuse_sockets = 0
    await until("the missed mention", lambda: "Nothing is waiting" in team.slack.shown(missed))
    (team.red / "go").touch()
    await until("the result", lambda: "built-42" in team.slack.shown(thread))


async def test_a_revoked_token_ends_the_process_only_after_a_running_change(team, monkeypatch):
    monkeypatch.setattr(bot, "DRAIN_SECONDS", 0)
    team.save()
    serving = asyncio.create_task(serve(LiveSettings(Home(team.home), Redactor()), anyio.Event()))
    await until("the socket", lambda: team.slack.sockets)
    await begin_slow_change(team)
    team.slack.bad_tokens, asked = {APP_TOKEN}, team.slack.count("apps.connections.open")
    await team.slack.sockets[0].close()
    await until("the refusal", lambda: team.slack.count("apps.connections.open") > asked)
    assert not (await asyncio.wait([serving], timeout=0.5))[0]
    (team.red / "go").touch()
    with pytest.raises(DoorError, match="app_token"):
        await serving
    assert (team.red / "finished").exists()


async def test_after_a_warning_the_old_socket_is_read_until_the_new_one_is_open(team):
    await team.start()
    old, team.slack.refuse_sockets = team.slack.sockets[0], 10_000
    await old.send_json({"type": "disconnect", "reason": "warning"})
    await until("a second dial", lambda: len(team.slack.dialled) > 1)
    assert "Nothing is waiting" in team.slack.shown(await team.say("pending")) and team.slack.sockets == [old]
    team.slack.refuse_sockets = 0
    await until("the old one to close", lambda: team.slack.sockets and old not in team.slack.sockets)


async def test_a_start_catches_up_once_and_only_within_the_window(team):
    team.policies[RED]["mode"], team.slack.channels_of[""] = "free", [RED, "D000000001"]
    before_the_first_start = team.slack.message(RED, MEMBER, f"<@{BOT}> $ touch early")
    before_the_first_start["ts"] = f"{time.time() - 30:.6f}"
    await team.start()
    await until("the first mark", lambda: team.rows("SELECT 1 FROM doors"))
    answered = await team.say("$ echo x >> once")
    await team.kill()
    chat = team.slack.message(RED, MEMBER, "lunch?")["ts"]
    unheard(team, "$ echo x >> replies", thread_ts=chat)
    unheard(team, "$ echo x >> replies", thread_ts=answered)
    direct = unheard(team, "pending", "D000000001")
    await team.start()
    await until("the last one", lambda: team.slack.shown(direct))
    await team.settled()
    assert {path.name: path.read_text() for path in team.red.iterdir()} == {"once": "x\n", "replies": "x\nx\n"}

    await team.kill()
    before_the_first_start["ts"] = f"{time.time() - catching_up.WINDOW_SECONDS - 60:.6f}"
    with closing(sqlite3.connect(Home(team.home).store_file)) as db, db:
        db.execute("UPDATE doors SET heard_until = heard_until - 7200")
    await team.start()
    await until("the operator's notice", lambda: any("must ask again" in write.text for write in team.slack.writes))
    await team.settled()
    assert {path.name: path.read_text() for path in team.red.iterdir()} == {"once": "x\n", "replies": "x\nx\n"}


async def test_a_restored_store_does_not_answer_again_what_it_has_forgotten(team):
    team.policies[RED]["mode"], backup = "free", team.root / "backup.db"
    await team.start()
    await until("the first mark", lambda: team.rows("SELECT 1 FROM doors"))
    await anyio.run_process([*SHMOBSTER, "backup", backup, "--home", team.home], env=ENVIRONMENT)
    await team.say("$ echo x >> once")
    await team.kill()
    await anyio.run_process([*SHMOBSTER, "restore", backup, "--home", team.home], env=ENVIRONMENT)
    later = team.slack.message(RED, MEMBER, f"<@{BOT}> pending")
    later["ts"] = f"{time.time() + 2:.6f}"
    await team.start()
    await until("catching up", lambda: team.slack.shown(later["ts"]))
    await team.settled()
    assert (team.red / "once").read_text() == "x\n"


class Loudspeaker:
    """A second chat system, which is always connected."""

    name, reconnections = "terminal", 0

    def __init__(self, folder):
        self.heard, self.receiver = StringIO(), None
        self.door = TerminalDoor(Console(file=self.heard), folder)

    @asynccontextmanager
    async def connect(self, _settings):
        yield self

    @asynccontextmanager
    async def open_door(self):
        yield self.door

    def deliver_to(self, receiver):
        self.receiver = receiver

    async def run(self):
        await anyio.sleep_forever()

    async def opened(self):
        pass

    def can_post(self):
        return True


@pytest.mark.parametrize("with_slack", [True, False])
async def test_one_serve_runs_another_door_beside_slack_or_without_it(team, with_slack):
    (team.red / "a.txt").write_text("tangerine\n")
    team.save()
    other, stopping = Loudspeaker(team.root / "uploads"), anyio.Event()
    doors = [*([connection.connect] if with_slack else []), other.connect]
    serving = asyncio.create_task(serve(LiveSettings(Home(team.home), Redactor()), stopping, doors=doors))
    await until("the bot", lambda: other.receiver)
    other.receiver.accept(Event("other:1", Place(RED, "t"), Person(MEMBER), "$ cat a.txt"))
    if with_slack:
        assert "tangerine" in team.slack.shown(await team.say("$ cat a.txt"))
    stopping.set()
    await serving
    assert other.heard.getvalue().count("tangerine") == 1 and bool(team.slack.calls) == with_slack
