"""The Switch door, end to end: a real bot between a loopback Switch, Slack and vendors."""

import random
import re
import time

import anyio
import pytest
from aiohttp import web
from pydantic import ValidationError

from shmobster.conversation.message import Code, Footnote, Heading, People, Prose, Text
from shmobster.doors.markdown import parser
from shmobster.doors.switch import hearing, rendering
from shmobster.doors.switch import stream as stream_module
from shmobster.errors import DoorError, StoreBusyError, StoreError
from shmobster.features.records.backups import restore
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.store.inbox import Inbox
from tests.support.fake_switch import KEY, LAB, OPS, FakeSwitch, listed
from tests.support.servers import listening, until
from tests.support.team import ENVIRONMENT, OWNER, RED, SHMOBSTER

ROOM = f"switch:{OPS}"
either_version = pytest.mark.parametrize("old", [False, True], ids=["socket", "event-stream"])


@pytest.fixture
async def switch(team, monkeypatch):
    """Alice is trusted, and Bob may ask in the room OPS. Mallory is a stranger, and Fixer an agent."""
    monkeypatch.setattr(stream_module, "BEAT_SECONDS", 0.05)
    fake = FakeSwitch()
    async with listening(fake.app) as fake.url:
        (team.root / "ops").mkdir()
        team.config |= {"switch": {"url": fake.url, "api_key": KEY}, "trusted_users": [listed("alice"), OWNER]}
        team.policies[ROOM] = {"cwd": str(team.root / "ops"), "askers": ["members", listed("bob")]}
        yield fake
        await team.kill()
    assert fake.mistakes == []


async def start(team, switch, *, with_slack=False):
    await until("the last stream to close", lambda: not switch.streams)
    if not with_slack:
        team.config["slack"] = None
    await team.start(ready=lambda: switch.streams)
    await until("a bookmark", lambda: team.rows("SELECT 1 FROM door_notes"))


async def settled(team, switch):
    await until("acknowledgement", lambda: switch.acknowledged == switch.sequence)
    await team.settled()


async def tell(team, switch, name, text, thread=None, **more):
    sent = switch.say(name, f"@shmobster {text}", thread=thread, **more)
    await settled(team, switch)
    return thread or sent


def card_id(switch, thread):
    return re.findall(r"`@shmobster approve (\w+)`", switch.said(thread))[-1]


@either_version
async def test_a_read_runs_and_a_card_is_decided_by_a_listed_sender_alone(team, switch, old):
    switch.old = old
    team.policies[ROOM]["approvers"] = [listed("fixer")]
    (team.root / "ops/notes.txt").write_text("tangerine @everyone\n")
    switch.say("alice", "@shmobster $ echo from-before-its-time")
    await start(team, switch)
    thread = await tell(team, switch, "alice", "$ cat notes.txt")
    assert "```\ntangerine @\u200beveryone\n```" in switch.said(thread)
    assert "from-before" not in "".join(switch.said(entry["id"]) for entry in switch.log[OPS])

    refused = await tell(team, switch, "mallory", "$ cat notes.txt", shown_as="alice")
    assert "tangerine" not in switch.said(refused)
    assert f"```\n{listed('mallory')}\n```" in switch.said(refused)

    job = team.vendors.job("touch made", say="Made it, @here.")
    thread = await tell(team, switch, "bob", f"please {job.key}")
    request = card_id(switch, thread)
    assert "Who may approve: @alice, `" in switch.said(thread)
    assert OWNER not in switch.said(thread)
    await tell(team, switch, "mallory", f"approve {request}", thread, shown_as="alice")
    await tell(team, switch, "bob", f"approve {request}", thread)
    await tell(team, switch, "fixer", f"approve {request}", thread)
    await tell(team, switch, "alice", f"approve {request}", thread, addressed=False)  # Switch's own policy said no
    assert not (team.root / "ops/made").exists()
    assert "You are not an approver" in switch.said(thread)

    await tell(team, switch, "alice", f"`approve {request}`", thread)
    assert (team.root / "ops/made").exists()
    assert switch.said(thread).count("Approved by alice") == 1
    assert "@here" not in switch.said(thread)
    assert "Made it, @\u200bhere." in switch.said(thread)


async def test_the_model_gets_the_thread_and_its_files_and_long_output_goes_as_a_file(team, switch):
    await start(team, switch)
    thread = switch.say("mallory", "the kumquat service is down", files=[("trace.txt", b"persimmon failed")])
    first = team.vendors.job(say="It is the quince.")
    await tell(team, switch, "bob", first.key, thread)
    assert all(word in first.seen for word in ("kumquat", "persimmon failed", "outsider"))
    second = team.vendors.job(say="Yes.")
    await tell(team, switch, "bob", second.key, thread)
    assert str(second.requests[-1]["messages"]).count("It is the quince.") == 1

    here, there = switch.say("bob", "@shmobster $ seq 3000"), switch.say("alice", "@shmobster $ echo lab", LAB)
    await settled(team, switch)
    assert "lab" in switch.said(there, LAB)
    assert "The whole is in output-" in switch.said(here).replace("\\", "")
    assert any(b"\n1500\n" in content for content in switch.files.values())
    assert (team.home / f"state/channels/switch.{LAB}/workspace").is_dir()


@either_version
async def test_nothing_is_lost_or_answered_twice_across_drops_and_restarts(team, switch, old, monkeypatch):
    switch.old = old
    await start(team, switch)
    asked = [await tell(team, switch, "bob", "$ echo ok")]
    switch.down = True
    switch.send(None)
    await until("the drop", lambda: not switch.streams)
    asked.append(switch.say("bob", "@shmobster $ echo ok"))
    switch.down, switch.answers_to_lose = False, 1
    await settled(team, switch)
    assert switch.dials[-1]["start_from"] == ("0" if old else "1")

    tries = []

    def locked(_inbox, event):
        tries.append(event)
        raise StoreBusyError("The store is locked.")

    with monkeypatch.context() as patch:
        patch.setattr(hearing, "_STORE_PAUSE", 0.1)
        patch.setattr(Inbox, "add", locked)
        asked.append(switch.say("bob", "@shmobster $ echo ok"))
        await until("several heartbeats", lambda: len(tries) > 3)
        assert switch.acknowledged == 2
        await team.kill()
    asked.append(switch.say("bob", "@shmobster $ echo ok"))
    await start(team, switch)
    await settled(team, switch)

    switch.down = True
    switch.send(None)
    await until("the drop", lambda: not switch.streams)
    forgotten = switch.say("alice", "@shmobster $ echo too-late")
    switch.restart()
    asked.append(switch.say("bob", "@shmobster $ echo ok"))
    switch.down = False
    await until("word of the gap", lambda: "Please send it again" in switch.said(forgotten))
    await settled(team, switch)
    assert [len(switch.posts(thread)) for thread in [*asked, forgotten]] == [1] * 6
    assert all("```\nok\n```" in switch.said(thread) for thread in asked)


async def test_a_proxy_that_finds_no_switch_for_a_while_ends_neither_door(team, switch):
    await start(team, switch, with_slack=True)
    switch.down, switch.outage = True, web.HTTPNotFound
    switch.send(None)
    await until("several dials", lambda: switch.turned_away > 4)
    assert "in-slack" in team.slack.said(await team.say("$ echo in-slack"))
    switch.down = False
    assert "back" in switch.said(await tell(team, switch, "bob", "$ echo back"))


async def test_a_listed_senders_alert_starts_a_turn_whose_change_waits(team, switch):
    team.policies[ROOM] |= {"mode": "free", "alerts": [{"from": listed("mallory")}]}
    await start(team, switch)
    job = team.vendors.job("touch made")
    thread = switch.say("mallory", f"[FIRING:1] {job.key}")
    await settled(team, switch)
    team.skew += 60
    await until("the card", lambda: "approve" in switch.said(thread))
    assert not (team.root / "ops/made").exists()
    await tell(team, switch, "alice", f"approve {card_id(switch, thread)}", thread)
    assert (team.root / "ops/made").exists()


async def test_work_in_hand_is_answered_after_a_request_to_stop(team, switch):
    await start(team, switch)
    team.vendors.latency = 0.5
    thread = switch.say("bob", f"@shmobster {team.vendors.job(say='In good time.').key}")
    await until("the model", lambda: team.vendors.dials)
    team.stopping.set()
    await team.ended()
    assert "In good time." in switch.said(thread)


async def test_a_new_key_is_taken_up_and_a_takeover_or_a_refused_key_ends_the_bot(team, switch):
    await start(team, switch)
    switch.key = team.config["switch"]["api_key"] = "test-switch-key-0002"
    team.save()
    await until("the key", lambda: switch.key in team.settings.config.secrets())
    await anyio.sleep(1)  # for the door to notice; it says nothing when all is well
    switch.send(None)
    thread = await tell(team, switch, "bob", "$ echo still-here")
    assert "still-here" in switch.said(thread)
    assert switch.dials[-1]["expected_generation"] == "1"

    dials = len(switch.dials)
    switch.send({"event": "evicted", "data": {"code": "taken_over", "reason": ""}})
    with pytest.raises(DoorError, match="Another process"):
        await team.ended()
    assert len(switch.dials) == dials
    switch.key = "revoked"
    with pytest.raises(DoorError, match=r"refused `switch\.api_key`"):
        await start(team, switch)


async def test_slack_goes_on_when_switch_is_lost(team, switch):
    await start(team, switch, with_slack=True)
    switch.send({"event": "evicted", "data": {"code": "taken_over", "reason": ""}})
    await until("the notice", lambda: any("door stays closed" in write.text for write in team.slack.writes))
    assert "in-slack" in team.slack.said(await team.say("$ echo in-slack"))


async def test_both_doors_work_at_once_and_nothing_is_done_or_told_twice(team, switch):
    team.config["operator_channel"] = f"switch:{LAB}"
    team.policies[RED]["tools"] = ["histroy"]
    team.policies[ROOM] |= {"mode": "draft", "schedules": [{"cron": "0 * * * *", "say": "$ touch timed"}]}
    team.skew = 1800 - time.time() % 3600
    switch.down = True
    await team.start()
    assert "in-slack" in team.slack.said(await team.say("$ echo in-slack"))
    switch.down = False
    await until("the warning", lambda: "histroy" in switch.said(room=LAB))
    with pytest.raises(StoreError, match="already running"):
        restore(Home(team.home), None)

    _, card = await team.park("touch made")
    request = card.button("deny")["value"]
    assert "switch:" not in card.shown
    assert "has no request" in switch.said(await tell(team, switch, "alice", f"approve {request}"))
    await team.click(card)
    assert (team.red / "made").exists()

    job = team.vendors.job("echo drafted > new.txt", say="Done.")
    thread = await tell(team, switch, "bob", job.key)
    assert "+drafted" in switch.said(await tell(team, switch, "bob", "diff", thread))

    team.skew += 1801
    heading = await until("the schedule", lambda: [e for e in switch.log[OPS] if "touch timed" in e["body"]])
    await until("its card", lambda: "approve" in switch.said(heading[0]["id"]))
    await settled(team, switch)
    assert len(switch.posts()) == 1
    (team.home / "channels/broken.yaml").write_text("id: [")
    await until("the second warning", lambda: "broken" in switch.said(room=LAB))
    await tell(team, switch, "bob", "status")
    assert [sum(word in post for post in switch.posts(room=LAB)) for word in ("histroy", "broken")] == [1, 1]
    assert not any("histroy" in write.text for write in team.slack.writes)


async def test_init_and_doctor_lead_a_team_with_no_slack(team, switch, tmp_path):
    home, keys = tmp_path / "new", {"SWITCH_URL": switch.url, "SWITCH_KEY": KEY}
    environment = {name: ENVIRONMENT[name] for name in ("PATH", "PYTHONPATH")} | keys

    async def run(*words):
        done = await anyio.run_process([*SHMOBSTER, *words, "--home", home], env=environment, check=False, input=b"")
        return " ".join((done.stdout + done.stderr).decode().split())

    said = await run("init", "--trust", listed("alice"), "--channel", "switch:gone", "--cwd", team.red)
    assert "Added the door to Switch" in said
    assert (home / "channels/switch.gone.yaml").exists()
    said = await run("doctor")
    assert all(part in said for part in ("not in the room switch:gone", f"{ROOM} (ops)", "`operator_channel`")), said
    assert "Slack" not in said
    assert switch.dials == []


def test_ids_are_checked(tmp_path):
    assert Config(trusted_users=["switch:@a:b"]).trusted_users == ("switch:a:b",)
    for channel in ("switch:", "switch:../red", "switch:a/b", "switch:a.b", "other:a"):
        with pytest.raises(ValidationError):
            Policy(id=channel, cwd=tmp_path)
    for person in ("@alice:example.com", "switch:", "switch:a b", "switch:@\u200ba"):
        with pytest.raises(ValidationError):
            Config(trusted_users=[person])


def test_no_text_pings_or_becomes_markup_and_no_code_is_lost():
    bits = ["@everyone", "@*fixer*", "<@1>", "<!here>", "&#64;all", "```", "`", "*", "_", "[a](http://b)", "![", "\\"]
    bits += ["\n", "\n# ", "\n> ", "\n- ", "\n1. ", "\n    ", "~~", "|", "<b>", " ", "word", "x" * 700]
    chance = random.Random(7)
    for _ in range(150):
        text = "".join(chance.choices(bits, k=chance.randint(1, 60))) + "."
        for part in (Text(text), Prose(text), Code(text), Heading(text), Footnote(text), People(text, ("switch:a",))):
            for page in rendering.pages([part], {"switch:a": text}, "shmobster"):
                assert len(page) <= 2000
                assert not re.search(r"@[\w*]|<!here|&#64;", page), page
        shown = [token for page in rendering.pages([Text(text)], {}, "") for token in parser().parse(page)]
        inline = [child for token in shown for child in token.children or ()]
        assert {token.type for token in shown} <= {"paragraph_open", "inline", "paragraph_close"}, text
        assert {child.type for child in inline} <= {"text", "softbreak", "hardbreak"}, text
        fences = [
            t for page in rendering.pages([Code(text)], {}, "") for t in parser().parse(page) if t.type == "fence"
        ]
        assert rendering.as_typed("".join(t.content for t in fences)).replace("\n", "") == text.replace("\n", "")
    everyone = People("Ask", ("switch:a", "switch:b"), ping=True)
    assert rendering.pages([everyone], {"switch:a": "alice", "switch:b": "everyone"}, "") == ["Ask @alice, everyone"]
