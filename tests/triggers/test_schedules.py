import re
import time
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from shmobster.core.labels import SILENCE
from shmobster.features.records.backups import back_up, restore
from shmobster.settings.home import Home
from shmobster.settings.triggers import Schedule
from tests.support.projects import call
from tests.support.servers import until
from tests.support.team import HELPER, RED

NOON = datetime(2031, 6, 2, 12, tzinfo=UTC).timestamp()


async def begin(team, *schedules):
    team.policies[RED]["schedules"] = [{"cron": "0 * * * *", "say": say} for say in schedules]
    team.skew = NOON - 1800 - time.time()
    await team.start()
    await team.say("schedules")


async def reach(team, hours):
    """Move the clock to so many hours after noon, and wait for what that fires."""
    team.skew = (now := NOON + hours * 3600 + 1) - time.time()
    await until("the tick", lambda: not team.rows("SELECT 1 FROM schedules WHERE due <= ?", now))
    await team.settled()


def threads(team):
    return [row[0] for row in team.rows("SELECT thread FROM late_threads WHERE thread NOT NULL ORDER BY at")]


async def test_each_time_fires_once_across_restarts_and_clock_changes_and_a_silent_run_posts_nothing(team):
    await begin(team, "$ cat report.txt")
    (team.red / "report.txt").write_text("tangerine\n")
    await reach(team, 0)
    await team.kill()
    await team.start()
    await reach(team, -0.5)
    await until("the clock", lambda: team.rows("SELECT 1 FROM schedules WHERE due = ?", NOON))
    await reach(team, 0)
    (first,) = threads(team)
    assert "tangerine" in team.slack.said(first) and len(team.rows("SELECT 1 FROM ledger WHERE event = 'ran'")) == 1
    (team.red / "report.txt").write_text("")
    await reach(team, 1)
    assert threads(team) == [first] and len(team.rows("SELECT 1 FROM ledger WHERE event = 'ran'")) == 2
    (team.red / "report.txt").unlink()
    await reach(team, 5)
    await reach(team, 6.5)
    listed = team.slack.said(await team.say("schedules"))
    assert "18:00 UTC: skipped, because I was not running" in listed and "17:00 UTC: Failed: Exit code 1" in listed
    assert len(threads(team)) == 2


async def test_a_change_waits_whatever_the_mode_and_holds_back_the_next_run(team):
    team.policies[RED] |= {"mode": "free", "allow": ["touch *"]}
    await begin(team, "$ touch made")
    await reach(team, 0)
    await reach(team, 1)
    (thread,) = threads(team)
    assert not (team.red / "made").exists()
    assert "the run before it had not finished" in team.slack.said(await team.say("schedules"))
    await team.click(team.cards(thread)[0])
    assert (team.red / "made").exists() and "Exit code 0" in team.slack.said(thread)


async def test_a_time_that_fired_after_a_backup_opens_no_second_card_after_a_restore(team):
    due = datetime.fromtimestamp(time.time() - 60, UTC)
    team.policies[RED]["schedules"] = [{"cron": f"{due.minute} * * * *", "say": "$ echo x >> count"}]
    team.skew = -1800
    await team.start()
    await team.say("schedules")
    back_up(Home(team.home), backup := team.root / "backup.db")
    team.skew = 0
    (thread,) = await until("its card", lambda: threads(team))
    await team.settled()
    await team.click(team.cards(thread)[0])
    await team.kill()
    restore(Home(team.home), backup)
    await team.start()
    await until("the tick", lambda: team.rows("SELECT 1 FROM schedule_runs"))
    assert "records were restored" in team.slack.said(await team.say("schedules"))
    assert not team.rows("SELECT 1 FROM requests")


async def test_the_model_may_say_nothing_and_a_reply_continues_the_run_that_spoke(team):
    quiet, loud = team.vendors.job("ls"), team.vendors.job("echo med''lar", say="The disk is full.")
    quiet.answer = SILENCE
    await begin(team, f"check {quiet.key}", f"check {loud.key}")
    await reach(team, 0)
    (thread,) = threads(team)
    assert quiet.requests and "The disk is full." in team.slack.said(thread)
    job, _ = await team.ask(thread=thread)
    assert "medlar" in str(job.requests[0])


async def test_a_schedule_asked_for_in_chat_is_a_card_with_its_next_times(team):
    await begin(team)
    job, _ = await team.ask(call("add_schedule", cron="* * * * *", timezone="UTC", say="look around"))
    assert "at most every 15 minutes" in job.seen
    _, card = await team.park(
        call("add_schedule", cron="0 15 * * 1-5", timezone="Europe/Berlin", say="$ echo $((6*7))")
    )
    assert "Mon 02 Jun 15:00 CEST; Tue 03 Jun" in card.text and not team.rows("SELECT 1 FROM schedules")
    await team.click(card)
    await reach(team, 1)
    assert "42" in team.slack.said(threads(team)[0])
    name = re.search(r"s-[0-9a-f]{8}", team.slack.said(card.thread))[0]
    assert "Only the person" in team.slack.said(await team.say(f"unschedule {name}", user=HELPER))
    await team.say(f"unschedule {name}")
    assert not team.rows("SELECT 1 FROM schedules")


async def test_a_clock_that_ran_ahead_for_a_while_costs_no_time_and_lets_no_runs_overlap(team):
    await begin(team, "$ touch made")
    await reach(team, 48)
    await team.click(team.cards(threads(team)[0])[0])
    await reach(team, -0.25)
    await until("the clock", lambda: team.rows("SELECT 1 FROM schedules WHERE due = ?", NOON))
    await reach(team, 0)
    await reach(team, 1)
    assert len(threads(team)) == 2
    listed = team.slack.said(await team.say("schedules"))
    assert "12:00 UTC: has its card" in listed and "13:00 UTC: skipped, because the run before it" in listed


async def test_a_long_list_leaves_none_out_and_starts_with_what_failed(team):
    team.policies[RED]["schedules"] = [{"cron": "0 12 * * *", "say": "$ cat gone.txt"}]
    team.policies[RED]["schedules"] += [{"cron": "0 15 * * *", "say": f"$ echo number-{n}."} for n in range(40)]
    team.skew = NOON - 1800 - time.time()
    await team.start()
    await team.say("schedules")
    await reach(team, 0)
    listed = team.slack.shown(await team.say("schedules"))
    assert listed.index("Failed") < listed.index("number-") and all(f"number-{n}." in listed for n in range(40))


async def test_a_restart_in_the_repeated_hour_fires_nothing_again(team):
    first_pass = datetime(2031, 11, 2, 5, 30, tzinfo=UTC).timestamp()
    team.policies[RED]["schedules"] = [{"cron": "30 1 * * *", "timezone": "America/New_York", "say": "$ echo once"}]
    team.skew = first_pass - 1800 - time.time()
    await team.start()
    await team.say("schedules")
    await reach(team, (first_pass - NOON) / 3600)
    await team.kill()
    team.skew += 2400
    await team.start()
    assert "Next: Mon 03 Nov 01:30 EST" in team.slack.said(await team.say("schedules"))
    assert len(threads(team)) == 1


def test_a_time_in_the_repeated_hour_comes_once():
    schedule = Schedule(cron="30 1 * * *", timezone="America/New_York", say="x")
    times = schedule.times(datetime(2031, 11, 2, tzinfo=UTC).timestamp())
    assert [schedule.local(next(times)) for _ in range(2)] == ["Sun 02 Nov 01:30 EDT", "Mon 03 Nov 01:30 EST"]


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [("* * * * * *", "UTC", "five fields"), ("0 0 30 2 *", "UTC", "day-of-month"), ("0 9 * * *", "Berlin", "IANA")],
)
def test_a_bad_schedule_names_its_cause(cron, zone, cause):
    with pytest.raises(ValidationError, match=cause):
        Schedule(cron=cron, timezone=zone, say="x")
