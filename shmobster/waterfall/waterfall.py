"""The ordered walk over the vendors."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

import anyio

from shmobster.errors import VendorError
from shmobster.redactor.hidden import strip_hidden
from shmobster.settings.live import LiveSettings
from shmobster.settings.vendor import Vendor
from shmobster.store.database import Store
from shmobster.waterfall.history import Prompt, Question, Reply, ToolCall

COOL_SECONDS = 60


def _load_litellm() -> Any:
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def _messages(question: Question) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = [{"role": "system", "content": question.system}]
    calls: tuple[ToolCall, ...] = ()
    for entry in question.history:
        if isinstance(entry, Prompt):
            messages.append({"role": "user", "content": strip_hidden(entry.text)})
        elif isinstance(entry, Reply):
            calls = entry.calls
            wire = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}} for c in calls
            ]
            messages.append({"role": "assistant", "content": entry.text} | ({"tool_calls": wire} if wire else {}))
        else:
            for call, text in zip(calls, entry.texts, strict=True):
                messages.append({"role": "tool", "tool_call_id": call.id, "content": strip_hidden(text)})
    return messages


class Waterfall:
    def __init__(self, settings: LiveSettings, store: Store, tell_operator: Callable[[str], Awaitable[None]]) -> None:
        self._settings, self._store, self._tell_operator = settings, store, tell_operator
        self._routers: dict[Vendor, Any] = {}
        self._not_before: dict[Vendor, float] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Waterfall"]:
        yield self

    async def warm(self) -> None:
        """Load LiteLLM, which takes seconds, ahead of the first question."""
        await anyio.to_thread.run_sync(_load_litellm)

    def status(self, channel: str) -> list[str]:
        now = self._store.clock()
        vendors = self._settings.config.waterfall
        return [f"{v.name}: {'cooling' if self._not_before.get(v, 0) > now else 'ready'}" for v in vendors]

    async def complete(self, question: Question) -> Reply:
        for vendor in self._settings.config.waterfall:
            if self._not_before.get(vendor, 0) <= self._store.clock():
                try:
                    return await self._dial(vendor, question)
                except Exception:
                    self._not_before[vendor] = self._store.clock() + COOL_SECONDS
        raise VendorError("No model vendor is answering right now.")

    async def _dial(self, vendor: Vendor, question: Question) -> Reply:
        if vendor not in self._routers:
            litellm = await anyio.to_thread.run_sync(_load_litellm)
            key = vendor.api_key.get_secret_value() if vendor.api_key else None
            params = {"model": vendor.model, "api_base": vendor.api_base, "api_key": key}
            models = [{"model_name": vendor.name, "litellm_params": params}]
            self._routers[vendor] = litellm.Router(model_list=models, num_retries=0, disable_cooldowns=True)
        with anyio.fail_after(vendor.timeout):
            response = await self._routers[vendor].acompletion(
                model=vendor.name,
                messages=self._store.redactor.tree(_messages(question)),
                tools=[{"type": "function", "function": asdict(tool)} for tool in question.tools],
                tool_choice="none" if question.must_answer else "auto",
            )
        message = response.choices[0].message
        calls = tuple(ToolCall(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ())
        return Reply(message.content or "", calls, vendor.name)
