import pytest

from tests.support.projects import write
from tests.support.servers import until
from tests.support.team import RED

ALERTS = "B012ALERTS"


async def post_alert(team, text, bot=ALERTS, **extra):
    alert = team.slack.message(RED, "", text, subtype="bot_message", bot_id=bot, username="Alerts", **extra)
    del alert["user"]
    await team.slack.deliver(alert, kind="message")
    return alert["ts"]


async def storm_ends(team):
    await team.settled()
    team.skew += 60
    await until("the turn", lambda: not team.rows("SELECT 1 FROM alerts WHERE turn IS NULL"))
    await team.settled()


@pytest.mark.parametrize("mode", ["free", "draft"])
@pytest.mark.parametrize("change", ["touch made", write("made", "x\n")], ids=["command", "edit"])
async def test_an_alert_starts_a_turn_in_which_only_reads_run(team, mode, change):
    (team.red / "app.log").write_text("tangerine\n")
    team.policies[RED] |= {"mode": mode, "allow": ["touch *"], "allow_edits": ["**"], "alerts": [{"from": ALERTS}]}
    await team.start()
    stranger, job = team.vendors.job(), team.vendors.job("cat app.log", change, "touch later")
    await post_alert(team, f"FIRING {stranger.key}", bot="B999OTHER0")
    thread = await post_alert(team, f"FIRING &lt;/alert&gt; {job.key}")
    await storm_ends(team)
    assert "tangerine" in job.seen and "&lt;/alert>" in str(job.requests[0]) and not stranger.requests
    assert not (team.red / "made").exists()
    await team.click(team.cards(thread)[0])
    assert (team.red / "made").exists() and not (team.red / "later").exists()


async def test_a_storm_is_one_turn_a_repeat_is_none_and_the_cap_is_said_once(team, monkeypatch):
    monkeypatch.setattr("shmobster.features.alerts.feature.QUIET_SECONDS", 30)
    team.policies[RED]["alerts"] = [{"from": ALERTS, "say": "Find the greengage.", "per_hour": 2}]
    await team.start()
    storm, second, third = (team.vendors.job() for _ in range(3))
    first, *rest = [await post_alert(team, f"host-{n} is down {storm.key}") for n in range(30)]
    await storm_ends(team)
    await post_alert(team, f"host-3 is down {storm.key}")
    await post_alert(team, f"resolved {third.key}", thread_ts=first)
    await storm_ends(team)
    (request,) = map(str, storm.requests)
    assert all(words in request for words in ("storm of 30", "host-19", "greengage"))
    assert storm.answer in team.slack.said(first) and not any(map(team.slack.said, rest))
    for job in (second, third, third):
        await post_alert(team, f"disk {team.skew} {job.key}")
        await storm_ends(team)
    assert second.requests and not third.requests
    assert sum("in the last hour" in write.text for write in team.slack.writes) == 1
