from tests.support.projects import call
from tests.support.team import BLUE, HELPER, RED, VENDOR_KEY


async def test_history_is_optional_and_reaches_only_named_channels(team):
    await team.start()
    ts = team.slack.message(RED, HELPER, f"the redcurrant deploy used {VENDOR_KEY}")["ts"]
    team.slack.message(BLUE, HELPER, "blueberry")
    calls = [call("read_history"), call("read_history", channel=BLUE), call("get_permalink", ts=ts)]
    job, _ = await team.ask(calls)
    assert "redcurrant" not in job.seen and "There is no tool" in job.seen

    team.policies[RED]["tools"] = ["history", "permalink"]
    team.save()
    job, _ = await team.ask(calls)
    assert "redcurrant" in job.seen and f"/archives/{RED}" in job.seen
    assert "blueberry" not in job.seen and VENDOR_KEY not in job.seen

    team.policies[RED]["read_channels"] = [BLUE]
    team.save()
    job, _ = await team.ask(calls)
    assert "blueberry" in job.seen
