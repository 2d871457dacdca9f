import re
import signal
import sqlite3
from contextlib import closing

import anyio
import pytest

from shmobster.features.jobs import host
from shmobster.features.records.backups import back_up, restore
from shmobster.sandbox import slots
from shmobster.settings.home import Home
from tests.support.servers import until
from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED

HOLD = "until [ -e go ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name in ("FIRST_SECONDS", "NOTICE_AFTER", "UPDATE_EVERY"):
        monkeypatch.setattr(host, name, 0.1)


def background(command):
    return {"name": "run_shell", "arguments": {"command": command, "background": True}}


def job_id(job):
    return re.findall(r"background as job (\w+)", job.seen)[-1]


async def shown(team, thread, text):
    await until(text, lambda: text in team.slack.said(thread))


async def test_a_job_passes_the_gate_shows_its_tail_and_reports_in_a_new_turn(team):
    team.policies[RED]["timeout"] = 2
    await team.start()
    command = f"sleep 2.2; echo step-$((40+1)); {HOLD}; echo x >> built; echo built-$((40+2)); exit 3"
    job, card = await team.park(background(command))
    assert "in the background" in card.text and not team.rows("SELECT 1 FROM jobs")
    await team.click(card)
    await shown(team, card.thread, "step-41")
    listed = team.slack.said(await team.say("jobs"))
    assert job_id(job) in listed and "sleep 2.2" in listed
    assert "1 running (1 in the background)" in team.slack.said(await team.say("status"))
    assert job_id(job) not in team.slack.said(await team.say("jobs", channel=BLUE))

    later, _ = await team.ask({"name": "check_job", "arguments": {"id": job_id(job)}}, thread=card.thread)
    assert "still running" in later.seen and "Latest output:\\nstep-41" in later.seen
    (team.red / "go").touch()
    await until("the turn", lambda: "built-42" in later.seen)
    await team.settled()
    assert "built-42" in team.slack.said(card.thread) and "Exit code 3" in later.seen
    assert [row["status"] for row in team.rows("SELECT status FROM ledger WHERE event = 'job ended'")] == ["failed"]
    assert (team.red / "built").read_text() == "x\n"


async def test_only_the_jobs_own_thread_reaches_its_server(team):
    team.policies[RED]["mode"] = "free"
    (team.red / "index.html").write_text("quince")
    await team.start()
    fetch = "curl -sS --retry 30 --retry-delay 1 --retry-all-errors localhost:8123/"
    job, thread = await team.ask(background("sleep 0.5; python3 -m http.server 8123"), fetch)
    assert "quince" in job.seen
    probe = "$ python3 -c \"import socket; print(socket.socket().connect_ex(('127.0.0.1', 8123)) + 1000)\""
    assert "1111" in team.slack.said(await team.say(probe))
    assert "1000" in team.slack.said(await team.say(probe, thread=thread))

    stop = {"name": "check_job", "arguments": {"id": job_id(job), "stop": True}}
    other, _ = await team.ask(stop, thread=thread, user=HELPER)
    assert "someone else asked" in other.seen
    await team.ask(["git config user.name x", stop], thread=thread)
    assert team.cards(thread) and "1000" in team.slack.said(await team.say(probe, thread=thread))
    own, _ = await team.ask(["curl -sS localhost:8123/ | tr a-z A-Z", stop], thread=thread)
    assert "QUINCE" in own.seen and "Stopped before it finished" in own.seen and "GET / " in own.seen
    assert "1111" in team.slack.said(await team.say(probe, thread=thread))


async def test_jobs_are_bounded_and_are_stopped_by_id_by_time_and_by_a_narrower_policy(team):
    (team.red / "app.log").write_text("quince\n")
    await team.start()
    follow = background("tail -f app.log")
    job, thread = await team.ask([follow] * (slots.JOBS.in_a_channel + 1))
    assert job.seen.count("It was not started, because 4 background jobs are running") == 1
    turns = len(job.requests)

    await team.say(f"stop {job_id(job)}", user=HELPER)
    await team.say(f"stop {job_id(job)}", user=OWNER, channel=BLUE)
    assert "Only the person who asked" in team.whispers(HELPER)[0] and "Result of" not in team.slack.said(thread)
    await team.say(f"stop {job_id(job)}")
    await shown(team, thread, "Stopped by a person")

    team.policies[RED] |= {"exclude": ["keys"], "job_timeout": 1}
    team.save()
    await until("all to end", lambda: team.slack.shown(thread).count("policy was narrowed") == 3)
    await team.settled()
    assert len(job.requests) == turns
    late, _ = await team.ask(follow)
    await until("the turn", lambda: "`job_timeout`" in late.seen)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_a_job_that_dies_with_the_bot_is_reported_and_never_run_again(team, how):
    team.policies[RED]["mode"] = "free"
    await team.spawn()
    _, thread = await team.ask(background(f"echo x >> log; echo step-$((40+1)); {HOLD}; touch late"))
    await shown(team, thread, "step-41")
    team.process.send_signal(how)
    await team.process.wait()
    await team.kill()
    (team.red / "go").touch()
    await team.start()
    await shown(team, thread, "will not be run again")
    assert "step-41" in next(write.text for write in team.slack.writes if "Result of job" in write.text)
    later, _ = await team.ask(thread=thread)
    assert "will not be run again" in later.seen
    assert (team.red / "log").read_text() == "x\n" and not (team.red / "late").exists()


async def test_a_job_that_was_running_in_a_backup_is_not_said_to_have_died(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    _, thread = await team.ask(background(HOLD))
    back_up(Home(team.home), backup := team.root / "backup.db")
    await team.kill()
    restore(Home(team.home), backup)
    await team.start()
    await shown(team, thread, "cannot tell how this ended")


async def test_what_waits_says_so_a_decision_does_not_wait_and_a_stopped_command_keeps_its_output(team, monkeypatch):
    monkeypatch.setattr(slots, "READS", slots.Lane("reads", 1, 1))
    (team.red / "app.log").write_text("quince\n")
    (team.red / "deploy.sh").write_text("echo deployed-$((40+2))")
    await team.start()
    deploy = await team.say("$ sh deploy.sh")
    following = (await team.slack.mention(RED, MEMBER, "$ tail -f app.log"))["ts"]
    await until("it to start", lambda: team.rows("SELECT 1 FROM ledger WHERE what LIKE 'tail%'"))
    waiting = (await team.slack.mention(RED, MEMBER, "$ echo read-$((40+2))"))["ts"]
    await shown(team, waiting, "This waits, because")
    await shown(team, (await team.slack.mention(RED, MEMBER, "jobs"))["ts"], "waiting for a slot")
    await team.slack.click(team.cards(deploy)[0], "approve", OWNER)
    await shown(team, deploy, "deployed-42")
    await team.say("stop", thread=following)
    await shown(team, following, "quince")
    await shown(team, waiting, "read-42")


async def test_a_result_outlasts_a_busy_store(team):
    await team.start()
    thread = await team.say(f"$ touch begun; {HOLD}; echo result-$((40+2)); touch ended")
    await team.slack.click(team.cards(thread)[0], "approve", OWNER)
    await until("it to begin", (team.red / "begun").exists)
    with closing(sqlite3.connect(Home(team.home).store_file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        (team.red / "go").touch()
        await until("it to end", (team.red / "ended").exists)
        status = (await team.slack.mention(BLUE, MEMBER, "status"))["ts"]
        await anyio.sleep(0.5)
    await shown(team, thread, "result-42")
    await shown(team, status, "Turns here")
    assert "unknown" not in team.slack.said(thread)
