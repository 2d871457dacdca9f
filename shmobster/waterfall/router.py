"""Calls one rung's accounts through a LiteLLM Router, which holds each to its `rpm` and `tpm`."""

import time
import uuid
from collections.abc import Callable
from typing import Any

import anyio

from shmobster.settings.vendor import Vendor
from shmobster.waterfall.failures import CallError, Failure, diagnose_exception
from shmobster.waterfall.models import OLLAMA, ModelFacts
from shmobster.waterfall.responses import screen_response, watched_exchange
from shmobster.waterfall.wire import Json

# These go through OpenAI's SDK, and get our HTTP client from a setting of LiteLLM's. The rest take it with each call.
_THROUGH_THE_SDK = {"azure", "azure_text", "text-completion-openai", "text-completion-inception"}
_LONGEST_CALL = 10  # timeouts


class RungRouter:
    """A Router with one deployment for each account. Its retries, fallbacks and cooldowns are off."""

    def __init__(self, litellm: Any, vendor: Vendor, facts: ModelFacts, clock: Callable[[], float]) -> None:
        self._litellm, self._timeout, self._clock = litellm, vendor.timeout, clock
        accounts = vendor.each_account()
        self._names = [uuid.uuid4().hex for _ in accounts]
        self._limited = any(account.rpm or account.tpm for account in accounts)
        self._router = litellm.Router(
            model_list=[
                {"model_name": name, "model_info": {"id": name}, "litellm_params": _parameters(account, facts)}
                for name, account in zip(self._names, accounts, strict=True)
            ],
            num_retries=0,
            disable_cooldowns=True,
            optional_pre_call_checks=["enforce_model_rate_limits"] if self._limited else None,
        )
        self._always_streams = facts.provider == "chatgpt"  # and LiteLLM collects the stream itself
        self._http = litellm.AsyncHTTPHandler(event_hooks={"response": [screen_response]})
        self._client_field = {} if facts.provider in _THROUGH_THE_SDK else {"client": self._http}
        if facts.provider in _THROUGH_THE_SDK:
            litellm.aclient_session = self._http.client

    async def call(self, account: int, fields: Json, on_progress: Callable[[], None], *, stream: bool) -> Any:
        """Dial once, and return LiteLLM's response. Raises CallError."""
        fields = fields | {"model": self._names[account]} | self._client_field
        on_progress()
        with (
            anyio.move_on_after(_LONGEST_CALL * self._timeout),
            watched_exchange(self._clock(), on_progress) as exchange,
        ):
            try:
                if stream and not self._always_streams:
                    return await self._streamed(fields, on_progress)
                return await self._router.acompletion(**fields)
            except Exception as raised:
                error = exchange.error or diagnose_exception(raised, self._clock())
                if self._limited and not exchange.answered and "Model rate limit exceeded" in str(raised):
                    error = CallError(Failure.AT_OWN_LIMIT, stated_wait=60 - time.time() % 60)  # it counts by the clock
                raise error from None
        raise CallError(Failure.TIMEOUT)

    def retire(self) -> None:
        """Take the Router out of LiteLLM's global lists. Calls that are under way finish."""
        self._router.retire()

    async def close(self) -> None:
        """Close the connections."""
        self.retire()
        await self._http.close()
        await self._litellm.close_litellm_async_clients()

    async def _streamed(self, fields: Json, on_progress: Callable[[], None]) -> Any:
        """Collect a streamed reply."""
        stream = await self._router.acompletion(**fields, stream=True, stream_options={"include_usage": True})
        chunks = []
        try:
            async for chunk in stream:
                chunks.append(chunk)
                on_progress()
        finally:
            with anyio.move_on_after(1, shield=True):
                await stream.aclose()
        response = await anyio.to_thread.run_sync(self._litellm.stream_chunk_builder, chunks)
        if details := _reasoning_details(chunks):
            response.choices[0].message.reasoning_details = details
        return response


def _reasoning_details(chunks: list[Any]) -> list[Json]:
    """Join the pieces of OpenRouter's reasoning, which LiteLLM leaves out of a collected stream."""
    details: list[Json] = []
    for choice in (choice for chunk in chunks for choice in chunk.choices):
        for piece in getattr(choice.delta, "reasoning_details", None) or ():
            key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type"))
            if key and details and all(details[-1].get(name) == piece.get(name) for name in ("type", "index")):
                joined = (details[-1].get(key) or "") + (piece.get(key) or "")
                details[-1] |= {name: value for name, value in piece.items() if value} | {key: joined}
            else:
                details.append(dict(piece))
    return details


def _parameters(account: Vendor, facts: ModelFacts) -> Json:
    # Given no key, LiteLLM would send a local server the real vendor's key from the environment.
    stand_in = "none" if account.api_base and facts.provider in ("openai", "anthropic", "gemini") else None
    parameters = account.model_dump(include={"api_base", "api_version", "reasoning_effort", "rpm", "tpm"}) | {
        "model": facts.name,
        "api_key": account.key or stand_in,
        "extra_headers": account.header_values or None,
        "timeout": _LONGEST_CALL * account.timeout,  # ours comes first: this one is per read, so a drip outlasts it
        "max_retries": 0,
    }
    if facts.provider == OLLAMA:  # left to itself, it silently drops all but 4,096 tokens
        parameters |= {"num_ctx": facts.window, "extra_body": {"truncate": False}}
    return {name: value for name, value in parameters.items() if value is not None} | account.options
