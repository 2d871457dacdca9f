"""The line to one vendor: what is known of its model, and one call."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from shmobster.redaction import Redactor
from shmobster.settings.vendor import Vendor
from shmobster.waterfall.faults import Fault, Trouble, diagnose
from shmobster.waterfall.fitting import BYTES_PER_TOKEN
from shmobster.waterfall.history import Question, Reply
from shmobster.waterfall.library import load_library
from shmobster.waterfall.patience import patience
from shmobster.waterfall.spending import Usage
from shmobster.waterfall.wire import Dialect, Request, read_reply, write_request

log = logging.getLogger(__name__)
UNKNOWN_WINDOW = 128_000
MAX_REPLY_TOKENS = 16_384
_MAX_DIALS = 5  # for one question, each with less than the one before
_SHORT_HISTORY = 48_000  # bytes: no shorter history would mend a rejected request
_FREE = ("ollama", "ollama_chat", "lm_studio", "chatgpt")  # nothing is charged by the token
_CUT_OFF = "\n\n(This answer was cut off at the model's length limit.)"


@dataclass(frozen=True)
class _Model:
    provider: str
    window: int | None
    max_reply: int | None
    images: bool | None
    priced: bool


def _look_up(litellm: Any, vendor: Vendor) -> _Model:
    name, provider = litellm.get_llm_provider(vendor.model)[:2] if "/" not in vendor.model else _split(vendor.model)
    try:
        info = litellm.get_model_info(name, provider, api_base=vendor.api_base)
    except Exception:  # LiteLLM's way to say that it does not list the model
        info = {}
    window = info.get("max_input_tokens")
    images = bool(info.get("supports_vision")) if window else None
    return _Model(provider, window, info.get("max_output_tokens"), images, bool(info.get("input_cost_per_token")))


def _split(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    return name, provider


class Line:
    def __init__(self, vendor: Vendor, redactor: Redactor, clock: Callable[[], float]) -> None:
        """Blocks, the first time for seconds: call it in a thread."""
        self._vendor, self._redactor, self._clock = vendor, redactor, clock
        self._library = load_library()
        litellm = self._library.litellm
        try:
            self._model = model = _look_up(litellm, vendor)
            window = vendor.context_window or model.window or UNKNOWN_WINDOW
            max_reply = vendor.max_tokens or (model.max_reply and min(model.max_reply, MAX_REPLY_TOKENS, window // 4))
            if model.provider not in litellm.provider_list:
                litellm.get_llm_provider(vendor.model, api_base=vendor.api_base)  # raises if it has no such provider
            self._fixed = self._parameters(max_reply)
        except Exception as error:
            fault = diagnose(error, clock())
            raise fault if fault.trouble.needs_a_person else Fault(Trouble.NO_MODEL, fault.detail) from None
        self._dialect = Dialect(
            room=(window - min(max_reply or window // 8, window // 2)) * BYTES_PER_TOKEN,
            images=model.images is not False if vendor.images is None else vendor.images,
            author=f"{vendor.name} {vendor.model}",
            marks_cache=model.provider == "anthropic" or (model.provider != "openai" and "claude" in vendor.model),
            prompt_needs_reply_before="stral" in vendor.model.lower(),  # Mistral, Codestral, Devstral, Magistral
        )

    async def ask(self, question: Question, record: Callable[[Usage], None]) -> Reply:
        """Raises Fault. If the request is at fault, tries a smaller or plainer one first."""
        dialect, dials = self._dialect, 1
        request = write_request(question, dialect, self._redactor)
        lessons: dict[str, Any] = {}
        while True:
            try:
                reply = await self._dial(request, record)
            except Fault as fault:
                if not fault.trouble.is_the_requests or dials == _MAX_DIALS:
                    raise
                if fault.trouble is Trouble.TOO_LONG and request.has_images and not fault.counts_tokens:
                    dialect = replace(dialect, images=False)  # the bytes are theirs, so this says nothing of the window
                elif fault.trouble is Trouble.TOO_LONG:
                    dialect = replace(dialect, room=request.size // 2)
                    lessons["room"] = dialect.room
                else:
                    room = min(dialect.room, max(_SHORT_HISTORY, request.size // 2))
                    dialect = replace(dialect, room=room, images=False)
                    lessons |= {"images": False} if request.has_images and fault.blames_images else {}
                    dialect = replace(dialect, author=None) if request.has_reasoning else dialect
                earlier, request = request, write_request(question, dialect, self._redactor)
                if request.fields == earlier.fields:
                    raise
                dials += 1
            else:
                self._dialect = replace(self._dialect, **lessons) if lessons else self._dialect
                return reply

    async def close(self) -> None:
        await self._library.close_connections()

    def _parameters(self, max_reply: int | None) -> dict[str, Any]:
        vendor = self._vendor
        # Given no key, LiteLLM would send a local server the real vendor's key from the environment.
        stand_in = "none" if vendor.api_base and self._model.provider in ("openai", "anthropic", "gemini") else None
        parameters = vendor.model_dump(include={"model", "api_base", "api_version", "reasoning_effort"})
        parameters |= {"api_key": vendor.key or stand_in, "max_tokens": max_reply}
        parameters["timeout"] = 10 * vendor.timeout  # ours must come first: this one is per read, so a drip outlasts it
        return {name: value for name, value in parameters.items() if value is not None}

    async def _dial(self, request: Request, record: Callable[[Usage], None]) -> Reply:
        vendor = self._vendor
        try:
            with patience(vendor.timeout):
                response = await self._library.complete(**self._fixed, **request.fields)
        except TimeoutError:
            raise Fault(Trouble.TIMEOUT) from None
        except Exception as error:
            raise diagnose(error, self._clock()) from None
        record(self._usage(getattr(response, "usage", None)))
        if not response.choices:
            raise Fault(Trouble.EMPTY)
        choice = response.choices[0]
        reply = read_reply(choice.message, vendor.name, self._dialect.author or "")
        if not (reply.text.strip() or reply.calls):
            withheld = choice.finish_reason in ("content_filter", "length")
            raise Fault(Trouble.REJECTED if withheld else Trouble.EMPTY, f"finish reason: {choice.finish_reason}")
        return replace(reply, text=reply.text + _CUT_OFF) if choice.finish_reason == "length" else reply

    def _usage(self, usage: Any) -> Usage:
        sent, received = getattr(usage, "prompt_tokens", 0) or 0, getattr(usage, "completion_tokens", 0) or 0
        vendor, dollars = self._vendor, None
        if vendor.input_price is not None and vendor.output_price is not None:
            dollars = (sent * vendor.input_price + received * vendor.output_price) / 1e6
        elif self._model.priced and sent:
            try:
                dollars = sum(self._library.litellm.cost_per_token(vendor.model, sent, received, usage_object=usage))
            except Exception as error:
                log.warning("A call to %s could not be priced: %s", vendor.name, type(error).__name__)
        elif self._model.provider in _FREE:
            dollars = 0.0
        return Usage(sent, received, dollars)
