"""Reads a model's reply, and refuses one that is not fit to be an answer."""

import json
import re
from typing import Any

from shmobster.waterfall.failures import CallError, Failure
from shmobster.waterfall.history import Question, Reply, ToolCall
from shmobster.waterfall.wire import Dialect, Json, Request

_CUT_OFF = "\n\n(This answer was cut off at the model's length limit.)"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_OPENS_REASONING = re.compile(r"\s*(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])")
_CLOSES_REASONING = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]")
# How the chat templates of open models spell a call, which shows as text when the server fails to parse it.
_CALL_MARKUP = re.compile(
    r"<(?:\w+:)?(?:tool_call|function_call|tool_use)s?>\s*(?:[<{\[]|\w+\s*[<{(])|<function=\w|<invoke name="
    r"|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call)|<\uff5c(?:DSML|tool\u2581call)|to=functions\.\w"
)


def read_reply(response: Any, question: Question, request: Request, dialect: Dialect, vendor: str) -> Reply:
    """Return the reply without its reasoning, which is kept in `native`. Raises CallError."""
    if not response or not response.choices:
        raise CallError(Failure.UNREADABLE, "the reply has no choices")
    message, finish = response.choices[0].message, response.choices[0].finish_reason
    extra = getattr(message, "provider_specific_fields", None) or {}
    if finish in ("content_filter", "refusal") or extra.get("refusal") or getattr(message, "refusal", None):
        raise CallError(Failure.DECLINED, f"finish reason: {finish}")
    text = _without_reasoning(str(message.content or "")).lstrip("\n")
    calls = tuple(
        ToolCall(str(call.id or ""), str(call.function.name or ""), str(call.function.arguments or "{}"))
        for call in message.tool_calls or ()
        if hasattr(call, "function")
    )
    if calls and finish == "length":  # what is left of the arguments may be valid, and wrong
        raise CallError(Failure.BAD_CALL, "a call was cut off at the length limit")
    if not calls and _is_call_as_text(text, question):
        raise CallError(Failure.BAD_CALL, "a call was written as text")
    if not (calls or text.strip()):
        raise CallError(Failure.BLANK, f"finish reason: {finish}")
    native = request.native | {"fields": _reasoning(message, extra, dialect)}
    return Reply(text + _CUT_OFF if finish == "length" else text, calls, vendor, native)


def _reasoning(message: Any, extra: Json, dialect: Dialect) -> Json:
    """Collect the fields that the model wants back with this reply."""
    fields = {
        name: getattr(message, name, None) for name in ("thinking_blocks", "reasoning_content", "reasoning_items")
    }
    if details := getattr(message, "reasoning_details", None) or extra.get("reasoning_details"):  # OpenRouter's
        fields = {"reasoning_details": details}
    if dialect.is_gemini and extra.get("thought_signatures"):
        fields["provider_specific_fields"] = {"thought_signatures": extra["thought_signatures"]}
    plain: Json = json.loads(json.dumps({name: value for name, value in fields.items() if value}, default=dict))
    return plain


def _without_reasoning(text: str) -> str:
    """Drop reasoning that a server left at the start of the text. Its opening tag may have been in the prompt."""
    while _OPENS_REASONING.match(text):
        end = _CLOSES_REASONING.search(text)
        text = text[end.end() :].lstrip() if end else ""
    prose = _CODE.sub(lambda code: " " * len(code[0]), text)
    if (stray := re.search(r"</think>[ \t]*\n", prose)) and "<think>" not in prose[: stray.start()]:
        return text[stray.end() :].lstrip()
    return text


def _is_call_as_text(text: str, question: Question) -> bool:
    """Tell a call that was meant to run from an answer that quotes one."""
    if not question.tools:
        return False
    if _CALL_MARKUP.search(_CODE.sub("", text)):
        return True
    names = "|".join(re.escape(tool.name) for tool in question.tools)
    as_json = rf'[\[{{][^\n]{{0,60}}?\s*"name":\s*"(?:{names})",\s*"(?:arguments|parameters|input)":.*[\]}}]'
    whole = re.sub(r"\A```\w*\n|```\Z", "", text.strip()).strip()
    return bool(re.fullmatch(rf"{as_json}|\[?(?:{names})\(.*\)\]?", whole, re.DOTALL) or _CALL_MARKUP.match(whole))
