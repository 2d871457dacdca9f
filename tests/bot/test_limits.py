import socket

import aiohttp

from shmobster.core.bot import bot, loop_guard, turns
from tests.support.servers import until
from tests.support.team import MEMBER, OWNER, RED


async def test_a_redelivered_mention_is_answered_once_even_after_a_restart(team):
    await team.start()
    job, thread = await team.ask()
    await team.kill()
    await team.start()
    await team.slack.deliver(team.slack.messages[thread], retry=1)
    await team.settled()
    assert len(job.requests) == 1


async def test_a_crash_loop_costs_only_the_turn_that_is_still_cut_short_on_its_own(team, monkeypatch):
    monkeypatch.setattr(bot, "SUSPECT_ATTEMPTS", 1)
    monkeypatch.setattr(bot, "MAX_ATTEMPTS", 2)
    team.vendors.latency = 600
    await team.start()
    first = (await team.slack.mention(RED, MEMBER, "one"))["ts"]
    beside = team.vendors.job()
    second = (await team.slack.mention(RED, MEMBER, beside.key))["ts"]
    for attempts, latency in ((2, 600), (3, 0)):
        await until("the turns", lambda n=attempts: team.rows("SELECT total(attempts) FROM events")[0][0] == n)
        await team.kill()
        team.vendors.latency = latency
        await team.start()
    await team.settled()
    assert "given up" in team.slack.said(first)
    assert beside.answer in team.slack.said(second)


async def test_restarts_count_against_a_running_turn_and_not_against_one_queued_behind_it(team, monkeypatch):
    monkeypatch.setattr(bot, "MAX_ATTEMPTS", 2)
    team.vendors.latency = 600
    await team.start()
    thread = (await team.slack.mention(RED, MEMBER, "one"))["ts"]
    queued = team.vendors.job()
    await team.slack.mention(RED, MEMBER, queued.key, thread_ts=thread)
    for dials, latency in ((1, 600), (2, 0)):
        await until("the model call", lambda dials=dials: team.vendors.dials["first"] == dials, 120)
        await team.kill()
        team.vendors.latency = latency
        await team.start()
    await team.settled()
    assert len([write for write in team.slack.writes if "given up" in write.text]) == 1
    assert queued.answer in team.slack.said(thread)


async def test_past_the_queues_limit_a_turn_is_refused_at_once_and_verbs_still_work(team, monkeypatch):
    monkeypatch.setattr(turns, "MAX_WAITING_IN_CHANNEL", 2)
    team.vendors.latency = 600
    await team.start()
    thread = (await team.slack.mention(RED, MEMBER, "one"))["ts"]
    for text in ("two", "three", "four", "status"):
        await team.slack.mention(RED, MEMBER, text, thread_ts=thread)
    await until("the refusal", lambda: "too much work waiting" in team.slack.said(thread))
    await until("the status", lambda: "1 running, 2 waiting" in team.slack.said(thread))


async def test_a_burst_is_acknowledged_ahead_of_its_work_and_all_of_it_is_answered(team):
    team.waterfall = []
    await team.spawn()
    await team.say("pending")
    threads = {(await team.slack.mention(RED, MEMBER, "hello"))["ts"] for _ in range(1200)}
    await team.settled(300)
    answers = [write for write in team.slack.writes if write.thread in threads and "No model vendor" in write.text]
    assert sorted(write.thread for write in answers) == sorted(threads)
    assert max(team.slack.acks.values()) < answers[600].at


async def test_an_oversized_message_is_refused_with_the_limit(team):
    await team.start()
    assert "200,000 characters" in team.slack.said(await team.say("x" * 200_001))
    assert not team.vendors.dials


async def test_a_bot_is_answered_only_so_often_until_a_person_speaks(team):
    await team.start()
    thread = team.slack.message(RED, MEMBER, "root")["ts"]
    as_bot = {"user": "UBOT000002", "bot_id": "B2", "thread": thread}
    jobs = [(await team.ask(**as_bot))[0] for _ in range(loop_guard.MAX_IN_A_ROW + 3)]
    assert sum(bool(job.requests) for job in jobs) == loop_guard.MAX_IN_A_ROW
    assert len([w for w in team.slack.writes if "stay quiet" in w.text]) == 1
    await team.say("pending", thread=thread)
    assert (await team.ask(**as_bot))[0].requests


async def test_a_bot_cannot_loop_through_new_threads_either(team):
    await team.start()
    for _ in range(loop_guard.MAX_IN_WINDOW + 5):
        await team.say("pending", user="UBOT000002", bot_id="B2")
    assert len([w for w in team.slack.writes if w.method == "chat.postMessage"]) == loop_guard.MAX_IN_WINDOW + 1


async def test_the_operator_is_told_of_a_broken_edit_without_the_machines_paths(team):
    await team.start()
    await team.say("pending")
    (team.home / "channels/new.yaml").write_text(f"id: CNEW000001\ncwd: {team.root}/missing\n")
    (told,) = await until("the notice", lambda: [write.shown for write in team.slack.writes if write.channel == OWNER])
    assert "channels/new.yaml" in told and str(team.root) not in told


async def test_health_and_metrics_are_served_once_a_port_is_set(team):
    await team.start()
    await team.ask()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = team.config["metrics_port"] = free.getsockname()[1]
    team.save()

    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    await until("the port", is_open)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        assert await (await http.get("/health")).json() == {"connected": True, "recording": True}
        metrics = await (await http.get("/metrics")).text()
    assert "shmobster_turns_total 1.0" in metrics
    assert 'shmobster_vendor_calls_total{result="answered",vendor="first"} 1.0' in metrics
