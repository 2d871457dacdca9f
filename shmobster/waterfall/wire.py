"""Writes a question as chat messages that any vendor accepts, whichever vendors wrote its history.

An entry is written the same way in every request, so that each request begins with the one before it. Whatever was
changed to get a reply is noted in that reply's `native`, and is changed alike from then on.
"""

import hashlib
import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from shmobster.redaction import Redactor, holds_marker
from shmobster.redaction.hidden import strip_hidden
from shmobster.waterfall.history import Entry, Prompt, Question, Reply, ToolResults

Json = dict[str, Any]
_CACHED = {"cache_control": {"type": "ephemeral"}}
_MAX_IMAGES, _MAX_IMAGE_BYTES = 20, 18_000_000  # in one request, within every vendor's limits
_NO_RESULT = "No result was recorded for this call."
_NO_IMAGES = "\n<note>{} attached image(s) could not be shown to this model. Say so if it matters.</note>"
_parsed = lru_cache(16)(json.loads)  # so that the calls under way share the words of their tools


@dataclass(frozen=True)
class Dialect:
    """What one model must be sent."""

    author: str  # the model whose own call ids and reasoning go back to it
    images: bool
    is_claude: bool = False  # caches only when asked, and binds its reasoning to all that came before it
    is_gemini: bool = False  # signs its replies
    is_deepseek: bool = False  # wants reasoning on every reply, and refuses `tool_choice` while it reasons
    is_mistral: bool = False  # refuses a prompt right after a result


@dataclass(frozen=True)
class Repairs:
    """What is changed in a request after the model failed to answer it."""

    reminder: str = ""
    without_images: bool = False
    without_reasoning: bool = False


@dataclass(frozen=True)
class Request:
    """A question in one model's dialect."""

    fields: Json  # as LiteLLM takes them
    native: Json  # what its reply must remember of it
    has_images: bool
    has_reasoning: bool


def write_request(question: Question, dialect: Dialect, repairs: Repairs, redactor: Redactor) -> Request:
    """Write the whole question. No text is left out or cut."""
    functions = ", ".join(f'{{"type": "function", "function": {tool.as_json}}}' for tool in question.tools)
    tools = redactor.redact(f"[{functions}]")
    native: Json = {"author": dialect.author} | {name: value for name, value in vars(repairs).items() if value}
    history = question.history
    natives = [entry.native if isinstance(entry, Reply) else {} for entry in history] + [native]

    def since(repair: str) -> int:
        """The place of the latest reply that this model gave only after that repair."""
        return max((n for n, it in enumerate(natives) if it.get(repair) and it["author"] == dialect.author), default=0)

    shown = _shown_images(history, since("without_images")) if dialect.images else set()
    reasoning_from = since("without_reasoning")
    writer = _Writer(dialect, redactor, question.system, tools)
    for number, entry in enumerate(history):
        if isinstance(entry, Prompt):
            images = [url for index, url in enumerate(entry.images) if (number, index) in shown]
            missing = len(entry.images) - len(images)
            writer.add_prompt(entry.text + (_NO_IMAGES.format(missing) if missing else ""), images)
        elif isinstance(entry, Reply):
            following = history[number + 1] if number + 1 < len(history) else None
            results = following.texts if isinstance(following, ToolResults) else ()
            writer.add_reply(number, entry, results, with_reasoning=number >= reasoning_from)
    if repairs.reminder:
        writer.add_prompt(repairs.reminder)
    if dialect.is_claude:
        native["follows"] = writer.digest()
        _mark_cache(writer.messages[0])
        _mark_cache(writer.messages[-1])
    fields: Json = {"messages": writer.messages}
    if question.tools:
        fields["tools"] = _copied(_parsed(tools))
        if question.must_answer and not dialect.is_deepseek:
            fields["tool_choice"] = "none"
    return Request(fields, native, bool(shown), writer.has_reasoning)


def _copied(value: Any) -> Any:
    """Copy the dicts and lists, which LiteLLM changes in place. `deepcopy` takes four times as long."""
    if isinstance(value, dict):
        return {key: item if isinstance(item, str) else _copied(item) for key, item in value.items()}
    return list(map(_copied, value)) if isinstance(value, list) else value


def _shown_images(history: Sequence[Entry], start: int) -> set[tuple[int, int]]:
    """Choose the newest images. Half go at a time, since each such change loses the vendor's cache."""
    kept: deque[tuple[int, int, int]] = deque()

    def fits(share: float) -> bool:
        return len(kept) <= _MAX_IMAGES * share and sum(size for *_, size in kept) <= _MAX_IMAGE_BYTES * share

    for number, entry in enumerate(history[start:], start):
        if isinstance(entry, Prompt) and entry.images:
            kept += [(number, n, len(url)) for n, url in enumerate(entry.images) if len(url) <= _MAX_IMAGE_BYTES]
            share = 1 if fits(1) else 0.5
            while not fits(1 if not kept or kept[0][0] == number else share):
                kept.popleft()
    return {(number, index) for number, index, _ in kept}


class _Writer:
    def __init__(self, dialect: Dialect, redactor: Redactor, system: str, tools: str) -> None:
        self._dialect, self._redactor = dialect, redactor
        self.messages: list[Json] = [{"role": "system", "content": self._clean(system)}] if system else []
        self.has_reasoning = False
        self._call_ids: set[str] = set()
        self._hash, self._hashed = hashlib.sha256(tools.encode()), 0

    def digest(self) -> str:
        """Identify the tools and the messages so far."""
        for message in self.messages[self._hashed :]:
            self._hash.update(json.dumps([message["content"], message.get("tool_calls")]).encode())
        self._hashed = len(self.messages)
        return self._hash.hexdigest()

    def add_prompt(self, text: str, images: Sequence[str] = ()) -> None:
        last = self.messages[-1]["role"] if self.messages else ""
        if last == "tool" and self._dialect.is_mistral:
            self.messages.append({"role": "assistant", "content": "Noted."})
        content: str | list[Json] = self._clean(text)
        if images or self._dialect.is_claude:  # a cache mark needs parts, and the form must outlast the mark
            content = _parts(content) + [{"type": "image_url", "image_url": {"url": url}} for url in images]
        if last == "user":  # many local models insist that the roles alternate
            content = _joined(self.messages.pop()["content"], content)
        self.messages.append({"role": "user", "content": content})

    def add_reply(self, number: int, reply: Reply, results: Sequence[str], *, with_reasoning: bool) -> None:
        if reminder := reply.native.get("reminder"):
            self.add_prompt(reminder)
        own = with_reasoning and reply.native.get("author") == self._dialect.author
        calls = []
        for index, call in enumerate(reply.calls):
            # Nine letters and digits suit every vendor. Gemini keeps a signature in its own ids.
            keeps = own and call.id and call.id not in self._call_ids and self._clean(call.id) == call.id
            call_id = call.id if keeps else f"c{number:05x}{index:03x}"
            self._call_ids.add(call_id)
            name = re.sub(r"[^A-Za-z0-9_-]", "_", self._redactor.redact(call.name))[:64] or "unnamed"
            function = {"name": name, "arguments": self._arguments(call.arguments)}
            calls.append({"id": call_id, "type": "function", "function": function})
        message: Json = {"role": "assistant", "content": self._clean(reply.text)}
        if calls:
            message |= {"content": message["content"] if reply.text.strip() else None, "tool_calls": calls}
        if self._dialect.is_deepseek:
            message["reasoning_content"] = " "
        self.messages.append(message | (self._reasoning(reply) if own else {}))
        for sent, result in zip(calls, [*results, *[_NO_RESULT] * len(calls)], strict=False):
            self.messages.append({"role": "tool", "tool_call_id": sent["id"], "content": self._clean(result)})

    def _reasoning(self, reply: Reply) -> Json:
        """Return a reply's reasoning, unless its signature would no longer hold."""
        fields = reply.native.get("fields")
        if not fields or (self._dialect.is_claude and reply.native.get("follows") != self.digest()):
            return {}
        copy: Json = self._redactor.tree(fields)
        if holds_marker(json.dumps(copy)):
            return {}
        self.has_reasoning = True
        return copy

    def _clean(self, text: str) -> str:
        clean = self._redactor.redact(_legible(text))
        return clean if clean.strip() else "(nothing)"

    def _arguments(self, written: str) -> str:
        """Make a call's arguments a JSON object, since some vendors refuse a history with anything else."""
        try:
            parsed = json.loads(written, parse_constant=str)
            if isinstance(parsed, dict):
                return json.dumps(self._redactor.tree(_legible(parsed)), ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
        return json.dumps({"unparsed": self._clean(written)})


def _legible(value: Any) -> Any:
    """Drop hidden characters. This comes before the redactor, since it can join the halves of a secret."""
    if isinstance(value, str):
        return strip_hidden(value if value.isascii() else value.encode(errors="replace").decode())
    if isinstance(value, dict):
        return {_legible(key): _legible(item) for key, item in value.items()}
    return list(map(_legible, value)) if isinstance(value, list) else value


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _joined(first: str | list[Json], second: str | list[Json]) -> str | list[Json]:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return _parts(first) + _parts(second)


def _mark_cache(message: Json) -> None:
    if message["role"] == "tool":
        message |= _CACHED
    elif message["content"]:
        *earlier, last = _parts(message["content"])
        message["content"] = [*earlier, last | _CACHED]
