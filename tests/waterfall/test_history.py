import itertools
import json

import pytest

from shmobster.errors import TooLongError
from shmobster.store.codec import dump, load
from shmobster.waterfall.history import Prompt, Reply, ToolCall, ToolResults
from shmobster.waterfall.sizing import history_size
from tests.redactor.samples import Maker
from tests.support.strict_vendors import Failure
from tests.support.vendor_formats import SIGNATURE, as_events, reply_openai
from tests.waterfall.conftest import MODELS

FORMATS = ["openai", "anthropic", "gemini", "mistral"]
SIGNING = ["anthropic", "gemini", "vertex", "bedrock", "openrouter", "chatgpt"]
IMAGE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg=="


def long_history(steps=60):
    history = [Prompt("the root is about apricots")]
    for n in range(steps):
        history += [Prompt("now do plums")] * (n == 10)
        history += [Reply("", (ToolCall("same", "run_shell", "{}"),)), ToolResults((f"result-{n} " + "word " * 800,))]
    return history


@pytest.mark.parametrize("name", FORMATS)
async def test_a_history_of_broken_calls_and_empty_texts_is_accepted(falls, name):
    calls = (
        ToolCall("a.b:c", "run shell!", "{not json"),
        ToolCall("a.b:c", "", "[1]"),
        ToolCall("", "x", '{"n": NaN}'),
    )
    await falls.use(name)
    history = [Prompt(""), Reply(" "), Prompt("half \ud83d"), Prompt("b"), Reply("", calls), ToolResults(("", "two"))]
    assert await falls.who(*history, must_answer=True) == name
    assert "none" in falls[name].seen.lower() and falls.dials() == {name: 1}


async def test_images_too_big_for_a_proxy_are_left_out_and_shorten_no_later_history(falls):
    await falls.use("first")
    falls["first"].largest_body = 500_000
    await falls.ask(Prompt("look", (IMAGE + "A" * 600_000,)))
    assert "could not be shown" in falls["first"].seen
    await falls.ask(*long_history(), Prompt("look", (IMAGE,)))
    assert "result-30" in falls["first"].seen and IMAGE in falls["first"].seen


async def test_no_secret_or_hidden_text_is_sent(falls):
    token = Maker(1).tokens()[0]
    split = token[:10] + "\u200b" + token[10:]
    call = ToolCall("1", "run_shell", json.dumps({"command": f"echo {split}", "more": [split, falls.key]}))
    await falls.use("first")
    await falls.ask(Prompt(f"a\U000e0041b {split}"), Reply(token, (call,)), ToolResults((falls.key,)))
    assert not [text for text in (token[10:], falls.key, "\U000e0041", "u200b") if text in falls["first"].seen]


@pytest.mark.parametrize(("model", "sent"), [("openai/gpt-4o", True), ("openai/gpt-3.5-turbo", False)])
async def test_images_go_only_to_models_that_take_them(falls, model, sent):
    await falls.use("first", model=model)
    await falls.ask(Prompt("look", (IMAGE,)))
    assert (IMAGE in falls["first"].seen, "could not be shown" in falls["first"].seen) == (sent, not sent)


async def test_an_unlisted_model_that_refuses_images_gets_no_more(falls):
    await falls.use("first")
    falls["first"].takes_images = False
    for _ in range(2):
        await falls.ask(Prompt("look", (IMAGE,)))
    assert falls.dials() == {"first": 3}


async def test_claude_is_asked_to_cache_the_system_prompt_and_the_history(falls):
    await falls.use("anthropic")
    await falls.ask(*long_history(2))
    body = falls["anthropic"].requests[-1]
    assert "cache_control" in body["system"][-1] and "cache_control" in body["messages"][-1]["content"][-1]


async def step(falls, name, history, calls=2):
    """Let this vendor add a reply, as the store would give it back, and the results of its calls."""
    await falls.use(*MODELS, "local", policy={"vendors": [name]})
    falls[name].calls = calls
    reply = load(Reply, dump(await falls.ask(*history)))
    assert (reply.text, len(reply.calls)) == (f"from {name}", calls)
    history += [reply, ToolResults((f"left-{len(history)}", f"right-{len(history)}"))][: 2 if calls else 1]


def without_cache_marks(value):
    if isinstance(value, dict):
        return {key: without_cache_marks(item) for key, item in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [without_cache_marks(item) for item in value if "cachePoint" not in item]
    return value


@pytest.mark.parametrize("name", [*MODELS, "local"])
async def test_two_turns_with_tools_and_each_request_begins_with_the_last(falls, name):
    falls.log_in()
    history = []
    for prompt in (Prompt("begin", (IMAGE,)), Prompt("and then?")):
        history.append(prompt)
        for calls in (2, 2, 0):
            await step(falls, name, history, calls)
    sent = [without_cache_marks(r.get("messages") or r.get("contents") or r["input"]) for r in falls[name].requests]
    assert len(sent) == 6 and all(after[: len(before)] == before for before, after in itertools.pairwise(sent))
    assert (SIGNATURE in falls[name].seen) == (name in SIGNING)
    assert name != "ollama" or IMAGE.partition(",")[2] in falls[name].seen


async def test_a_turn_can_fail_over_from_each_dialect_to_each_other(falls):
    falls.log_in()
    for one, other in itertools.permutations(MODELS, 2):
        history = [Prompt("begin")]
        await step(falls, one, history)
        await falls.use(*MODELS, "local", policy={"vendors": [one, other]})
        falls[one].next_faults, falls[other].calls = [Failure(503)], 1
        reply = await falls.ask(*history)
        assert reply.vendor == other and "right-1" in falls[other].seen, (one, other)
        assert SIGNATURE not in falls[other].seen, (one, other)
        falls.now += 61
        assert await falls.who(*history, reply, ToolResults(("done",)), Prompt("go on")) == one


async def test_claudes_reasoning_is_left_out_once_what_came_before_it_has_changed(falls):
    history = [Prompt("begin")]
    await step(falls, "anthropic", history)
    history[0] = Prompt("a summary")
    for _ in range(2):
        await step(falls, "anthropic", history)
    assert [json.dumps(request).count(SIGNATURE) for request in falls["anthropic"].requests] == [0, 0, 1]


async def test_a_repair_that_got_an_answer_is_kept_and_cuts_no_history(falls):
    history = long_history(30)
    await step(falls, "anthropic", history)
    falls["anthropic"].next_faults = [Failure(400, "Invalid `signature` in `thinking` block"), "empty"]
    for _ in range(2):
        await step(falls, "anthropic", history)
    before, after = (without_cache_marks(request["messages"]) for request in falls["anthropic"].requests[-2:])
    assert after[: len(before)] == before and "Your reply was empty" in str(before[-1])
    assert all(f"result-{n} " in falls["anthropic"].seen for n in range(30))


async def test_old_images_leave_in_batches(falls):
    await falls.use("first")
    counts = []
    for count in (20, 21, 22):
        await falls.ask(*[Prompt("look", (IMAGE,))] * count)
        counts.append(falls["first"].seen.count(IMAGE))
    assert counts == [20, 10, 11]


async def test_a_history_that_does_not_fit_goes_whole_to_a_larger_model_or_back_to_the_caller(falls):
    await falls.use("first", "spare", context_window=16_000)
    assert await falls.who(*long_history()) == "spare" and "result-30" in falls["spare"].seen
    await falls.use("first", context_window=16_000)
    with pytest.raises(TooLongError) as refused:
        await falls.ask(*long_history())
    assert 40_000 < refused.value.room < 48_000 and falls.dials() == {"spare": 1}


@pytest.mark.parametrize("name", FORMATS[:3])
async def test_a_limit_that_the_vendor_states_is_remembered(falls, name):
    await falls.use(name)
    falls[name].window = 200_000
    for _ in range(2):
        with pytest.raises(TooLongError) as refused:
            await falls.ask(*long_history())
        assert refused.value.room < history_size(long_history())
    assert falls.dials() == {name: 1}


async def test_headers_and_options_reach_every_vendor(falls):
    falls.log_in()
    for name in MODELS:
        await falls.use(name, headers={"X-Team": "payments"})
        await falls.ask()
        assert falls[name].headers.get("X-Team") == "payments", name
    await falls.use("openrouter", options={"provider": {"data_collection": "deny"}})
    await falls.ask()
    assert falls["openrouter"].requests[-1]["provider"] == {"data_collection": "deny"}


@pytest.mark.parametrize("name", [name for name in MODELS if name != "bedrock"])
async def test_a_streamed_reply_keeps_its_calls_its_reasoning_and_its_tokens(falls, name):
    falls.log_in()
    await falls.use(name, stream=True)
    falls[name].calls = 2
    reply = await falls.ask()
    assert [json.loads(call.arguments) for call in reply.calls] == [{"command": "ls"}] * 2
    assert (await falls.ask(Prompt("hello"), reply, ToolResults(("a", "b")))).text == f"from {name}"
    assert (SIGNATURE in falls[name].seen) == (name in SIGNING)
    assert falls.waterfall.spending.of_turn("t1").tokens == 2200


async def test_a_streamed_reply_keeps_its_stated_cost_and_its_reasoning_in_pieces(falls):
    pieces = [{"text": "mul"}, {"text": "ling"}, {"signature": SIGNATURE}]
    reply = reply_openai("hi", [], reasoning_details=[{"type": "reasoning.text", "index": 0} | p for p in pieces])
    await falls.use("openrouter", stream=True)
    falls["openrouter"].fault = as_events(reply | {"usage": reply["usage"] | {"cost": 0.5}})
    [detail] = (await falls.ask()).native["fields"]["reasoning_details"]
    assert (detail["text"], detail["signature"]) == ("mulling", SIGNATURE)
    assert falls.waterfall.spending.of_turn("t1").dollars == 0.5
