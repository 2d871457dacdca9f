import asyncio

import aiohttp
import anyio
import pytest

from shmobster.core.bot.bot import Bot
from shmobster.doors.slack import socket
from shmobster.errors import DoorError, StoreError
from shmobster.redaction import Redactor
from shmobster.serving import serve
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from tests.support.fake_slack import BOT
from tests.support.servers import until
from tests.support.team import APP_TOKEN, BOT_TOKEN, MEMBER, OWNER, RED


@pytest.fixture(autouse=True)
def _no_vendors(team):
    team.waterfall = []


def new_tokens(team, bot, app):
    team.config["slack"] = {"bot_token": bot, "app_token": app, "api_url": f"{team.slack.url}/api/"}
    team.save()


def told_operator(team):
    return "\n".join(write.shown for write in team.slack.writes if write.channel == OWNER)


async def serve_alone(team):
    team.save()
    with anyio.fail_after(60):
        await serve(LiveSettings(Home(team.home), Redactor()), anyio.Event())


async def comes_back(team, old):
    await until("a new socket", lambda: team.slack.sockets and old not in team.slack.sockets)
    assert "Nothing is waiting" in team.slack.said(await team.say("pending"))
    assert len(set(team.slack.dialled)) == len(team.slack.dialled), "a URL was dialled twice"


async def test_a_dropped_socket_comes_back_past_refused_urls_and_errors(team):
    await team.start()
    team.slack.refuse_sockets = 1
    team.slack.faults["apps.connections.open"].append("500")
    await (old := team.slack.sockets[0]).close()
    await comes_back(team, old)
    assert len(team.slack.dialled) == 3


async def test_a_disconnect_frame_gets_a_new_socket(team):
    await team.start()
    await (old := team.slack.sockets[0]).send_json({"type": "disconnect", "reason": "refresh_requested"})
    await comes_back(team, old)
    assert "Another process" not in told_operator(team)


async def test_a_silent_socket_is_replaced(team, monkeypatch):
    monkeypatch.setattr(socket, "PING_SECONDS", 0.5)
    team.slack.answers_pings = False
    await team.start()
    monkeypatch.undo()
    team.slack.answers_pings = True
    await comes_back(team, team.slack.sockets[0])


async def test_a_socket_that_never_opens_ends_the_process(team, monkeypatch):
    monkeypatch.setattr(socket, "GIVE_UP_SECONDS", 0.3)
    team.slack.refuse_sockets = 1000
    with pytest.raises(DoorError, match="No connection to Slack"):
        await serve_alone(team)


@pytest.mark.parametrize(("token", "setting"), [(BOT_TOKEN, "slack.bot_token"), (APP_TOKEN, "slack.app_token")])
async def test_a_bad_token_ends_in_a_clear_error(team, token, setting):
    team.slack.bad_tokens = {token}
    with pytest.raises(DoorError, match=setting):
        await serve_alone(team)


async def test_an_answer_outlives_a_revoked_token(team):
    serving = asyncio.create_task(serve_alone(team))
    await until("the socket", lambda: team.slack.sockets)
    await team.say("pending")
    team.slack.bad_tokens = {BOT_TOKEN}
    asked = await team.slack.mention(RED, MEMBER, "pending")
    with pytest.raises(DoorError, match="bot_token"):
        await serving
    team.slack.bad_tokens = set()
    await team.start()
    await until("the answer", lambda: "Nothing is waiting" in team.slack.said(asked["ts"]))


async def test_new_tokens_apply_live_and_refused_ones_do_not(team):
    await team.start()
    old = team.slack.sockets[0]
    team.slack.bad_tokens = {"xoxb-mistyped-token"}
    new_tokens(team, "xoxb-mistyped-token", APP_TOKEN)
    await until("a warning", lambda: "stay in force" in told_operator(team))
    assert team.slack.sockets == [old]
    new_tokens(team, "xoxb-second-token", "xapp-second-token")
    await comes_back(team, old)
    assert dict(team.slack.calls)["chat.postMessage"] == "xoxb-second-token"
    assert dict(team.slack.calls)["apps.connections.open"] == "xapp-second-token"


async def test_the_operator_is_told_of_another_process(team):
    async with aiohttp.ClientSession() as http, http.ws_connect(f"{team.slack.url}/socket"):
        await until("the other process", lambda: team.slack.sockets)
        await team.start()
        await until("a warning", lambda: "Another process" in told_operator(team))


async def test_what_is_ignored_or_malformed_is_acknowledged(team):
    await team.start()
    await team.slack.sockets[0].send_str("not json")
    await team.slack.deliver(team.slack.message(RED, MEMBER, "chatter"), kind="message")
    await team.slack.deliver(team.slack.message(RED, MEMBER, "x"), kind="reaction_added")
    await team.slack.deliver({"ts": "1.0", "user": MEMBER})
    await team.slack.send("interactive", {"type": "block_actions", "actions": []})
    await team.slack.send("slash_commands", {"command": "/x"})
    await team.settled()
    assert len(team.slack.acks) == 5 and not [write for write in team.slack.writes if write.channel == RED]


async def test_an_event_that_cannot_be_stored_is_not_acknowledged(team, monkeypatch):
    def full(_bot, event):
        if event.text == "pending":
            raise StoreError("The disk is full.")

    monkeypatch.setattr(Bot, "accept", full)
    await team.start()
    await team.slack.mention(RED, MEMBER, "pending")
    refused = set(team.slack.envelopes)
    await team.slack.mention(RED, MEMBER, "status")
    await until("the later one", lambda: team.slack.acks)
    assert not refused & team.slack.acks.keys()


async def test_an_edit_changes_nothing_and_a_dm_needs_no_mention(team):
    await team.start()
    message = team.slack.message("D000000001", MEMBER, "pending", channel_type="im")
    await team.slack.deliver(message, kind="message")
    await team.slack.deliver(message | {"text": "status", "edited": {"ts": message["ts"]}})
    await team.settled()
    assert team.slack.shown(message["ts"]) == "Nothing is waiting in this channel."


@pytest.mark.parametrize("subtype", ["thread_broadcast", "file_share"])
async def test_a_mention_that_comes_only_as_a_message_is_answered(team, subtype):
    await team.start()
    root = team.slack.message(RED, MEMBER, "root")["ts"]
    message = team.slack.message(RED, MEMBER, f"pending <@{BOT}>", subtype=subtype, thread_ts=root)
    await team.slack.deliver(message, kind="message")
    await team.settled()
    assert "Nothing is waiting" in team.slack.shown(root)
