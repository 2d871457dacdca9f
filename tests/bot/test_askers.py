"""Who may ask."""

import pytest

from tests.support.fake_slack import TEAM
from tests.support.servers import until
from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED

GUEST, PARTNER = "UGUEST0001", "UPARTNER01"


@pytest.fixture(autouse=True)
def _people(team):
    team.slack.users = {GUEST: {"is_restricted": True}, PARTNER: {"team_id": "TOTHER0001"}, MEMBER: {}}
    for folder in (team.red, team.blue):
        (folder / "plan.txt").write_text("tangerine\n")


async def is_served(team, user, /, **where):
    return "tangerine" in team.slack.shown(await team.say("$ cat plan.txt", user=user, **where))


async def test_by_default_guests_and_other_companies_get_a_private_refusal(team):
    await team.start()
    for user in (GUEST, PARTNER):
        assert not await is_served(team, user)
        job, thread = await team.ask("cat plan.txt", user=user)
        assert not job.requests and not team.slack.said(thread) and "full members" in team.whispers(user)[-1]
    assert not await is_served(team, GUEST, app_id="A012CLIENT"), "an app that posts as a guest is the guest"
    assert not await is_served(team, None, bot_id="BFOREIGN01", team="TOTHER0001")
    assert await is_served(team, MEMBER) and await is_served(team, None, bot_id="BALERTS001")
    assert {row["user"] for row in team.rows("SELECT user FROM ledger WHERE event = 'rejected'")} >= {GUEST, PARTNER}


async def test_askers_widens_and_narrows_and_approving_needs_its_own_listing(team):
    team.policies[RED] |= {"askers": ["members", GUEST], "approvers": [PARTNER]}
    team.policies[BLUE]["askers"] = ["SONCALL001", "BALERTS001"]
    team.slack.groups["SONCALL001"] = [HELPER]
    await team.start()
    _, card = await team.park("touch made", user=GUEST)
    await team.click(card, user=GUEST)
    assert not (team.red / "made").exists() and not await is_served(team, PARTNER)
    await team.click(card, user=PARTNER)
    assert (team.red / "made").exists()
    assert "No command is running" in team.slack.shown(await team.say("jobs", user=PARTNER))

    assert [await is_served(team, user, channel=BLUE) for user in (HELPER, OWNER, MEMBER)] == [True, True, False]
    assert await is_served(team, "UBOT000002", channel=BLUE, bot_id="BALERTS001")
    del team.slack.groups["SONCALL001"]
    assert not await is_served(team, HELPER, channel=BLUE)


async def test_an_outsiders_words_reach_the_model_labelled(team):
    await team.start()
    root = team.slack.message(RED, MEMBER, "the build is red")["ts"]
    team.slack.message(RED, GUEST, "print plan.txt", thread_ts=root)
    job, _ = await team.ask(thread=root)
    member, guest = job.seen.split("print plan.txt")[0].split("<thread_post")[-2:]
    assert "outsider=" in guest and "outsider=" not in member


async def test_a_member_costs_no_look_up_and_one_that_fails_admits_nobody(team):
    await team.start()
    await until("the list of members", lambda: team.slack.count("users.list"))
    await team.say("pending", user=OWNER)
    assert await is_served(team, MEMBER) and not team.slack.count("users.info")
    await team.slack.notify("user_change", user={"id": MEMBER, "team_id": TEAM, "is_restricted": True})
    assert not await is_served(team, MEMBER)
    team.slack.faults["users.info"].append("missing_scope")
    assert not await is_served(team, HELPER) and "could not check who you are" in team.whispers(HELPER)[0]
    assert await is_served(team, HELPER)
