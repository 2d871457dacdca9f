"""Loads LiteLLM on first use, set up to fetch nothing and to log nothing."""

import gc
import logging
import os
import sys
import warnings
from collections.abc import Hashable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # fetch nothing at import
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",  # read no .env file
    "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER": "true",  # the HTTP path of its other vendors, which is quicker
}
_CHAT_MODES = ("chat", "responses", "completion")


@cache
def load_litellm() -> Any:
    """Import LiteLLM. This takes seconds, so call it in a thread."""
    os.environ.update(_ENVIRONMENT)
    gc.collect()
    gc.disable()  # what is loaded lives for ever, so no collection need walk it, now or later
    try:
        _load_httpx_alone()
        import litellm
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 3, 3)  # fewer collections in a burst, yet soon enough for the cycles of each call
        gc.enable()
    _shrink(litellm.model_cost)
    litellm.suppress_debug_info = True
    litellm.drop_params = litellm.modify_params = True  # adapt a request to each model instead of raising
    litellm.disable_token_counter = True  # vendors report their own counts
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):  # its own handler would bypass the redactor
        logging.getLogger(name).disabled = True
    warnings.filterwarnings("ignore", module="pydantic")  # about LiteLLM's own types
    return litellm


def _shrink(models: dict[str, dict[str, Any]]) -> None:
    """A third of LiteLLM's list is for images, video and sound, and each row has its own copy of the same values."""
    first = lru_cache(None, typed=True)(lambda value: value)
    for name, facts in list(models.items()):
        if facts.get("mode", "chat") not in _CHAT_MODES:
            del models[name]
            continue
        shared = {first(key): first(fact) if isinstance(fact, Hashable) else fact for key, fact in facts.items()}
        facts.clear()
        facts.update(shared)


def _load_httpx_alone() -> None:
    """If click can be imported, httpx also loads its own command line, with 4 MB of rich and pygments."""
    sys.modules.setdefault("click", None)  # type: ignore[arg-type]  # None makes the import fail
    try:
        import_module("httpx")
    finally:
        if sys.modules["click"] is None:
            del sys.modules["click"]
