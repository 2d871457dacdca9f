"""LiteLLM, loaded on first use and set up to do only what is needed of it."""

import asyncio
import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from typing import Any, TypeVar
from weakref import WeakSet

_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # fetch nothing at import
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",  # read no .env file
    "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER": "true",  # the HTTP path of its other vendors, not OpenAI's SDK
}
_LOOK_UP_SECONDS = 3
_DIRECT = ("openai/", "anthropic/", "gemini/")  # others may log in or ask about the model first
T = TypeVar("T")


class _LazyTokenizer:
    """LiteLLM hands every vendor a tokenizer of 45 MB, which few of them use."""

    def __getattr__(self, name: str) -> Any:
        from litellm._lazy_imports import get_default_encoding

        return getattr(get_default_encoding(), name)


class _Workers(ThreadPoolExecutor):
    """LiteLLM builds each request in the loop's default executor. If that never waits, a thread only costs time."""

    def __init__(self, build: Callable[..., Any]) -> None:
        super().__init__()
        self._build = build

    def submit(self, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        match work:
            case partial(args=(partial(func=self._build, keywords={"model": str(model)}),)) if model.startswith(
                _DIRECT
            ):
                done: Future[T] = Future()
                done.set_result(work())
                return done
        return super().submit(work, *args, **kwargs)


class Library:
    def __init__(self) -> None:
        os.environ.update(_ENVIRONMENT)
        # httpx's optional command line would load rich and pygments.
        sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
        import litellm
        from litellm._internal_context import is_internal_call
        from litellm.litellm_core_utils.litellm_logging import Logging
        from litellm.llms.custom_httpx.http_handler import HTTPHandler

        _share_strings(litellm.model_cost)
        litellm.suppress_debug_info = True
        litellm.drop_params = litellm.modify_params = True  # adapt a request to each model instead of raising
        litellm.disable_token_counter = True  # vendors report their own counts
        litellm.main.encoding = _LazyTokenizer()
        # It asks an Ollama server about a model with this blocking client, which by default waits 100 minutes.
        litellm.module_level_client = HTTPHandler(timeout=_LOOK_UP_SECONDS)
        for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):  # its own handler would bypass the redactor
            logging.getLogger(name).disabled = True
        warnings.filterwarnings("ignore", module="pydantic")  # about LiteLLM's own types
        self.litellm: Any = litellm
        self._loops: WeakSet[asyncio.AbstractEventLoop] = WeakSet()
        self._is_internal_call = is_internal_call
        skipped = dict.fromkeys(("pre_call", "post_call", "response_cost_calculator"), lambda *args, **kwargs: None)
        self._call_log = type("CallLog", (Logging,), skipped)

    async def complete(self, model: str, **request: Any) -> Any:
        """One dial, without the logging and pricing that are meant for callbacks, since there are none.

        No Router: with its retries, cooldowns and fallbacks off it would only add half again to each call's cost.
        """
        if (loop := asyncio.get_running_loop()) not in self._loops:
            self._loops.add(loop)
            loop.set_default_executor(_Workers(self.litellm.main.completion))
        log = self._call_log(model, request["messages"], False, "acompletion", datetime.now(), "", "")
        token = self._is_internal_call.set(True)
        try:
            return await self.litellm.acompletion(model=model, max_retries=0, litellm_logging_obj=log, **request)
        finally:
            self._is_internal_call.reset(token)

    async def close_connections(self) -> None:
        await self.litellm.close_litellm_async_clients()
        self.litellm.in_memory_llm_clients_cache.flush_cache()


def _share_strings(models: dict[str, dict[str, Any]]) -> None:
    """Each of the thousands of listed models comes with its own copy of every field's name."""
    for name, fields in models.items():
        models[name] = {sys.intern(k): sys.intern(v) if isinstance(v, str) else v for k, v in fields.items()}


@cache
def load_library() -> Library:
    """Takes seconds: call it in a thread."""
    with _importing():
        return Library()


@contextmanager
def _importing() -> Iterator[None]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)  # the event loop waits this long for its turn after each system call
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # what was loaded lives for ever, so no collection need walk it
        gc.enable()
        sys.setswitchinterval(interval)
