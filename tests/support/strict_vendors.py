"""Loopback vendors in the OpenAI, Anthropic and Gemini formats. Each refuses what the real one refuses."""

import asyncio
import itertools
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

SIGNATURE = "c2lnbmVkIGJ5IHRoZSB2ZW5kb3I="
GEMINI_SKIP = {"skip_thought_signature_validator", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}
TOO_LONG = {
    "openai": "This model's maximum context length is 8192 tokens. Please reduce the length of the messages.",
    "anthropic": "prompt is too long: 210000 tokens > 200000 maximum",
    "gemini": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
}


class Broken(Exception):
    """One of the vendor's rules."""


def require(condition, rule):
    if not condition:
        raise Broken(rule)


@dataclass
class Failure:
    status: int
    message: str = "It failed"
    code: str = "error"
    headers: dict = field(default_factory=dict)


@dataclass
class Script:
    """What one vendor does, and what it saw."""

    fault: Failure | dict | str | None = None  # a dict is the body of a 200; or hang, drip, empty, drop, broken, html
    calls: int = 0  # tool calls in each reply
    window: int = 10**9  # bytes
    largest_body: int = 10**9  # that its proxy lets through
    takes_images: bool = True
    hold: asyncio.Event | None = None
    requests: list = field(default_factory=list)
    headers: dict = field(default_factory=dict)
    broken_rules: list = field(default_factory=list)

    @property
    def seen(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)


def check_openai(body):
    waiting, seen, last = [], set(), None
    mistral = "mistral" in body["model"]
    require(body.get("tools") != [], "tools is empty")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    for message in body["messages"]:
        require(set(message) <= {"role", "content", "tool_calls", "tool_call_id", "name"}, f"fields {set(message)}")
        require("cache_control" not in json.dumps(message), "cache_control is unknown")
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a result without its call")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, "a call without its result")
            require(message.get("content") or message.get("tool_calls"), "an empty message")
        require(not (mistral and last == "tool" and message["role"] == "user"), "user after tool")
        for call in message.get("tool_calls", ()):
            require(re.fullmatch(r"[A-Za-z0-9]{9}" if mistral else r".{1,40}", call["id"]), "a call's id")
            require(call["id"] not in seen, "a repeated id")
            require(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]), "a tool's name")
            waiting.append(call["id"])
            seen.add(call["id"])
        last = message["role"]
    require(not waiting, "a call without its result")


def check_anthropic(body):
    waiting, seen = set(), set()
    require(body["max_tokens"] and body["messages"][0]["role"] == "user", "the first message is the user's")
    require(json.dumps(body).count('"cache_control"') <= 4, "too many cache marks")
    for message in body["messages"]:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        require(blocks, "an empty message")
        require({block.get("tool_use_id") for block in blocks[: len(waiting)]} == waiting, "results come first")
        require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "a result without its call")
        waiting = set()
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "an empty text block")
            require(block["type"] != "thinking" or block["signature"] == SIGNATURE, "an invalid signature")
            if block["type"] == "tool_use":
                require(re.fullmatch(r"[\w-]+", block["id"]) and block["id"] not in seen, "a call's id")
                require(isinstance(block["input"], dict) and "tools" in body, "a call's input")
                waiting.add(block["id"])
                seen.add(block["id"])
    require(not waiting, "a call without its result")


def check_gemini(body):
    waiting, last = [], None
    for content in body["contents"]:
        parts = [{re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in part.items()} for part in content["parts"]]
        require(parts, "no parts")
        require([p["functionResponse"]["name"] for p in parts if "functionResponse" in p] == waiting, "results")
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            require(last == "user", "a call follows the user or a result")
            require(calls[0].get("thoughtSignature") in {SIGNATURE, *GEMINI_SKIP}, "a call lacks its signature")
        waiting, last = [part["functionCall"]["name"] for part in calls], content.get("role", "user")
    require(not waiting, "a call without its result")


def reply_openai(text, ids):
    function = {"name": "run_shell", "arguments": '{"command": "ls"}'}
    message = {"role": "assistant", "content": text}
    if ids:
        message["tool_calls"] = [{"id": f"{n:09d}", "type": "function", "function": function} for n in ids]
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}] if text else []
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, "usage": usage}


def reply_anthropic(text, ids):
    blocks = [{"type": "thinking", "thinking": "mulling", "signature": SIGNATURE}, {"type": "text", "text": text}]
    blocks += [
        {"type": "tool_use", "id": f"toolu_{n:040}", "name": "run_shell", "input": {"command": "ls"}} for n in ids
    ]
    head = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    return head | {"content": blocks if text else [], "usage": {"input_tokens": 1000, "output_tokens": 100}}


def reply_gemini(text, ids):
    calls = [{"functionCall": {"name": "run_shell", "args": {"command": "ls"}}} for _ in ids]
    if calls:
        calls[0]["thoughtSignature"] = SIGNATURE
    content = {"role": "model", "parts": [{"text": text}, *calls] if text else []}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


FORMATS = {
    "openai": (check_openai, reply_openai),
    "anthropic": (check_anthropic, reply_anthropic),
    "gemini": (check_gemini, reply_gemini),
}


def stream_response(text, whole):
    """The Responses API, which a subscription always streams."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    events = [
        {
            "type": "response.output_text.delta",
            "item_id": "msg_1",
            "output_index": 0,
            "content_index": 0,
            "delta": text,
        },
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"output": [item], "usage": usage}},
    ]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events[: None if whole else 1])
    return web.Response(text=body, content_type="text/event-stream")


def refusal(failure):
    error = {"message": failure.message, "type": failure.code, "code": failure.code}
    return web.json_response({"type": "error", "error": error}, status=failure.status, headers=failure.headers)


class StrictVendors:
    def __init__(self):
        self.scripts = defaultdict(Script)
        self._serial = itertools.count(1)
        self.app = web.Application(client_max_size=2**28)
        self.app.router.add_post("/{name}/{path:.*}", self._handle)

    async def _handle(self, request):
        name, body = request.match_info["name"], await request.json()
        if request.path.endswith("/responses"):
            self.scripts[name].headers = dict(request.headers)
            return stream_response(f"from {name}", whole=not self.scripts[name].fault)
        kind = "gemini" if "contents" in body else "anthropic" if request.path.endswith("/messages") else "openai"
        script, (check, reply) = self.scripts[name], FORMATS[kind]
        script.requests.append(body)
        script.headers, fault = dict(request.headers), script.fault
        if script.hold:
            await script.hold.wait()
        if isinstance(fault, Failure):
            return refusal(fault)
        if isinstance(fault, dict):
            return web.json_response(fault)
        if fault and fault != "empty":
            return await self._misbehave(request, fault)
        try:
            check(body)
        except Broken as rule:
            script.broken_rules.append(str(rule))
            return refusal(Failure(400, str(rule), "invalid_request_error"))
        if request.content_length > script.largest_body:
            return web.Response(status=413, text="<h1>413 Request Entity Too Large</h1>", content_type="text/html")
        if request.content_length > script.window:
            return refusal(Failure(400, TOO_LONG[kind], "invalid_request_error"))
        if not script.takes_images and "image_url" in script.seen:
            return refusal(Failure(400, "image_url is only supported by certain models.", "invalid_request_error"))
        ids = [next(self._serial) for _ in range(script.calls)]
        return web.json_response(reply("" if fault else f"from {name}", ids))

    async def _misbehave(self, request, fault):
        if fault == "html":
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        if fault == "hang":
            await asyncio.Event().wait()
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        if fault != "drop":
            await response.prepare(request)
            await response.write(b'{"id": ')
        while fault == "drip":
            await response.write(b" ")
            await asyncio.sleep(0.02)
        request.transport.close()
        return response
