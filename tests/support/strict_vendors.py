"""Loopback vendors that speak the format that they are named after, else OpenAI's, and refuse what breaks it."""

import asyncio
import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.servers import until
from tests.support.vendor_formats import FORMATS, TOO_LONG, Broken, as_events


@dataclass
class Failure:
    status: int
    message: str = "It failed"
    code: str = "error"
    headers: dict = field(default_factory=dict)


@dataclass
class Script:
    """What one vendor does, and what it saw."""

    # A 200's body or events; hang, slow, late, queued, drip, empty, drop, broken or html; or a function that chooses.
    fault: object = None
    next_faults: list = field(default_factory=list)  # one for each request, before `fault` applies
    calls: int = 0  # tool calls in each reply
    window: int = 10**9  # bytes
    largest_body: int = 10**9  # that its proxy lets through
    takes_images: bool = True
    hold: asyncio.Event | None = None
    hung: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    headers: dict = field(default_factory=dict)
    broken_rules: list = field(default_factory=list)

    @property
    def seen(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def streamed(events):
    return web.Response(text="".join(map(event, events)), content_type="text/event-stream")


def refusal(failure):
    error = {"message": failure.message, "type": failure.code, "code": failure.code}
    return web.json_response({"type": "error", "error": error}, status=failure.status, headers=failure.headers)


class StrictVendors:
    def __init__(self):
        self.scripts = defaultdict(Script)
        self._serial = itertools.count(1)
        self.app = web.Application(client_max_size=2**28)
        self.app.router.add_post("/token", self._token)
        self.app.router.add_post("/{name}/{path:.*}", self._handle)

    async def _handle(self, request):
        name, body = request.match_info["name"], await request.json()
        kind = name if name in FORMATS else "openai"
        script, (check, reply) = self.scripts[name], FORMATS[kind]
        if request.path.endswith("/api/show"):
            return web.json_response({"capabilities": ["tools", "vision"], "model_info": {"a.context_length": 262_144}})
        script.requests.append(body)
        seen = self._total_requests()
        script.headers, fault = (
            request.headers.copy(),
            script.next_faults.pop(0) if script.next_faults else script.fault,
        )
        if callable(fault):
            fault = fault(body, request.headers)
        if script.hold:
            await script.hold.wait()
        if isinstance(fault, Failure):
            return refusal(fault)
        if isinstance(fault, list):
            return streamed(fault)
        if isinstance(fault, dict):
            return web.json_response(fault)
        if fault == "late":  # a whole reply, once the bot has given up waiting and asked again
            await until("another call", lambda: self._total_requests() > seen)
            fault = None
        if fault == "queued":  # behind the calls that hang, as at a server with one slot
            await until("a free slot", lambda: not any(one.transport for one in script.hung))
            fault = None
        if fault == "hang":
            script.hung.append(request)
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
        answer = reply("" if fault else f"from {name}", ids)
        if kind != "ollama" and (body.get("stream") or "streamGenerateContent" in request.path):
            return streamed(as_events(answer))
        return web.json_response(answer)

    def _total_requests(self):
        return sum(len(script.requests) for script in self.scripts.values())

    async def _token(self, request):
        return web.json_response({"access_token": "granted", "expires_in": 3600, "token_type": "Bearer"})

    async def _slowly(self, request):
        """A reply that takes longer than a second, word by word. Unless it is streamed, nothing comes."""
        if not (await request.json()).get("stream"):
            await asyncio.Event().wait()
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        for _ in range(25):
            await response.write(event(head | {"choices": [{"index": 0, "delta": {"content": "la"}}]}).encode())
            await asyncio.sleep(0.05)
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        last = head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}
        await response.write(f"{event(last)}data: [DONE]\n\n".encode())
        return response

    async def _misbehave(self, request, fault):
        if fault == "slow":
            return await self._slowly(request)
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
