import asyncio

from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED, request_id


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
