import asyncio

import pytest

from shmobster.errors import VendorError
from shmobster.waterfall.history import Prompt
from tests.support.servers import until
from tests.support.strict_vendors import Failure
from tests.support.team import RED
from tests.support.vendor_formats import reply_openai


async def test_tokens_and_cost_add_up_by_turn_channel_and_vendor(falls):
    await falls.use("first", input_price=100, output_price=1000)
    for channel, turn in (("CRED", "t1"), ("CRED", "t2"), ("CRED", "t2"), ("CBLUE", "t3")):
        await falls.ask(channel=channel, turn=turn)
    await falls.restart()
    assert falls.waterfall.status("CRED") == [
        "first: ready. Today: 4 calls, 4,000 tokens in, 400 out, $0.80.",
        "This channel today (UTC): 3 calls, 3,000 tokens in, 300 out, $0.60.",
        "Its last turn: 2 calls, 2,000 tokens in, 200 out, $0.40.",
    ]


@pytest.mark.parametrize(("name", "dollars"), [("openai", 0.0035), ("anthropic", 0.0045), ("gemini", 0.0008)])
async def test_a_listed_model_is_priced_from_the_list(falls, name, dollars):
    await falls.use(name)
    await falls.ask()
    assert falls.waterfall.spending.of_turn("t1").dollars == pytest.approx(dollars)


async def test_an_unknown_price_is_shown_as_unknown_and_a_cap_on_it_is_reported(falls):
    await falls.use("first", policy={"daily_budget": 5})
    for _ in range(3):
        await falls.ask()
    await falls.restart()
    assert "cost unknown" in falls.status() and "$0" not in falls.status()
    assert len(falls.told) == 1 and "`input_price`" in falls.told[0]


async def test_the_daily_cap_stops_one_channel_until_midnight(falls):
    await falls.use("first", input_price=100, output_price=1000, policy={"daily_budget": 0.3})
    for _ in range(2):
        await falls.ask()
    with pytest.raises(VendorError, match=r"cap of \$0\.30"):
        await falls.ask()
    await falls.ask(channel="CBLUE")
    falls.now += 23 * 3600
    await falls.ask()
    assert falls.dials() == {"first": 4}


async def test_pruning_forgets_old_turns_only(falls):
    await falls.use("first")
    await falls.ask(turn="old")
    falls.now += 10 * 86_400
    await falls.ask(turn="new")
    falls.waterfall.spending.prune(5)
    assert [falls.waterfall.spending.of_turn(turn).tokens for turn in ("old", "new")] == [0, 1100]


async def test_counters_tell_answers_from_failures(falls):
    await falls.use("first", "spare")
    falls["first"].fault = Failure(429)
    await falls.ask()
    first, spare = falls.waterfall.counters()
    assert (first.ready, first.answers, first.failures) == (False, 0, {"rate_limited": 1})
    assert (spare.ready, spare.answers, spare.input_tokens) == (True, 1, 1000)


async def test_a_capped_channel_is_told_why_and_its_verbs_still_work(team):
    team.policies[RED]["daily_budget"] = 0
    await team.start()
    _, thread = await team.ask()
    assert "daily spending cap" in team.slack.said(thread) and not team.vendors.dials
    assert "first: ready" in team.slack.said(await team.say("status"))


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.5}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": -3, "prompt_tokens": 10**30, "completion_tokens": -1}, 0),
    ],
)
async def test_a_stated_cost_counts_unless_it_is_absurd(falls, usage, dollars):
    await falls.use("openrouter")
    reply = reply_openai("hello", [])
    falls["openrouter"].fault = reply | {"usage": reply["usage"] | usage}
    await falls.ask()
    spent = falls.waterfall.spending.of_turn("t1")
    assert (spent.dollars, spent.tokens) == (dollars, 1100 if dollars else 0)


@pytest.mark.parametrize("holder", ["policy", "config"])
async def test_a_cap_holds_in_a_burst(falls, holder):
    await falls.use("first", input_price=250, output_price=0, **{holder: {"daily_budget": 1}})
    channels = [f"C{n}" for n in range(100)] if holder == "config" else ["CRED"] * 100
    replies = await asyncio.gather(*(falls.ask(channel=channel) for channel in channels), return_exceptions=True)
    assert sum("daily spending cap of $1.00" in str(reply) for reply in replies) == 96
    assert falls.waterfall.spending.of_today().dollars == 1
    await falls.restart()
    assert len(falls.told) == (holder == "config")


@pytest.mark.parametrize("ending", ["stopped", "timed out"])
async def test_a_call_that_is_given_up_counts_against_the_cap(falls, ending):
    prices = {"input_price": 1000, "output_price": 0, "timeout": 60 if ending == "stopped" else 1}
    await falls.use("first", "spare", policy={"daily_budget": 2}, **prices)
    falls["first"].fault = "hang"
    asking = asyncio.create_task(falls.ask(Prompt("word " * 2000)))
    await until("the dial", lambda: falls.dials())
    if ending == "stopped":
        asking.cancel()
    await asyncio.wait([asking])
    assert 2.5 < falls.waterfall.spending.of_today().dollars < 2.6
    with pytest.raises(VendorError, match="daily spending cap"):
        await falls.ask()


async def test_calls_far_below_a_cap_do_not_wait_for_each_other(falls):
    await falls.use("openai", policy={"daily_budget": 50})
    falls["openai"].hold = asyncio.Event()
    burst = asyncio.gather(*(falls.ask() for _ in range(20)))
    await until("all to be dialled", lambda: falls.dials() == {"openai": 20})
    falls["openai"].hold.set()
    assert len(await burst) == 20
