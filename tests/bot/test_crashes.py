"""The bot runs as a real process here, and is really killed."""

import asyncio
import json
import resource
import signal
import subprocess

from shmobster.core.bot.bot import DRAIN_SECONDS
from shmobster.core.bot.handling import RETRY_SECONDS
from tests.support.servers import until
from tests.support.team import BOT_TOKEN, ENVIRONMENT, MEMBER, OWNER, RED, SHMOBSTER

HOLD = "while [ ! -e go ]; do sleep 0.05; done"


async def test_after_a_kill_mentions_are_answered_cards_work_and_no_change_runs_twice(team):
    await team.spawn()
    parked, open_card = await team.park("echo parked-$((40+2)) | tee old")
    _, running = await team.park(f"echo x >> log.txt; {HOLD}; touch late")
    await team.slack.click(running, "approve", OWNER)
    await until("the command to start", (team.red / "log.txt").exists)
    team.vendors.latency = 600
    asked = team.vendors.job()
    thread = (await team.slack.mention(RED, MEMBER, asked.key))["ts"]
    await until("the acknowledgement", lambda: team.slack.envelopes <= team.slack.acks.keys())
    await team.kill()

    team.vendors.latency = 0
    (team.red / "go").touch()
    await team.spawn()
    await team.click(running)
    await team.click(open_card)
    assert len([w for w in team.slack.writes if w.thread == thread and asked.answer in w.text]) == 1
    assert "parked-42" in parked.seen
    assert "outcome is unknown" in team.slack.said(running.thread)
    assert (team.red / "log.txt").read_text() == "x\n"
    assert not (team.red / "late").exists()


async def test_sigterm_lets_a_running_change_finish_and_a_second_process_is_refused(team):
    await team.spawn()
    second = subprocess.run([*SHMOBSTER, "serve", "--home", team.home], env=ENVIRONMENT, capture_output=True, text=True)
    assert second.returncode == 1
    assert "already running" in second.stderr

    thread = await team.say(f"$ touch began; {HOLD}; echo finished-$((40+2))")
    await team.slack.click(team.cards(thread)[0], "approve", OWNER)
    await until("the command to start", (team.red / "began").exists)
    team.process.send_signal(signal.SIGTERM)
    await until("the socket to close", lambda: not team.slack.sockets)
    (team.red / "go").touch()
    assert await team.process.wait() == 0
    assert "finished-42" in team.slack.said(thread)
    assert all(json.loads(line)["level"] for line in (team.root / "log").read_text().splitlines())


async def test_sigterm_lets_the_model_answer_for_the_change_that_was_running(team):
    await team.spawn()
    job, card = await team.park(f"touch began; {HOLD}")
    await team.slack.click(card, "approve", OWNER)
    await until("the command to start", (team.red / "began").exists)
    team.process.send_signal(signal.SIGTERM)
    await until("the socket to close", lambda: not team.slack.sockets)
    (team.red / "go").touch()
    assert await team.process.wait() == 0
    assert job.answer in team.slack.said(card.thread)


async def test_a_failing_vendor_and_a_dropped_socket_are_logged(team):
    team.vendors.faults["first"] = "500"
    await team.spawn()
    await team.ask()
    await team.slack.sockets[0].close()
    await until("the log", lambda: "Connecting to Slack again" in (team.root / "log").read_text())
    assert "Vendor first: server error" in (team.root / "log").read_text()


async def test_sigterm_while_the_vendor_library_loads_is_a_clean_exit(team):
    await team.spawn()
    await team.say("pending")
    team.process.send_signal(signal.SIGTERM)
    assert await team.process.wait() == 0


async def test_a_revoked_token_ends_the_bot_once_its_change_is_done_and_the_result_is_posted_later(team):
    team.waterfall = []
    await team.spawn()
    thread = await team.say(f"$ touch began; {HOLD}; echo finished-$((40+2))")
    await team.slack.click(team.cards(thread)[0], "approve", OWNER)
    await until("the command to start", (team.red / "began").exists)
    team.slack.bad_tokens = {BOT_TOKEN}
    await team.slack.mention(RED, MEMBER, "pending")
    await until("the socket to close", lambda: not team.slack.sockets)
    (team.red / "go").touch()
    await until("the exit", lambda: team.process.returncode == 1, DRAIN_SECONDS - 5)
    team.slack.bad_tokens = set()
    await team.spawn()
    await team.settled()
    assert "finished-42" in team.slack.said(thread)


async def test_while_the_disk_takes_no_writes_nothing_runs_and_afterwards_work_goes_on(team):
    def limit_files_to(size):
        resource.prlimit(team.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    await team.spawn()
    card = team.cards(await team.say("$ touch made"))[0]
    team.vendors.latency = 1
    job = team.vendors.job("echo read-$((40+2))")
    thread = (await team.slack.mention(RED, MEMBER, job.key))["ts"]
    await until("the model call", lambda: team.vendors.dials["first"], 120)
    limit_files_to(0)

    await team.slack.click(card, "approve", OWNER)
    await until("the refusal", lambda: "cannot write my records" in str(team.whispers(OWNER)))
    await until("the pause", lambda: "will go on once I can" in team.slack.said(thread))
    await until("the operator's notice", lambda: any(write.channel == OWNER for write in team.slack.writes))
    await asyncio.sleep(RETRY_SECONDS + 0.5)
    assert team.vendors.dials == {"first": 1}
    assert not (team.red / "made").exists()
    assert len(team.slack.envelopes - team.slack.acks.keys()) == 1

    limit_files_to(resource.RLIM_INFINITY)
    await until("the answer", lambda: job.answer in team.slack.said(thread))
    await team.slack.click(card, "approve", OWNER)
    await until("the change", (team.red / "made").exists)
