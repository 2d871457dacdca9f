import asyncio
import socket

import pytest

from shmobster.errors import VendorError
from shmobster.redaction import Redactor
from shmobster.waterfall.history import Prompt, ToolCall
from shmobster.waterfall.probe import probe_all
from tests.support.servers import until
from tests.support.strict_vendors import Failure

FORMATS = ["openai", "anthropic", "gemini"]
BUDGETS = [
    Failure(402, "Insufficient credits"),
    Failure(429, "You exceeded your current quota, please check your plan and billing details.", "insufficient_quota"),
    Failure(400, "Your credit balance is too low to access the API.", "invalid_request_error"),
    Failure(403, "Key limit exceeded (monthly limit)."),
    Failure(403, "Quota exceeded for this project."),
]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "fault",
    [*map(Failure, (429, 500, 503, 529, 401, 403, 404)), "hang", "drip", "drop", "broken", "html"],
    ids=lambda fault: str(getattr(fault, "status", fault)),
)
async def test_a_failing_vendor_is_dialled_once_and_cools_for_a_minute(falls, name, fault):
    await falls.use(name, "spare", timeout=0.4 if fault in ("hang", "drip") else 60)
    falls[name].fault = fault
    assert await falls.who() == "spare"
    falls.now += 59
    assert await falls.who() == "spare"
    assert len(falls[name].requests) <= 1 and f"{name}: cooling" in falls.status()
    await falls.waterfall.warm()
    falls[name].fault, falls.now = None, falls.now + 2
    assert f"{name}: ready" in falls.status()
    assert fault in ("hang", "drip") or await falls.who() == name


async def test_a_refused_connection_slides(falls):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        await falls.use("first", "spare", api_base=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert await falls.who() == "spare"
    assert "(unreachable)" in falls.status()


async def test_a_misspelt_provider_slides(falls):
    await falls.use("first", "spare", model="opnai/gpt")
    assert await falls.who() == "spare"
    assert "(model not found)" in falls.status()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("header", "shown"), [("7", "7 s"), ("Wed, 01 Jan 2031 03:00:00 GMT", "2031-01-01 03:00")])
async def test_retry_after_is_honoured(falls, name, header, shown):
    await falls.use(name, "spare")
    falls[name].fault = Failure(429, headers={"Retry-After": header})
    await falls.ask()
    assert shown in falls.status()


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("fault", BUDGETS, ids=lambda fault: fault.status)
async def test_a_spent_budget_parks_for_an_hour_across_restarts(falls, name, fault):
    await falls.use(name, "spare")
    falls[name].fault = fault
    await falls.ask()
    await falls.restart()
    falls[name].fault, falls.now = None, falls.now + 3500
    assert await falls.who() == "spare"
    falls.now += 101
    assert await falls.who() == name
    assert len(falls.told) == 1 and "out of budget" in falls.told[0]


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        (
            Failure(400, "You have reached your API usage limits. You will regain access on 2031-01-20 at 00:00 UTC."),
            "parked until 2031-01-20 00:00",
        ),
        (
            Failure(429, "Rate limit reached on tokens per day. Please try again in 2h30m0s."),
            "parked until 2031-01-01 03:30",
        ),
        (
            Failure(429, "You exceeded your current quota: RequestsPerMinute. Please retry in 21s."),
            "cooling for 21 s (rate",
        ),
        (Failure(400, "API key not valid. Please pass a valid API key."), "(credentials refused)"),
    ],
)
async def test_the_body_says_what_is_wrong_and_until_when(falls, fault, shown):
    await falls.use("anthropic", "spare")
    falls["anthropic"].fault = fault
    await falls.ask()
    assert shown in falls.status()


@pytest.mark.parametrize("change", [{"api_key": "test-vendor-key-0002"}, {"model": "openai/other"}])
async def test_a_changed_key_or_model_is_tried_at_once(falls, change):
    await falls.use("first", "spare")
    falls["first"].fault = BUDGETS[0]
    await falls.ask()
    falls["first"].fault = None
    await falls.use("first", "spare", timeout=99)
    assert await falls.who() == "spare"
    await falls.use("first", "spare", **change)
    assert await falls.who() == "first"


@pytest.mark.parametrize(
    "fault",
    [
        Failure(400, "messages.1: unexpected field"),
        Failure(400, "[{'msg': 'Field required', 'input': {'content': 'our monthly budget resets on 2031-01-20'}}]"),
        Failure(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 50000."),
    ],
)
async def test_a_request_that_is_at_fault_cools_nobody(falls, fault):
    await falls.use("first", "spare")
    falls["first"].fault = fault
    assert await falls.who() == "spare"
    falls["first"].fault = None
    assert await falls.who() == "first"
    assert falls.dials() == {"first": 2, "spare": 1}


async def test_the_operator_hears_once_of_a_vendor_that_rejects_every_request(falls):
    await falls.use("first", "spare")
    for fault in [Failure(400)] * 4 + [None] + [Failure(400)] * 4:
        falls["first"].fault = fault
        await falls.ask()
    assert not falls.told
    for _ in range(3):
        await falls.ask()
    await falls.restart()
    assert len(falls.told) == 1 and "first has taken none" in falls.told[0]


async def test_with_no_other_vendor_a_short_stated_wait_is_sat_out(falls):
    await falls.use("first")
    falls["first"].fault = Failure(429, headers={"Retry-After": "0.1"})
    with pytest.raises(VendorError, match="rate limited"):
        await falls.ask()
    assert falls.dials() == {"first": 4}
    falls["first"].hold, falls.now = asyncio.Event(), falls.now + 1
    asking = asyncio.create_task(falls.who())
    await until("the dial that is refused", lambda: falls.dials() == {"first": 5})
    falls["first"].fault = None
    falls["first"].hold.set()
    assert await asking == "first"


async def test_an_odd_tool_call_is_kept_as_text_or_slides(falls):
    def calling(call):
        return {"choices": [{"message": {"tool_calls": [call]}}]}

    await falls.use("first", "spare")
    falls["first"].fault = calling({"id": 7, "type": "function", "function": {"name": "x", "arguments": {"a": 1}}})
    assert (await falls.ask()).calls == (ToolCall("7", "x", '{"a": 1}'),)
    falls["first"].fault = calling({"id": "a", "type": "custom", "custom": {"name": "x", "input": "ls"}})
    assert await falls.who() == "spare"


async def test_a_hung_ollama_server_slides(falls):
    await falls.use("ollama", "spare", timeout=0.4)
    falls["ollama"].fault = "hang"
    assert await asyncio.wait_for(falls.who(), 120) == "spare"


async def test_with_all_down_the_error_is_ours_and_the_one_due_first_is_tried(falls, caplog):
    await falls.use("first", "spare")
    falls["first"].fault, falls["spare"].fault = BUDGETS[0], Failure(500, f"marmalade {falls.key}")
    with pytest.raises(VendorError, match=r"first: out of budget; spare: server error\)\.$"):
        await falls.ask()
    falls["spare"].fault = None
    assert await falls.who() == "spare"
    assert falls.dials() == {"first": 1, "spare": 5}
    assert "marmalade" in caplog.text and falls.key not in caplog.text and "marmalade" not in str(falls.told)


async def test_with_no_vendor_the_error_says_how_to_add_one(falls):
    await falls.use()
    with pytest.raises(VendorError, match="Add one under `waterfall`"):
        await falls.ask()


async def test_a_burst_dials_a_failing_vendor_once(falls, monkeypatch):
    monkeypatch.setattr("shmobster.waterfall.health._FIRST_LEAD_SECONDS", 60)
    await falls.use("first", "spare")
    falls["first"].fault = Failure(429)
    assert set(await asyncio.gather(*(falls.who() for _ in range(20)))) == {"spare"}
    assert falls.dials()["first"] == 1


async def test_a_burst_in_one_channel_does_not_hold_up_another(falls):
    await falls.use("first")
    await falls.ask()
    await asyncio.gather(*(falls.ask() for _ in range(40)), falls.ask(Prompt("quiet"), channel="CBLUE"))
    assert "quiet" in str(falls["first"].requests[:20])


async def test_a_burst_does_not_queue_behind_a_slow_answer(falls):
    await falls.use("first")
    await falls.ask()
    falls["first"].hold = asyncio.Event()
    burst = asyncio.gather(*(falls.who() for _ in range(10)))
    await until("all to be dialled", lambda: falls.dials()["first"] == 11)
    falls["first"].hold.set()
    assert set(await burst) == {"first"}


async def test_after_a_rest_one_call_tries_the_vendor_and_the_rest_do_not_wait(falls):
    await falls.use("first", "spare")
    falls["first"].fault = Failure(500)
    await falls.ask()
    falls["first"].fault, falls["first"].hold, falls.now = None, asyncio.Event(), falls.now + 61
    trial = asyncio.create_task(falls.who())
    await until("the second dial", lambda: falls.dials()["first"] == 2)
    assert await falls.who() == "spare"
    falls["first"].hold.set()
    assert [await trial, await falls.who()] == ["first", "first"]


async def test_a_late_answer_does_not_undo_a_park(falls):
    await falls.use("first", "spare")
    hold = falls["first"].hold = asyncio.Event()
    early = asyncio.create_task(falls.who())
    await until("the first dial", falls.dials)
    falls["first"].hold, falls["first"].fault = None, BUDGETS[0]
    await falls.ask()
    hold.set()
    assert await early == "first"
    assert "first: parked" in falls.status()


async def test_a_stopped_turn_cools_nobody(falls):
    await falls.use("first", "spare")
    falls["first"].fault = "hang"
    turn = asyncio.create_task(falls.ask())
    await until("the dial", falls.dials)
    turn.cancel()
    await asyncio.wait([turn])
    falls["first"].fault = None
    assert await falls.who() == "first"


async def test_the_operator_is_told_once_and_the_asker_does_not_wait_for_that(falls):
    await falls.use("first", "spare")
    falls["first"].fault, falls.slow_operator = Failure(401), asyncio.Event()
    for _ in range(3):
        assert await falls.who() == "spare"
        falls.now += 86_400
    falls.slow_operator.set()
    await falls.restart()
    assert len(falls.told) == 1 and "`api_key`" in falls.told[0]


async def test_a_keyless_server_is_not_sent_a_key_from_the_environment(falls, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another")
    await falls.use("local", api_key=None)
    assert await falls.who() == "local"
    assert "meant-for-another" not in str(falls["local"].headers)


async def test_a_probe_names_each_problem_and_its_fix(falls):
    await falls.use(*FORMATS)
    falls["openai"].calls, falls["anthropic"].fault = 1, Failure(401, f"no such key {falls.key}")
    problems = await probe_all(falls.settings.config.waterfall, Redactor())
    assert problems["openai"] is None
    assert "Check `api_key`" in problems["anthropic"] and falls.key not in problems["anthropic"]
    assert "supports tool calls" in problems["gemini"]


async def test_a_subscription_works_once_logged_in_and_its_broken_stream_slides(falls):
    await falls.use("chatgpt", "spare")
    assert await falls.who() == "spare" and "(credentials refused)" in falls.status()
    falls.log_in()
    falls.now += 61
    assert (await falls.ask()).text == "from chatgpt"
    assert falls["chatgpt"].headers["Authorization"].endswith("logged-in")
    falls["chatgpt"].fault = "broken"
    assert await falls.who() == "spare" and "chatgpt: cooling" in falls.status()


async def test_accounts_are_used_in_order_each_up_to_its_limit(falls, monkeypatch):
    accounts = [{"api_base": f"{falls.url}/{name}"} for name in ("broke", "small", "large")]
    accounts[1] |= {"rpm": 1, "api_key": "the-small-key-0001", "headers": {"X-Team": "small"}}
    await falls.use("first", accounts=accounts, headers={"X-Team": "all"}, options={"temperature": 0.25})
    falls["broke"].fault = BUDGETS[0]
    assert {await falls.who() for _ in range(4)} == {"first"}
    dials = falls.dials()
    assert dials["broke"] == 1 and dials["small"] in (1, 2) and dials["large"] >= 2  # a minute may end meanwhile
    assert [falls[name].headers["X-Team"] for name in ("small", "large")] == ["small", "all"]
    assert falls["small"].headers["Authorization"] == "Bearer the-small-key-0001"
    assert falls["large"].requests[0]["temperature"] == 0.25
    assert "first (account 1): parked" in falls.status() and "(at its `rpm` or `tpm`)" in falls.status()
    assert "the-small-key-0001" not in falls.settings.redactor.redact("the-small-key-0001")
    await falls.restart()
    assert len(falls.told) == 1 and "account 1" in falls.told[0]


async def test_a_rung_that_has_used_its_tokens_for_the_minute_is_passed_over(falls):
    await falls.use("first", "spare", tpm=1000)
    assert "spare" in [await falls.who() for _ in range(6)]
    assert "(at its `rpm` or `tpm`)" in falls.status()


async def test_a_channel_that_chose_its_vendors_is_never_sent_to_another(falls):
    await falls.use("first", "spare", "third", policy={"vendors": ["third", "spare"]})
    assert [await falls.who(), await falls.who(channel="CBLUE")] == ["third", "first"]
    falls["third"].fault = falls["spare"].fault = Failure(401)
    with pytest.raises(VendorError, match=r"\(third: credentials refused; spare: credentials refused\)"):
        await falls.ask()
    await falls.use("first", policy={"vendors": ["third"]})
    with pytest.raises(VendorError, match="names no vendor"):
        await falls.ask()
    assert falls.dials()["first"] == 1


async def test_a_long_reply_is_streamed_and_is_no_timeout(falls):
    await falls.use("first", timeout=1)
    falls["first"].fault = "slow"
    assert [(await falls.ask()).text for _ in range(2)] == ["la" * 25] * 2
    assert falls.dials() == {"first": 3} and "first: ready. Today: 3 calls" in falls.status()
    await falls.restart()
    assert not falls.told


@pytest.mark.parametrize("names", [["first"], ["first", "spare"]])
async def test_a_first_long_reply_is_used_when_it_comes(falls, names):
    await falls.use(*names, timeout=1)
    falls["first"].next_faults = ["late"]
    falls["first"].fault = falls["spare"].fault = "hang"
    assert (await falls.ask()).text == "from first"
    assert sum(falls.dials().values()) == 2 and falls.status().count(": ready.") == len(names)
    await falls.restart()
    assert not falls.told


async def test_an_overdue_call_does_not_block_a_server_that_writes_one_reply_at_a_time(falls):
    await falls.use("first", timeout=2)
    falls["first"].next_faults = ["hang", "queued"]
    assert await falls.who() == "first" and falls["first"].requests[-1]["stream"]


async def test_an_account_that_may_not_stream_is_not_stuck_with_streams_after_a_timeout(falls):
    await falls.use("first", timeout=1)
    falls["first"].next_faults = ["hang", Failure(400, "Your organization must be verified to stream this model.")]
    assert await falls.who() == "first"
    assert [bool(request.get("stream")) for request in falls["first"].requests[-2:]] == [True, False]
