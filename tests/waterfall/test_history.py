import itertools
import json

import pytest

from shmobster.store.codec import dump, load
from shmobster.waterfall.history import Prompt, Reply, ToolCall, ToolResults
from tests.redactor.samples import Maker
from tests.support.strict_vendors import SIGNATURE

FORMATS = ["openai", "anthropic", "gemini", "mistral"]
IMAGE = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg=="


def long_history(steps=60):
    history = [Prompt("the root is about apricots")]
    for n in range(steps):
        history += [Prompt("now do plums")] * (n == 10)
        history += [Reply("", (ToolCall("same", "run_shell", "{}"),)), ToolResults((f"result-{n} " + "word " * 800,))]
    return history


@pytest.mark.parametrize(("one", "other"), list(itertools.permutations(FORMATS, 2)))
async def test_a_turn_can_change_vendor_between_any_two_steps(falls, one, other):
    history = [Prompt("begin")]
    for step, name in enumerate([one, other, one, other]):
        await falls.use(name)
        falls[name].calls = 2
        reply = load(Reply, dump(await falls.ask(*history)))
        history += [reply, ToolResults((f"left-{step}", f"right-{step}"))] + [Prompt("go on")] * (step == 1)
    assert all(f"{side}-{step}" in falls[other].seen for side in ("left", "right") for step in range(3))
    assert (SIGNATURE in falls[other].seen) == (other in ("anthropic", "gemini"))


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


@pytest.mark.parametrize("name", FORMATS)
async def test_a_long_history_keeps_its_root_its_task_and_its_end(falls, name):
    await falls.use(name, context_window=16_000)
    falls[name].window = 52_000
    await falls.ask(*long_history())
    assert all(text in falls[name].seen for text in ("apricots", "plums", "result-59", "result-55", "left out"))
    assert falls.dials() == {name: 1}


@pytest.mark.parametrize("name", FORMATS[:3])
async def test_a_request_that_is_too_long_is_shortened_and_the_limit_remembered(falls, name):
    await falls.use(name, "spare")
    falls[name].window = 80_000
    assert await falls.who(*long_history()) == name
    dials = falls.dials()[name]
    await falls.ask(*long_history())
    assert falls.dials() == {name: dials + 1} and "apricots" in falls[name].seen


async def test_images_too_big_for_a_proxy_are_left_out_and_shorten_no_later_history(falls):
    await falls.use("first")
    falls["first"].largest_body = 500_000
    await falls.ask(Prompt("look", (IMAGE + "A" * 600_000,)))
    assert "could not be shown" in falls["first"].seen
    await falls.ask(*long_history(), Prompt("look", (IMAGE,)))
    assert "left out" not in falls["first"].seen and IMAGE in falls["first"].seen


async def test_one_huge_text_keeps_both_ends(falls):
    await falls.use("first", context_window=4000)
    await falls.ask(Prompt("start " + "é日本 " * 50_000 + "finish"))
    assert "start" in falls["first"].seen and "finish" in falls["first"].seen
    assert len(falls["first"].seen.encode()) < 12_000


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
