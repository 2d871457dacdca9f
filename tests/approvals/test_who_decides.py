"""User groups, second approvals, feedback, and cards that nobody could approve."""

import json

from tests.support.servers import until
from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED, request_id

ON_CALL = "SONCALL001"


def card_now(team, card):
    return [write for write in team.slack.writes if write.ts == card.ts][-1]


async def test_a_group_is_looked_up_at_each_decision_and_a_failed_look_up_admits_nobody(team):
    team.policies[RED]["approvers"], team.slack.groups[ON_CALL] = [ON_CALL], [MEMBER, HELPER]
    await team.start()
    _, card = await team.park("touch made")
    assert f"<!subteam^{ON_CALL}>" in card.text
    team.slack.groups[ON_CALL] = [HELPER]
    await team.click(card, user=MEMBER)
    team.slack.faults["usergroups.users.list"].append("missing_scope")
    await team.click(card, user=HELPER)
    assert "not an approver" in team.whispers(MEMBER)[0] and "could not look up" in team.whispers(HELPER)[0]
    assert not (team.red / "made").exists()
    await team.click(card, user=HELPER)
    assert (team.red / "made").exists()


async def test_two_approvals_take_two_people_who_are_both_still_approvers(team):
    team.policies[RED] |= {"approvals": 2, "approvers": [ON_CALL]}
    team.slack.groups[ON_CALL] = [HELPER, "USECOND001"]
    await team.start()
    job, card = await team.park("echo x >> log")
    for _ in range(2):
        await team.click(card, user=HELPER)
    assert "already approved" in team.whispers(HELPER)[0]
    assert "1 of 2" in card_now(team, card).shown and card_now(team, card).button("approve")
    team.slack.groups[ON_CALL] = ["USECOND001"]
    await team.click(card, user=OWNER)
    assert not (team.red / "log").exists()
    await team.kill()
    await team.start()
    await team.click(card, user="USECOND001")
    assert (team.red / "log").read_text() == "x\n"
    assert f"{OWNER} and USECOND001 approved" in job.seen and not card_now(team, card).button("approve")
    assert [row["user"] for row in team.rows("SELECT user FROM ledger WHERE event = 'approved'")][1:] == [
        OWNER,
        "USECOND001",
    ]


async def test_one_denial_outweighs_an_approval_and_its_reason_arrives_as_typed(team):
    team.policies[RED] |= {"approvals": 2, "approvers": [HELPER]}
    await team.start()
    job, card = await team.park("touch made")
    await team.click(card)
    await team.say(f"Deny `{request_id(card)}`: first run `make`, then cd ..", user=HELPER, thread=card.thread)
    assert "first run `make`, then cd .." in job.seen and "then cd .." in card_now(team, card).shown
    assert team.rows("SELECT outcome FROM ledger WHERE event = 'denied'")[0][0] == "first run `make`, then cd .."
    assert not (team.red / "made").exists()


async def test_a_private_channel_gets_no_card_until_an_approver_is_in_it(team):
    team.slack.private[RED] = [MEMBER, HELPER]
    await team.start()
    _, thread = await team.ask("touch made")
    assert not team.cards(thread) and "Invite an approver" in team.slack.said(thread)
    await team.park("touch made", channel=BLUE)
    team.slack.faults["conversations.members"].append("missing_scope")
    await team.park("touch made")
    team.slack.private[RED].append(OWNER)
    await team.park("touch made")


async def test_no_card_is_shown_that_nobody_could_approve(team):
    team.policies[RED]["self_approval"] = False
    team.policies[BLUE] |= {"approvals": 2, "approvers": [ON_CALL]}
    team.slack.groups[ON_CALL] = [OWNER]
    await team.start()
    for channel, why in ((RED, "`self_approval: false` forbids"), (BLUE, "needs 2 different people")):
        job, thread = await team.ask("touch made", user=OWNER, channel=channel)
        assert not team.cards(thread) and why in job.seen and "can add someone" in team.slack.shown(thread)


async def test_feedback_on_an_open_card_leaves_the_reviewer_free_to_approve_that_round(team):
    team.policies[RED] |= {"self_approval": False, "approvers": [MEMBER]}
    await team.start()
    _, first = await team.park("touch draft")
    _, typed = await team.say("$ touch own", user=OWNER, thread=first.thread), team.cards(first.thread)[-1]
    await team.click(typed, user=OWNER)
    assert not (team.red / "own").exists(), "a command that one types is one's own request"

    _, first = await team.park("touch draft")
    _, revised = await team.park("touch better", text="call it better", user=OWNER, thread=first.thread)
    assert "feedback from" in revised.shown
    await team.click(revised, user=MEMBER)
    assert not (team.red / "better").exists(), "it is still the first asker's change"
    await team.click(revised, user=OWNER)
    assert (team.red / "better").exists()

    _, later = await team.park("touch other", user=OWNER, thread=first.thread)
    await team.click(later, user=OWNER)
    assert not (team.red / "other").exists()


async def test_the_app_home_links_to_the_cards_that_wait_for_you_in_your_own_channels(team):
    team.policies[RED]["approvers"] = [HELPER]
    team.slack.channels_of = {OWNER: [BLUE], HELPER: [RED, BLUE], MEMBER: [RED, BLUE]}
    await team.start()
    _, red = await team.park("touch in-red")
    await team.park("touch in-blue", channel=BLUE)

    async def home(user):
        team.slack.homes.clear()
        await team.slack.notify("app_home_opened", user=user, tab="home")
        await until("the view", lambda: user in team.slack.homes)
        return json.dumps(team.slack.homes[user])

    helpers, owners = await home(HELPER), await home(OWNER)
    assert f"/archives/{RED}/p{red.ts.replace('.', '')}|{request_id(red)}>" in helpers and "in-blue" not in helpers
    assert "in-blue" in owners and "in-red" not in owners
    assert "Nothing is waiting" in await home(MEMBER)
    await team.click(red, "deny")
    assert "Nothing is waiting" in await home(HELPER)
