import anyio
import pytest

from shmobster.features.alerts import feature
from shmobster.features.records.backups import back_up, restore
from shmobster.settings.home import Home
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
    assert all(words in request for words in ("storm of 30", "host-19", "host-29", "greengage"))
    assert storm.answer in team.slack.said(first) and not any(map(team.slack.said, rest))
    for job in (second, third, third):
        await post_alert(team, f"disk {team.skew} {job.key}")
        await storm_ends(team)
    assert second.requests and not third.requests
    assert sum("in the last hour" in write.text for write in team.slack.writes) == 1


def card(title, **more):
    return {"attachments": [{"color": "danger", "fallback": title, "title": title, **more}]}


async def test_cards_and_blocks_are_read_and_a_post_that_says_it_is_over_starts_nothing(team):
    team.policies[RED]["alerts"] = [{"from": "A012GRAFANA"}]
    await team.start()
    over, job = team.vendors.job(), team.vendors.job()
    for title in ("[RESOLVED] DiskFull db-1", ":white_check_mark: *[OK]* Latency", "Recovered: CPU on web-2"):
        await post_alert(team, "", app_id="A012GRAFANA", **card(title, text=over.key))
    await storm_ends(team)
    assert not over.requests
    fields = [{"title": "instance", "value": "db-1:9100"}]
    blocks = [{"type": "section", "fields": [{"type": "mrkdwn", "text": "*Queue*\n<https://example.com/q|backlog>"}]}]
    await post_alert(team, "", app_id="A012GRAFANA", **card("[FIRING:1] DiskFull", text=job.key, fields=fields))
    await post_alert(team, "Resolved: 1, firing: 2", app_id="A012GRAFANA", blocks=blocks)
    await storm_ends(team)
    assert all(words in str(job.requests) for words in ("instance: db-1:9100", "backlog (https://example.com/q)"))


async def test_a_storm_that_outlasts_its_turn_does_not_use_up_the_hour(team, monkeypatch):
    monkeypatch.setattr("shmobster.features.alerts.feature.QUIET_SECONDS", 200)
    team.policies[RED]["alerts"] = [{"from": ALERTS}]
    await team.start()
    job = team.vendors.job()
    await post_alert(team, f"host-0 is down {job.key}")
    await storm_ends(team)
    for number in range(1, 4):
        await post_alert(team, f"host-{number} is down {job.key}")
        await team.settled()
        team.skew += 25
        await anyio.sleep(0.6)  # the bot looks twice a second, and must find nothing to do
    team.skew += 200
    await storm_ends(team)
    assert len(job.requests) == 2 and "storm of 3" in str(job.requests[1])


async def test_waiting_alerts_outlive_a_restart_and_a_wrong_clock_holds_none_back(team):
    team.policies[RED]["alerts"] = [{"from": ALERTS, "per_hour": 1}]
    team.skew = 86_400
    await team.start()
    job = team.vendors.job()
    first = await post_alert(team, f"disk is full {job.key}")
    await team.settled()
    await team.kill()
    await team.start()
    await storm_ends(team)
    team.skew = 0
    second = await post_alert(team, f"disk is full {job.key}")
    await storm_ends(team)
    assert [team.slack.shown(thread).count(job.answer) for thread in (first, second)] == [1, 1]


async def test_an_alert_that_waited_in_a_backup_starts_no_turn_after_a_restore(team, monkeypatch):
    monkeypatch.setattr(feature, "QUIET_SECONDS", 50)
    monkeypatch.setattr(feature, "GATHER_SECONDS", 50)
    team.policies[RED]["alerts"] = [{"from": ALERTS}]
    await team.start()
    job = team.vendors.job()
    await post_alert(team, f"FIRING {job.key}")
    await team.settled()
    back_up(Home(team.home), backup := team.root / "backup.db")
    await team.kill()
    restore(Home(team.home), backup)
    await team.start()
    await storm_ends(team)
    assert team.rows("SELECT 1 FROM alerts") and not job.requests
