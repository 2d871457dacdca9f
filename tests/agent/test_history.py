import itertools
import json

from aiohttp import web

from tests.agent.test_steering import WAIT_FOR_GO, at_work, release
from tests.support.long_task import long_task, prefix_share
from tests.support.servers import until
from tests.support.team import MEMBER, RED, VENDOR_KEY


def rewrites(requests):
    """How many requests do not begin with the one before."""
    return sum(
        before["tools"] != after["tools"] or after["messages"][: len(before["messages"])] != before["messages"]
        for before, after in itertools.pairwise(requests)
    )


def with_window(team, tokens):
    vendor = {"name": "first", "model": "openai/first", "api_key": VENDOR_KEY, "context_window": tokens}
    team.config["waterfall"] = [vendor | {"api_base": f"{team.vendors.url}/first/v1"}]


def summarising(team, monkeypatch):
    """Have the model answer each request for a summary. Returns those requests."""
    usual, asked = team.vendors._reply, []

    def reply(body):
        if body.get("tools"):
            return usual(body)
        asked.append(json.dumps(body["messages"]))
        return {"role": "assistant", "content": f"The log is all filler, says summary {len(asked)}."}

    monkeypatch.setattr(team.vendors, "_reply", reply)
    return asked


async def test_each_request_of_a_long_task_begins_with_the_one_before(team):
    requests = await long_task(team)
    assert len(requests) == 40 and rewrites(requests) == 0 and prefix_share(requests) > 0.9
    last = json.dumps(requests[-1]["messages"][1:])
    once = ("run the linter", "squares are kept", "Be brief.", "Tidy the folder", "Sort the lines", "take 90 s")
    assert [last.count(text) for text in once] == [1] * len(once)
    assert all(name in last for name in ("read_history", "keep_correction")) and last.count("Today is") >= 2


async def test_a_restart_and_an_undone_edit_rewrite_nothing(team):
    await team.start()
    first, thread = await team.ask("ls")
    await team.kill()
    team.policies[RED]["instructions"] = "Be brief."
    await team.start()
    second, _ = await team.ask(thread=thread)
    del team.policies[RED]["instructions"]
    team.save()
    third, _ = await team.ask(thread=thread)
    assert rewrites([*first.requests, *second.requests, *third.requests]) == 0
    assert "instructions no longer holds" in third.requests[0]["messages"][-1]["content"]


async def test_even_a_short_note_is_erased_from_a_turn_that_is_running(team):
    await team.start()
    await team.say("remember: apricot")
    await team.kill()
    job, _ = await at_work(team, WAIT_FOR_GO)
    note = '"text": "apricot"'
    assert note in job.requests[0]["messages"][-1]["content"]
    thread = (await team.slack.mention(RED, MEMBER, f"forget {team.rows('SELECT name FROM notes')[0]['name']}"))["ts"]
    await until("the note to go", lambda: "is deleted" in team.slack.said(thread))
    await release(team)
    assert note not in job.requests[1]["messages"][1]["content"] and "[forgotten]" in job.seen


async def test_a_compaction_is_rare_summarises_output_and_keeps_peoples_words(team, monkeypatch):
    (team.red / "big.txt").write_text("".join(f"line {n} of filler text\n" for n in range(400)))
    team.policies[RED]["mode"] = "free"
    with_window(team, 40_000)
    summaries = summarising(team, monkeypatch)
    await team.start()
    _, thread = await team.ask()
    await team.ask(text="never touch tangerine.py", thread=thread)
    await team.ask(text="start with core", thread=thread)
    job, _ = await team.ask(*[f"cat big.txt; echo {n} >> count" for n in range(24)], thread=thread)
    assert (team.red / "count").read_text().split() == [str(n) for n in range(24)]
    assert 1 <= rewrites(job.requests) == len(summaries) <= 4
    assert "line 7 of filler" in summaries[0] and all("says summary" in one for one in summaries[1:])
    await team.kill()
    await team.start()
    later, _ = await team.ask(thread=thread)
    assert rewrites([job.requests[-1], *later.requests]) == 0 and later.seen.count("says summary") == 1
    assert all(text in later.seen for text in ("never touch tangerine.py", "start with core", "Today is"))
    assert "window" not in team.slack.said(thread)


async def test_when_peoples_words_alone_do_not_fit_the_thread_is_told(team):
    with_window(team, 16_000)
    await team.start()
    _, thread = await team.ask(text="never touch tangerine.py")
    job, _ = await team.ask(text=f"first-line {'pasted log ' * 5000} last-line", thread=thread)
    assert all(text in job.seen for text in ("never touch tangerine.py", "first-line", "last-line", "bytes left out"))
    assert "no longer fit" in team.slack.said(thread) and job.answer in team.slack.said(thread)


async def test_a_window_that_only_the_vendor_knows_is_learnt_from_its_refusal(team, monkeypatch):
    (team.red / "big.txt").write_text("".join(f"line {n} of filler text\n" for n in range(400)))
    team.waterfall = ["first"]
    summarising(team, monkeypatch)
    usual, refused = team.vendors._reply, []

    def reply(body):
        if len(json.dumps(body)) <= 90_000:
            return usual(body)
        refused.append(body)
        error = {"message": "This model's maximum context length is exceeded.", "code": "context_length_exceeded"}
        raise web.HTTPBadRequest(text=json.dumps({"error": error}), content_type="application/json")

    monkeypatch.setattr(team.vendors, "_reply", reply)
    await team.start()
    job, thread = await team.ask(*["cat big.txt"] * 16, text="never touch tangerine.py")
    assert job.answer in team.slack.said(thread) and 1 <= len(refused) <= 2
    assert all(text in json.dumps(job.requests[-1]) for text in ("tangerine", "says summary"))
