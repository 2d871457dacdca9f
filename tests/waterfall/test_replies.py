"""One bad reply is not an outage, and is never shown as an answer."""

import pytest

from shmobster.errors import VendorError
from shmobster.redaction import Redactor
from shmobster.waterfall.probe import probe_all
from tests.support.strict_vendors import Failure
from tests.support.vendor_formats import reply_anthropic, reply_gemini, reply_openai

CALL = '{"name": "run_shell", "arguments": {"command": "ls"}}'


def says(content, finish="stop", ids=(), **more):
    reply = reply_openai("", ids, content=content, **more)
    reply["choices"][0]["finish_reason"] = finish
    return reply


DECLINED = [
    ("first", says("Here is how to", "content_filter")),
    ("first", says(None, refusal="I cannot help with that.")),
    ("first", Failure(400, "Your monthly limit is irrelevant.", "content_policy_violation")),
    ("azure", Failure(400, "The response was filtered.", "content_filter")),
    ("openrouter", Failure(403, "This model requires moderation. Your input was flagged for violence.")),
    ("anthropic", reply_anthropic("Here is how to", []) | {"stop_reason": "refusal"}),
    ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9}}),
]
MENDABLE = [
    *((name, "empty") for name in ("first", "anthropic", "gemini", "ollama")),
    ("first", says("<think>I have only begun", "length")),
    ("first", says("", "length", [1])),
    ("anthropic", reply_anthropic("Writing.", [1]) | {"stop_reason": "max_tokens"}),
    ("first", says(f"Let me look.\n<tool_call>\n{CALL}\n</tool_call>")),
    ("first", says(f"```json\n{CALL}\n```")),
    ("first", says("<function=run_shell>\n<parameter=command>ls</parameter>\n</function>")),
    ("first", says('run_shell(command="ls")')),
    ("groq", Failure(400, "Failed to call a function.", "tool_use_failed")),
    ("ollama", Failure(500, "error parsing tool call: raw='{'")),
    ("gemini", reply_gemini("", []) | {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
]


@pytest.mark.parametrize(("name", "fault"), DECLINED)
async def test_a_declined_request_rests_no_vendor_and_pages_nobody(falls, name, fault):
    await falls.use(name)
    falls[name].fault = fault
    for _ in range(6):
        with pytest.raises(VendorError, match="declined"):
            await falls.ask()
    assert falls.dials() == {name: 6} and f"{name}: ready." in falls.status()
    await falls.restart()
    assert not falls.told


@pytest.mark.parametrize(("name", "fault"), MENDABLE)
async def test_a_blank_reply_or_a_bad_call_gets_a_reminder_and_then_another_vendor(falls, name, fault):
    await falls.use(name, "spare")
    falls[name].next_faults = [fault]
    assert (await falls.ask()).text == f"from {name}" and "<note>Your " in falls[name].seen
    falls[name].fault = fault
    assert await falls.who() == "spare" and f"{name}: ready." in falls.status()


@pytest.mark.parametrize("fault", [Failure(529, code="overloaded_error"), Failure(429), "drop", "html", "empty"])
async def test_a_lone_vendor_is_tried_again(falls, fault):
    await falls.use("anthropic")
    falls["anthropic"].next_faults = [fault] * 3
    assert await falls.who() == "anthropic" and "anthropic: ready." in falls.status()
    await falls.restart()
    assert not falls.told


async def test_only_the_answer_is_shown(falls):
    quoted = [f"Qwen writes `<tool_call>{CALL}` and `</think>`.", f"It sent:\n```\n{CALL}\n```", '{"name": "x"}']
    parts = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "one "}, {"type": "text", "text": "two"}]
    cases = [("<think>hm</think>\nyes", "yes"), ("hm\n</think>\n\nyes", "yes"), (parts, "one two"), ("a\ud83d", "a?")]
    await falls.use("first")
    for content, shown in [*cases, *zip(quoted, quoted, strict=True)]:
        falls["first"].fault = says(content)
        assert (await falls.ask()).text == shown


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        (Failure(502, "<p>bad gateway</p>" * 170_000), "server error"),
        (Failure(500, "Your prompt is too long to wait for.", "overloaded_error"), "server error"),
        ({"error": {"code": 402, "message": "Insufficient credits"}}, "out of budget"),
        (says("x" * 5_000_000), "unreadable reply"),
        ({"choices": []}, "unreadable reply"),
        ({"choices": [7]}, "unreadable reply"),
    ],
    ids=range(6),
)
async def test_odd_bodies_are_named_and_bounded(falls, caplog, fault, shown):
    await falls.use("first", "spare")
    falls["first"].fault = fault
    assert await falls.who() == "spare" and f"({shown})" in falls.status()
    assert max(len(record.getMessage()) for record in caplog.records) < 500


@pytest.mark.parametrize("provider", ["azure", "azure_ai", "cerebras", "deepinfra", "fireworks_ai", "sambanova"])
async def test_any_providers_error_is_cut_short_before_it_is_read(falls, provider):
    await falls.use("first", "spare", model=f"{provider}/some-model")
    assert await falls.who() == "first"
    falls["first"].fault = Failure(429, "slow down " * 200_000, "insufficient_quota")  # the code is past the bound
    assert await falls.who() == "spare" and "(rate limited)" in falls.status()


async def test_a_plan_that_counts_the_reply_limit_is_asked_for_a_shorter_one(falls):
    def free_plan(body, headers):
        asked = 1000 + body["max_tokens"]
        text = f"Request too large on tokens per minute (TPM): Limit 8000, Requested {asked}"
        return Failure(413, text, "rate_limit_exceeded") if asked > 8000 else None

    await falls.use("groq")
    falls["groq"].fault, falls["groq"].calls = free_plan, 1
    for _ in range(2):
        await falls.ask()
    assert [request["max_tokens"] for request in falls["groq"].requests] == [16_384, 2000, 2000]
    assert await probe_all(falls.settings.config.waterfall, Redactor()) == {"groq": None}


async def test_low_credit_buys_a_shorter_reply(falls):
    await falls.use("openrouter")
    falls["openrouter"].next_faults = [Failure(402, "You requested up to 65536 tokens, but can only afford 3919.")]
    assert await falls.who() == "openrouter" and falls["openrouter"].requests[-1]["max_tokens"] == 3919
