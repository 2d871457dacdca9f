"""What is known of a rung's model: its limits, its price, and the dialect that it speaks."""

import os
from dataclasses import dataclass
from typing import Any

from shmobster.settings.vendor import Vendor
from shmobster.waterfall.failures import CallError, Failure
from shmobster.waterfall.wire import Dialect

OLLAMA = "ollama_chat"
_UNKNOWN_WINDOW = 128_000
_OLLAMA_WINDOW = 32_768  # Ollama sets memory aside for all of it, so a model's whole window may not fit
_MAX_REPLY_TOKENS = 16_384
_LOOK_UP_SECONDS = 5
_FREE = (OLLAMA, "lm_studio", "chatgpt")  # nothing is charged by the token


@dataclass(frozen=True)
class ModelFacts:
    """A rung's settings, completed from LiteLLM's list or from the model's server."""

    provider: str
    name: str  # as LiteLLM takes it
    window: int
    max_reply: int | None
    prices: tuple[float, float] | None  # dollars for a token sent and a token received
    dialect: Dialect


def look_up(litellm: Any, vendor: Vendor) -> ModelFacts:
    """Gather the facts. This may ask an Ollama server, so call it in a thread."""
    provider, _, name = vendor.model.partition("/")
    if not name:
        name, provider = litellm.get_llm_provider(vendor.model)[:2]
    if provider in ("ollama", OLLAMA):  # plain `ollama/` would only imitate tool calls
        provider, info = OLLAMA, _ask_ollama(vendor.each_account()[0], name)
        # LiteLLM asks the server about an unlisted model at each call, on the event loop and with no timeout.
        litellm.register_model({f"{OLLAMA}/{name}": {"litellm_provider": OLLAMA, "mode": "chat"}})
    else:
        try:
            info = litellm.get_model_info(name, provider)
        except Exception:  # LiteLLM's way to say that it does not list the model
            info = {}
    window = vendor.context_window or info.get("max_input_tokens") or _UNKNOWN_WINDOW
    longest = info.get("max_output_tokens")
    max_reply = vendor.max_tokens or (longest and min(longest, _MAX_REPLY_TOKENS, window // 4))
    return ModelFacts(
        provider,
        f"{OLLAMA}/{name}" if provider == OLLAMA else vendor.model,
        window,
        None if provider == "chatgpt" else max_reply,  # a subscription refuses any limit
        _prices(vendor, provider, info),
        _dialect(vendor, provider, info),
    )


def _prices(vendor: Vendor, provider: str, info: dict[str, Any]) -> tuple[float, float] | None:
    if vendor.input_price is not None and vendor.output_price is not None:
        return vendor.input_price / 1e6, vendor.output_price / 1e6
    if (info.get("input_cost_per_token") or 0) > 0:
        return info["input_cost_per_token"], info.get("output_cost_per_token") or 0
    return (0, 0) if provider in _FREE else None


def _dialect(vendor: Vendor, provider: str, info: dict[str, Any]) -> Dialect:
    listed_without_images = info.get("max_input_tokens") and not info.get("supports_vision")
    is_deepseek = provider == "deepseek" or (provider == "openai" and "deepseek" in (vendor.api_base or ""))
    return Dialect(
        author=f"{vendor.name} {vendor.model}",
        images=not listed_without_images if vendor.images is None else vendor.images,
        is_claude=provider == "anthropic" or (provider != "openai" and "claude" in vendor.model),
        is_gemini=provider in ("gemini", "vertex_ai"),
        is_deepseek=is_deepseek,
        is_mistral="stral" in vendor.model.lower(),  # Mistral, Codestral, Devstral, Magistral
    )


def _ask_ollama(vendor: Vendor, name: str) -> dict[str, Any]:
    """Describe an Ollama model as LiteLLM's list would."""
    import httpx

    base = (vendor.api_base or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434").rstrip("/")
    headers = vendor.header_values | ({"Authorization": f"Bearer {vendor.key}"} if vendor.key else {})
    try:
        response = httpx.post(
            f"{base.removesuffix('/api/chat')}/api/show",
            json={"model": name},
            headers=headers,
            timeout=min(vendor.timeout, _LOOK_UP_SECONDS),
        )
        shown = response.json()
    except httpx.HTTPError as error:
        raise CallError(Failure.UNREACHABLE, str(error)) from None
    except ValueError:  # a proxy in front of it may pass on only the chat
        shown = {}
    if response.status_code == 404 and "error" in shown:
        raise CallError(Failure.NO_MODEL, f"{shown['error']}; run `ollama pull {name}`")
    windows = [size for key, size in shown.get("model_info", {}).items() if key.endswith(".context_length")]
    return {
        "max_input_tokens": min([_OLLAMA_WINDOW, *windows]),
        "max_output_tokens": _MAX_REPLY_TOKENS,
        "supports_vision": "vision" in shown.get("capabilities", ["vision"]),
    }
