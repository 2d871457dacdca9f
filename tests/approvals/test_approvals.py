import asyncio

import pytest

from shmobster.features.commands.action import Shell
from tests.support.servers import until
from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED, VENDOR_KEY, request_id


async def test_a_read_runs_without_a_card(team):
    (team.red / "notes.txt").write_text("tangerine\n")
    await team.start()
    job, thread = await team.ask("cat notes.txt")
    assert "tangerine" in job.seen
    assert job.answer in team.slack.said(thread)
    assert not team.cards(thread)


async def test_many_clicks_run_a_change_once_and_the_model_gets_its_result(team):
    await team.start()
    job, card = await team.park("echo x >> log.txt; echo result-$((40+2))")
    assert not (team.red / "log.txt").exists()
    await asyncio.gather(*(team.click(card) for _ in range(3)))
    assert (team.red / "log.txt").read_text() == "x\n"
    assert "result-42" in job.seen
    assert job.answer in team.slack.said(card.thread)


async def test_only_an_approver_in_the_same_channel_decides(team):
    team.policies[BLUE]["approvers"] = [HELPER]
    await team.start()
    _, card = await team.park("touch made")
    verb = f"approve {request_id(card)}"
    await team.click(card, user=MEMBER)
    await team.say(verb, user=HELPER, thread=card.thread)
    await team.say(verb, user=OWNER, channel=BLUE)
    await team.say(verb, user=OWNER, thread=card.thread, bot_id="B2")
    assert not (team.red / "made").exists()
    assert "not an approver" in team.whispers(MEMBER)[0]
    await team.say(f"`{verb.upper()}`.", user=OWNER, channel=RED)
    assert (team.red / "made").exists()


async def test_a_card_shows_the_command_its_reason_the_asker_and_only_those_who_may_approve(team):
    team.policies[RED] |= {"approvers": [HELPER], "self_approval": False}
    await team.start()
    _, card = await team.park("touch made", user=OWNER)
    assert "touch made" in card.text
    assert "Why it waits" in card.text
    assert HELPER in card.text.split("Who may approve")[-1]
    await team.click(card, user=OWNER)
    assert "someone other than the asker" in team.whispers(OWNER)[0]
    assert not (team.red / "made").exists()
    await team.click(card, user=HELPER)
    assert (team.red / "made").exists()


async def test_an_empty_list_trusts_nobody(team):
    team.config["trusted_users"] = []
    await team.start()
    job, thread = await team.ask("touch made")
    assert not team.cards(thread)
    assert "nobody may give it" in team.slack.shown(thread) and "nobody may give it" in job.seen
    assert not (team.red / "made").exists()


async def test_a_denial_is_final_and_reaches_the_model(team):
    await team.start()
    job, card = await team.park("touch made")
    await team.click(card, "deny")
    await team.click(card, "approve")
    assert not (team.red / "made").exists()
    assert f"denied request {request_id(card)}" in job.seen
    assert "already denied" in team.whispers(OWNER)[0]
    assert not [w for w in team.slack.writes if w.ts == card.ts][-1].button("approve")


async def test_after_denials_the_model_gets_no_more_cards_until_a_person_asks_again(team):
    await team.start()
    job, first = await team.park("touch a", "touch a", "touch b", "touch c", "touch d")
    await team.click(first, "deny")
    second = team.cards(first.thread)[-1]
    assert "touch b" in second.text
    await team.click(second, "deny")
    assert len(team.cards(first.thread)) == 2
    assert job.answer in team.slack.said(first.thread)
    await team.park("touch a", thread=first.thread)
    assert len(team.cards(first.thread)) == 3


async def test_an_expired_request_cannot_be_approved_and_its_card_closes(team):
    await team.start()
    _, card = await team.park("touch made")
    team.skew = 24 * 3600 + 1
    await team.click(card)
    assert not (team.red / "made").exists()
    assert "expired" in team.whispers(OWNER)[0]
    await until("the card to close", lambda: f"Expired: {request_id(card)}" in team.slack.said(card.thread))


async def test_a_policy_change_voids_an_open_card(team):
    await team.start()
    job, card = await team.park("touch made")
    team.policies[RED]["cwd"] = str(team.blue)
    team.save()
    await team.click(card)
    assert not [*team.red.iterdir(), *team.blue.iterdir()]
    assert "policy changed" in team.slack.said(card.thread)
    assert "policy changed" in job.seen


async def test_changes_from_one_step_share_a_card_and_stop_at_the_first_failure(team):
    await team.start()
    _, card = await team.park(["touch one", "touch missing/two", "touch three"])
    assert len(team.cards(card.thread)) == 1
    await team.click(card)
    assert [path.name for path in team.red.iterdir()] == ["one"]


async def test_the_turn_after_an_approval_has_the_askers_authority(team):
    await team.start()
    _, card = await team.park("touch one", "touch two")
    await team.click(card)
    askers = team.rows("SELECT user FROM ledger WHERE event = 'parked'")
    assert [row["user"] for row in askers] == [MEMBER, MEMBER]


async def test_approval_works_with_every_vendor_down(team):
    await team.start()
    _, card = await team.park("touch made; echo it-is-$((1+1))")
    team.vendors.faults = {"first": "500", "second": "500"}
    await team.say(f"approve {request_id(card)}", user=OWNER, thread=card.thread)
    assert "it-is-2" in team.slack.said(card.thread)
    assert "still work" in team.slack.said(card.thread)


@pytest.mark.parametrize("command", [f"echo {VENDOR_KEY} > key", "echo '[REDACTED]' > key"])
async def test_an_action_that_holds_a_secret_or_its_marker_is_refused(team, command):
    await team.start()
    job, by_model = await team.ask(command)
    typed = await team.say(f"$ {command}")
    assert not team.cards(by_model) + team.cards(typed)
    assert "holds a secret" in job.seen
    assert "holds a secret" in team.slack.said(typed)


async def test_the_ledger_holds_who_asked_who_was_turned_away_who_approved_and_the_outcome(team):
    await team.start()
    _, card = await team.park("touch made")
    await team.click(card, user=HELPER)
    await team.click(card)
    rows = team.rows("SELECT * FROM ledger WHERE request = ?", request_id(card))
    story = [("parked", MEMBER), ("rejected", HELPER), ("approved", OWNER), ("started", MEMBER), ("ran", MEMBER)]
    assert [(row["event"], row["user"]) for row in rows] == story
    assert {(row["channel"], row["what"]) for row in rows} == {(RED, "touch made")}
    assert rows[-1]["outcome"] == "Exit code 0."


async def test_pending_lists_this_channels_open_requests_only(team):
    await team.start()
    _, here = await team.park("touch here")
    _, there = await team.park("touch there", channel=BLUE)
    listing = team.slack.said(await team.say("Pending."))
    assert request_id(here) in listing
    assert request_id(there) not in listing


async def test_stop_reaches_an_approval_that_is_still_being_checked(team, monkeypatch):
    checking = asyncio.Event()

    async def slow_check(*_):
        checking.set()
        await asyncio.Event().wait()

    await team.start()
    job, card = await team.park("touch made")
    monkeypatch.setattr(Shell, "recheck", slow_check)
    await team.slack.click(card, "approve", OWNER)
    await checking.wait()
    await team.say("stop", thread=card.thread)
    assert "Stopped before it started" in team.slack.shown(card.thread)
    assert not (team.red / "made").exists()
    assert len(job.requests) == 1


async def test_a_policy_change_ends_a_shared_card_between_its_changes(team):
    await team.start()
    _, card = await team.park(["touch began; until test -e go; do sleep 0.05; done", "touch second"])
    await team.slack.click(card, "approve", OWNER)
    await until("the command to start", (team.red / "began").exists)
    team.policies[RED]["mode"] = "read-only"
    team.save()
    (team.red / "go").touch()
    await team.settled()
    assert not (team.red / "second").exists()
    assert "policy changed" in team.slack.shown(card.thread)


async def test_a_card_that_slack_refuses_is_void_in_the_ledger(team):
    await team.start()
    team.slack.faults["chat.postMessage"].extend(["restricted_action"] * 3)
    await team.say("$ touch made")
    assert [row["event"] for row in team.rows("SELECT event FROM ledger ORDER BY seq")] == ["parked", "void"]


async def test_a_read_is_in_the_ledger_even_if_it_never_ends(team):
    await team.start()
    message = await team.slack.mention(RED, MEMBER, "$ sleep 60")
    await until("its row", lambda: team.rows("SELECT 1 FROM ledger WHERE event = 'started' AND what = 'sleep 60'"))
    await team.say("stop", thread=message["ts"])
    assert not team.cards(message["ts"])


async def test_a_dm_gets_no_card_when_no_approver_can_see_it(team):
    await team.start()
    for user, channel in ((MEMBER, "D0000001"), (OWNER, "D0000002")):
        thread = await team.say("$ touch made", user=user, channel=channel)
        assert ("no approver can see" in team.slack.shown(thread)) == (user == MEMBER)
        assert bool(team.cards(thread)) == (user == OWNER)
