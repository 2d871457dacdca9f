"""A question as chat messages that any vendor accepts, whichever vendors wrote its history."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from shmobster.redaction import Redactor, holds_marker
from shmobster.redaction.hidden import strip_hidden
from shmobster.waterfall.fitting import Step, clip, drop_middle, longest_text, size_of, steps_of
from shmobster.waterfall.history import Prompt, Question, Reply, ToolCall

Json = dict[str, Any]
_NATIVE_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning_items", "provider_specific_fields")
_LEAST_ROOM = 4000  # bytes: with less of the question than this, another vendor had better answer
_CACHED = {"cache_control": {"type": "ephemeral"}}


@dataclass(frozen=True)
class Dialect:
    """What one model is sent."""

    room: int  # bytes
    images: bool
    author: str | None  # the model whose own call ids and reasoning go back to it
    marks_cache: bool = False
    prompt_needs_reply_before: bool = False


@dataclass(frozen=True)
class Request:
    fields: Json  # as LiteLLM takes them
    size: int
    has_images: bool

    @property
    def has_reasoning(self) -> bool:
        return any(name in message for message in self.fields["messages"] for name in _NATIVE_FIELDS)


def write_request(question: Question, dialect: Dialect, redactor: Redactor) -> Request:
    def clean(text: str) -> str:
        return redactor.redact(_legible(text))

    system = clean(question.system)
    tools = redactor.redact(json.dumps([{"type": "function", "function": vars(tool)} for tool in question.tools]))
    fixed = size_of(system) + len(tools)
    room = max(_LEAST_ROOM, dialect.room - fixed)
    kept = drop_middle(steps_of(question.history, images=dialect.images), room)
    steps = [step.rewritten(clean, lambda text: _arguments(text, redactor)) for step in kept]
    if longest := longest_text(steps, room):  # only now, since a secret that was cut in two would not be recognised
        steps = [step.rewritten(lambda t: clip(t, longest), lambda t: _clip_arguments(t, longest)) for step in steps]
    messages = [{"role": "system", "content": system}] if system else []
    messages += _messages(steps, dialect, redactor)
    if dialect.marks_cache:
        _mark_cache(messages[0])
        _mark_cache(messages[-1])
    fields: Json = {"messages": messages}
    if question.tools:
        fields |= {"tools": json.loads(tools), "tool_choice": "none" if question.must_answer else "auto"}
    has_images = any(isinstance(step.said, Prompt) and step.said.images for step in steps)
    return Request(fields, fixed + sum(step.size for step in steps), has_images)


def read_reply(message: Any, vendor: str, author: str) -> Reply:
    calls = [(call.id, call.function) for call in message.tool_calls or () if hasattr(call, "function")]
    native = {name: value for name in _NATIVE_FIELDS if (value := getattr(message, name, None))}
    if not any(native.get("provider_specific_fields", {}).values()):
        native.pop("provider_specific_fields", None)
    return Reply(
        message.content or "",
        tuple(ToolCall(str(name or ""), str(call.name or ""), str(call.arguments or "{}")) for name, call in calls),
        vendor,
        {"author": author, "fields": json.loads(json.dumps(native, default=dict))},
    )


def _arguments(written: str, redactor: Redactor) -> str:
    """Some vendors refuse a history in which a call's arguments are not a JSON object."""
    try:
        parsed = json.loads(written, parse_constant=str)
        if isinstance(parsed, dict):
            return json.dumps(redactor.tree(_legible(parsed)), ensure_ascii=False)
    except (ValueError, RecursionError):
        pass
    return json.dumps({"unparsed": redactor.redact(_legible(written))})


def _legible(value: Any) -> Any:
    """Comes before the redactor, since dropping a hidden character can join the halves of a secret."""
    if isinstance(value, str):
        return strip_hidden(value if value.isascii() else value.encode(errors="replace").decode())
    if isinstance(value, dict):
        return {_legible(key): _legible(item) for key, item in value.items()}
    return list(map(_legible, value)) if isinstance(value, list) else value


def _clip_arguments(arguments: str, size: int) -> str:
    return arguments if size_of(arguments) <= size else json.dumps({"shortened": clip(arguments, size)})


def _messages(steps: list[Step], dialect: Dialect, redactor: Redactor) -> list[Json]:
    messages: list[Json] = []
    used_ids: set[str] = set()
    for step in steps:
        if isinstance(step.said, Reply):
            messages += _reply(step, step.said, dialect, used_ids, redactor)
            continue
        last = messages[-1]["role"] if messages else ""
        if last == "tool" and dialect.prompt_needs_reply_before:
            messages.append({"role": "assistant", "content": "Noted."})
        content = _content(step.said)
        if last == "user":  # many local models insist that the roles alternate
            content = _joined(messages.pop()["content"], content)
        messages.append({"role": "user", "content": content})
    return messages


def _content(prompt: Prompt) -> str | list[Json]:
    text = _said(prompt.text)
    images = [{"type": "image_url", "image_url": {"url": url}} for url in prompt.images]
    return _parts(text) + images if images else text


def _said(text: str) -> str:
    return text if text.strip() else "(nothing)"


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _joined(first: str | list[Json], second: str | list[Json]) -> str | list[Json]:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return _parts(first) + _parts(second)


def _reply(step: Step, reply: Reply, dialect: Dialect, used_ids: set[str], redactor: Redactor) -> Iterator[Json]:
    own = dialect.author is not None and reply.native.get("author") == dialect.author
    calls: list[Json] = []
    for index, call in enumerate(reply.calls):
        # Nine letters and digits suit every vendor. Gemini keeps a signature in its own ids.
        keeps = own and call.id and call.id not in used_ids and redactor.redact(call.id) == call.id
        call_id = call.id if keeps else f"c{step.number:05x}{index:03x}"
        used_ids.add(call_id)
        name = re.sub(r"[^A-Za-z0-9_-]", "_", redactor.redact(call.name))[:64] or "unnamed"
        calls.append({"id": call_id, "type": "function", "function": {"name": name, "arguments": call.arguments}})
    message: Json = {"role": "assistant", "content": _said(reply.text)}
    if calls:
        message |= {"content": reply.text if reply.text.strip() else None, "tool_calls": calls}
    native = reply.native.get("fields") if own else None
    if native and not holds_marker(json.dumps(redactor.tree(native))):  # redacted reasoning would fail its signature
        message |= json.loads(json.dumps(native))
    yield message
    for sent, result in zip(calls, step.results, strict=True):
        yield {"role": "tool", "tool_call_id": sent["id"], "content": _said(result)}


def _mark_cache(message: Json) -> None:
    if message["role"] == "tool":
        message |= _CACHED
    elif message["content"]:
        *earlier, last = _parts(message["content"])
        message["content"] = [*earlier, last | _CACHED]
