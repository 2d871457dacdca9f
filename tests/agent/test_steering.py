import json

from shmobster.core.bot import steering
from tests.support.servers import until
from tests.support.team import HELPER, MEMBER, OWNER, RED, request_id

WAIT_FOR_GO = "touch begun; until [ -e go ]; do sleep 0.05; done"


def tool(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def results(job):
    return [message["content"] for message in job.requests[-1]["messages"] if message["role"] == "tool"]


async def at_work(team, *steps, user=MEMBER):
    """A turn whose first command lasts until the file `go` is made."""
    team.policies[RED]["mode"] = "free"
    await team.start()
    job = team.vendors.job(*steps)
    message = await team.slack.mention(RED, user, f"name it apricot {job.key}")
    await until("the command", (team.red / "begun").exists)
    return job, message


async def release(team):
    await until("acknowledgements", lambda: team.slack.envelopes <= team.slack.acks.keys())
    (team.red / "go").touch()
    await team.settled()


async def overhear(team, user, text, thread):
    await team.slack.deliver(team.slack.message(RED, user, text, thread_ts=thread), kind="message")
    await team.settled()


async def edit(team, message, text):
    message |= {"text": text, "edited": {"user": message["user"], "ts": message["ts"]}}
    notice = team.slack.message(RED, "", "", subtype="message_changed", hidden=True, message=dict(message))
    team.slack.messages.popitem()  # the notice is no message of its own
    await team.slack.deliver(notice, kind="message")


async def test_a_correction_comes_before_the_next_change_and_before_anyone_elses_message(team, monkeypatch):
    monkeypatch.setattr(steering, "QUIET_SECONDS", 0)
    job, message = await at_work(team, [WAIT_FOR_GO, "touch apricot"], "touch tangerine")
    thread = message["ts"]
    await team.slack.mention(RED, HELPER, "and mine?", thread_ts=thread)
    await team.slack.mention(RED, MEMBER, "wait, call it tangerine", thread_ts=thread)
    await until("word of the wait", lambda: team.whispers(MEMBER) and team.whispers(HELPER))
    await release(team)
    assert not (team.red / "apricot").exists() and (team.red / "tangerine").exists()
    assert "the asker has written again" in results(job)[1]
    assert job.requests[1]["messages"][-1]["content"].endswith("wait, call it tangerine\n</request>")
    assert "Ran: touch begun" in next(w.text for w in team.slack.writes if job.answer in w.text)
    assert [row["asker"] for row in team.rows("SELECT asker FROM turns")] == [MEMBER, MEMBER, HELPER]


async def test_someone_elses_message_waits_and_runs_as_theirs(team):
    job, message = await at_work(team, WAIT_FOR_GO, "touch first", user=OWNER)
    other = team.vendors.job(tool("keep_correction"), "touch second")
    await team.slack.mention(RED, MEMBER, other.key, thread_ts=message["ts"])
    await release(team)
    assert other.key not in job.seen and job.answer in team.slack.said(message["ts"])
    ran = {row["what"]: row["user"] for row in team.rows("SELECT what, user FROM ledger WHERE event = 'ran'")}
    assert (ran["touch first"], ran["touch second"]) == (OWNER, MEMBER)
    assert "There is no tool" in results(other)[-2]


async def test_an_edit_reaches_the_running_turn_and_is_told_once(team):
    job, message = await at_work(team, WAIT_FOR_GO)
    await edit(team, message, "name it tangerine")
    await release(team)
    assert "tangerine" in job.requests[1]["messages"][-1]["content"]
    remark = team.slack.message(RED, HELPER, "the target is staging", thread_ts=message["ts"])
    await team.ask(thread=message["ts"])
    remark["text"] = "the target is quince"  # as an app changes its alert, with no notice
    later, _ = await team.ask(thread=message["ts"])
    assert (later.seen.count("tangerine"), later.seen.count("staging"), later.seen.count("quince")) == (1, 1, 1)


async def test_the_model_withdraws_its_card_but_not_someone_elses(team):
    await team.start()
    _, card = await team.park(tool("run_shell", command="touch made", purpose="Mark the release"))
    assert "Mark the release" in card.text
    withdraw = tool("withdraw_request", id=request_id(card), reason="wrong name")
    job, _ = await team.ask(withdraw, thread=card.thread, user=HELPER)
    assert "someone else's" in results(job)[-1]
    job, _ = await team.ask(withdraw, thread=card.thread)
    await team.click(card)
    assert "withdrawn" in team.whispers(OWNER)[0] and not (team.red / "made").exists()


async def test_follow_ups_need_no_mention_and_other_talk_is_left_alone(team):
    await team.start()
    job, thread = await team.ask()
    await overhear(team, MEMBER, "off by default", thread)
    team.policies[RED]["follow_ups"] = True
    team.save()
    await overhear(team, HELPER, "lunch?", thread)
    await overhear(team, MEMBER, f"<@{HELPER}> yes", thread)
    await overhear(team, MEMBER, "in another thread", team.slack.message(RED, HELPER, "hello")["ts"])
    assert len(job.requests) == 1
    job = team.vendors.job("touch made")
    await overhear(team, MEMBER, job.key, thread)
    approval = f"approve {request_id(team.cards(thread)[0])}"
    await overhear(team, HELPER, approval, thread)
    assert not (team.red / "made").exists()
    await overhear(team, OWNER, approval, thread)
    assert (team.red / "made").exists() and job.answer in team.slack.said(thread)


async def test_nothing_overtakes_a_waiting_change(team):
    (team.red / "a.txt").write_text("old\n")
    await team.start()
    change = tool("change_policy", changes=[{"setting": "timeout", "operation": "set", "values": ["9"]}])
    step = ["cat a.txt", tool("edit_file", path="a.txt", old_text="old", new_text="new"), "cat a.txt", "touch b"]
    job, card = await team.park([*step, change, "touch c"], user=OWNER)
    assert len(team.cards(card.thread)) == 1 and "touch b" in card.text and "touch c" not in card.text
    await team.click(card)
    put_off = ["a call before it waits" in result for result in results(job)]
    assert "old" in results(job)[0] and put_off == [False, False, True, False, True, True]
    job, card = await team.park([change, "touch c"], user=OWNER)
    assert len(team.cards(card.thread)) == 1 and "touch c" not in card.text


async def test_the_model_is_told_each_requests_true_state(team):
    await team.start()
    _, card = await team.park(WAIT_FOR_GO)
    await team.slack.click(card, "approve", OWNER)
    await until("the command", (team.red / "begun").exists)
    job = team.vendors.job()
    await team.slack.mention(RED, MEMBER, job.key, thread_ts=card.thread)
    await until("the question", lambda: job.requests)
    assert "is running now" in job.requests[0]["messages"][-1]["content"]
    await release(team)
    _, card = await team.park("touch made", thread=card.thread)
    team.skew = 25 * 3600
    await until("the card to expire", lambda: team.rows("SELECT 1 FROM requests WHERE state = 'expired'"))
    job, _ = await team.ask(thread=card.thread)
    assert f"Request {request_id(card)}, by {MEMBER}, has expired" in job.seen and job.seen.count("Exit code 0") == 1


async def test_findings_beside_a_call_reach_the_thread_and_patter_does_not(team, monkeypatch):
    finding, short = (
        "The cause is apricot. " * 12,
        "The lock is dropped before the write, so that two workers can take the same quince.",
    )
    words, usual = [finding, "Let me look.", short], team.vendors._reply

    def reply(body):
        message = usual(body)
        return message | {"content": words.pop(0)} if words else message

    monkeypatch.setattr(team.vendors, "_reply", reply)
    await team.start()
    _, thread = await team.ask("ls", "ls -a", "ls -l", answer="As above.")
    said = team.slack.said(thread)
    assert "apricot" in said and "quince" in said and "Let me look" not in said


async def test_a_repeated_failure_is_pointed_out_and_the_footer_is_about_this_turn(team):
    await team.start()
    job, card = await team.park(*["ls nothing"] * 4, "ls", "touch made", answer="Done.")
    await team.click(card)
    assert ["same call" in result for result in results(job)[:5]] == [False, False, True, True, False]
    assert "Ran: ls · touch made and 4 more, of which 4 failed." in team.slack.said(card.thread)
    job, _ = await team.ask("pwd", thread=card.thread)
    assert "Ran: pwd." in next(w.text for w in team.slack.writes if job.answer in w.text)


async def test_the_step_limit_offers_to_go_on(team):
    team.config["max_steps"] = 2
    await team.start()
    job, thread = await team.ask("ls", "ls -a")
    assert "step limit of 2. Mention me" in team.slack.said(thread)
    job.steps.append("echo carried-$((1+1))")
    await team.say("go on", thread=thread)
    assert "carried-2" in json.dumps(results(job)) and team.slack.shown(thread).count("step limit") == 1
