"""A Slack that delivers as the real one does, and vendors that often fail."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from typing import Any

from aiohttp import web

from scripts.soak.work import steps
from tests.support.fake_slack import FakeSlack


class RetryingSlack(FakeSlack):
    """Sends an envelope again until it is acknowledged, as Slack does."""

    def __init__(self) -> None:
        super().__init__()
        self.unacknowledged: dict[str, tuple[float, dict[str, Any]]] = {}

    async def send(self, kind: str, payload: dict[str, Any], **extra: Any) -> None:
        envelope = {"type": kind, "envelope_id": f"e{len(self.envelopes)}", "payload": payload, **extra}
        self.envelopes.add(envelope["envelope_id"])
        self.unacknowledged[envelope["envelope_id"]] = 0, envelope

    async def keep_delivering(self) -> None:
        while True:
            for name, (due, envelope) in list(self.unacknowledged.items()):
                if name in self.acks:
                    del self.unacknowledged[name]
                elif self.sockets and due <= time.monotonic():
                    self.unacknowledged[name] = time.monotonic() + 3, envelope
                    await asyncio.gather(self.sockets[-1].send_json(envelope), return_exceptions=True)
            await asyncio.sleep(0.01)


def vendors(rng: random.Random, faults: Counter[str], may_fill_the_disk: bool) -> web.Application:
    """They keep no state, so a step that is asked for twice is the same step. The last vendor never fails."""

    async def complete(request: web.Request) -> web.Response:
        messages = (await request.json())["messages"]
        if request.match_info["vendor"] != "steady" and rng.random() < 0.05:
            faults[fault := rng.choice(["429", "500", "hang", "empty", "drop"])] += 1
            if fault == "drop" and request.transport:
                request.transport.abort()
            await asyncio.sleep(60 if fault == "hang" else 0)
            status = int(fault) if fault.isdigit() else 200
            return web.json_response({"choices": [], "error": {"message": fault}}, status=status)
        await asyncio.sleep(rng.uniform(0.05, 0.5))
        kind, key = re.findall(r"soak-(\w+)-(\d+)", json.dumps(messages))[0]
        results = [m["content"] for m in messages if m["role"] == "tool"]
        misread = kind == "read" and "/workspace" not in str(results)
        message: dict[str, Any] = {"role": "assistant", "content": "No luck." if misread else f"answer-{key}."}
        if to_do := steps(kind, key, may_fill_the_disk=may_fill_the_disk)[len(results) :]:
            function = {"name": to_do[0]["name"], "arguments": json.dumps(to_do[0]["arguments"])}
            calls = [{"id": f"call_{len(results)}", "type": "function", "function": function}]
            message = {"role": "assistant", "tool_calls": calls}
        elif kind == "job" and f"answer-{key}." in json.dumps(messages):
            message["content"] = "The job has ended."
        return web.json_response({"model": "soak", "choices": [{"index": 0, "message": message}]})

    app = web.Application()
    app.router.add_post("/{vendor}/v1/chat/completions", complete)
    return app
