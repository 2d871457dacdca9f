"""Asks one rung a question, mends a request that it fails to answer, and learns its limits."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio

from shmobster.errors import StoreError
from shmobster.offload import off_loop
from shmobster.redaction import Redactor
from shmobster.settings.vendor import Vendor
from shmobster.waterfall.failures import CallError, Failure, diagnose_exception
from shmobster.waterfall.history import Question, Reply
from shmobster.waterfall.library import load_litellm
from shmobster.waterfall.models import OLLAMA, look_up
from shmobster.waterfall.replies import read_reply
from shmobster.waterfall.sizing import BYTES_PER_TOKEN, history_size, size_of
from shmobster.waterfall.spending import Usage
from shmobster.waterfall.wire import Repairs, Request, write_request

log = logging.getLogger(__name__)
_BUILDING = threading.Lock()  # LiteLLM's imports and global lists are not safe from two threads
_LEAST_ROOM = 4000  # bytes of history that are always offered, since our count of tokens errs on the high side
_LONG_HISTORY = 50_000  # bytes; a shorter one is written in a few milliseconds, since the redactor remembers it
_USUAL_BYTES_PER_TOKEN = 4
_USUAL_REPLY_TOKENS = 4096
_TOKENS_A_SECOND = 50  # presumed of a reply that was given up
_UNTRIED_CALL_DOLLARS = 1.0  # presumed until a call has shown what this rung charges
_MOST_TOKENS, _MOST_DOLLARS = 10**8, 10**4  # a vendor that states more for one call is wrong
_MAY_BE_THE_STREAM = (Failure.REJECTED, Failure.UNREADABLE, Failure.BLANK)  # some accounts and proxies cannot stream
_REMINDERS = {
    Failure.BLANK: "<note>Your reply was empty. Go on with the task, or give your answer.</note>",
    Failure.BAD_CALL: "<note>Your tool call was malformed, cut off or written as text, so nothing ran. "
    "Make it as a real tool call, in smaller parts if it was long.</note>",
}


class VendorClient:
    """The way to one rung's model. Building it blocks, the first time for seconds, so do that in a thread."""

    def __init__(self, vendor: Vendor, redactor: Redactor, clock: Callable[[], float]) -> None:
        self._vendor, self._redactor = vendor, redactor
        try:
            with _BUILDING:
                self._litellm = load_litellm()
                from shmobster.waterfall.router import RungRouter  # it needs httpx, which is slow to import

                self._facts = facts = look_up(self._litellm, vendor)
                self.router = RungRouter(self._litellm, vendor, facts, clock)
        except CallError:
            raise
        except Exception as raised:
            error = diagnose_exception(raised, clock())
            raise error if error.failure.needs_a_person else CallError(Failure.NO_MODEL, error.detail) from None
        self._dialect, self._max_reply = facts.dialect, facts.max_reply
        reply = min(facts.max_reply or facts.window // 8, facts.window // 2)
        self._capacity = (facts.window - reply) * BYTES_PER_TOKEN  # of a whole request
        self._dearest_call: float | None = None
        self.streams = vendor.stream is True

    def room(self, question: Question) -> int:
        """Count the bytes that the question's history may take."""
        least = 0 if self._facts.provider == OLLAMA else _LEAST_ROOM  # Ollama cuts what is too long, with no error
        return max(least, self._capacity - _fixed_size(question))

    def highest_cost(self, question: Question) -> float:
        """Estimate, on the high side, what an answer will cost."""
        prices = self._facts.prices
        if prices == (0, 0):
            return 0
        sent = (_fixed_size(question) + history_size(question.history)) / BYTES_PER_TOKEN
        listed = sent * prices[0] + (self._max_reply or _USUAL_REPLY_TOKENS) * prices[1] if prices else 0
        return max(listed, _UNTRIED_CALL_DOLLARS if self._dearest_call is None else self._dearest_call)

    def prefer_streams(self) -> None:
        """Stream from now on, unless that is turned off. Only a stream tells a long reply from a hung vendor."""
        self.streams = self._vendor.stream is not False

    async def ask(
        self, account: int, question: Question, record: Callable[[Usage], None], on_progress: Callable[[], None]
    ) -> Reply:
        """Ask until it answers or no repair is left. Each repair is tried once. Raises CallError.

        `on_progress` is called at each dial and each piece of a stream, so that the caller can time the silences.
        """
        size, repairs, max_reply = history_size(question.history), Repairs(), self._max_reply
        while True:
            if size > self.room(question):
                raise CallError(Failure.TOO_LONG)
            write = partial(write_request, question, self._dialect, repairs, self._redactor)
            request = await off_loop(question.channel, write) if size > _LONG_HISTORY else write()
            fields = request.fields | ({"max_tokens": max_reply} if max_reply else {})
            streams, dialled = self.streams, anyio.current_time()
            try:
                response = await self.router.call(account, fields, on_progress, stream=streams)
                record(self._usage(getattr(response, "usage", None)))
                return read_reply(response, question, request, self._dialect, self._vendor.name)
            except anyio.get_cancelled_exc_class():
                with suppress(StoreError):
                    record(self._presumed_usage(question, dialled))
                raise
            except CallError as error:
                if error.failure is Failure.TIMEOUT:
                    record(self._presumed_usage(question, dialled))
                if streams and self._vendor.stream is None and error.failure in _MAY_BE_THE_STREAM:
                    self.streams = False
                elif max_reply == self._max_reply and (shorter := self._shorter_reply(error)):
                    max_reply = shorter
                    self._learn_reply_limit(error, shorter)
                elif (mended := _repaired(repairs, request, error)) != repairs:
                    repairs = mended
                    if error.blames_images:
                        self._dialect = replace(self._dialect, images=False)
                else:
                    self._learn(error, _fixed_size(question) + size)
                    raise

    def _shorter_reply(self, error: CallError) -> int | None:
        """Find a lower limit on the reply that may mend the error. Some vendors count the limit as if it were used."""
        if self._vendor.max_tokens or self._facts.provider == "chatgpt":
            return None
        limit = error.stated_reply_limit
        if self._max_reply and error.stated_window:
            limit = error.stated_window // 4
        return limit if limit and limit < (self._max_reply or _MOST_TOKENS) else None

    def _learn_reply_limit(self, error: CallError, limit: int) -> None:
        if error.failure is not Failure.OUT_OF_BUDGET:  # what the credit covers changes from call to call
            self._max_reply = limit
        if window := error.stated_window:
            self._capacity = min(self._capacity, (window - limit) * _USUAL_BYTES_PER_TOKEN)

    def _learn(self, error: CallError, size: int) -> None:
        if error.failure is Failure.TOO_LONG:
            window = error.stated_window
            learnt = min(size * 7 // 8, window * BYTES_PER_TOKEN) if window else size // 2
            self._capacity = min(self._capacity, learnt)

    def _presumed_usage(self, question: Question, dialled: float) -> Usage:
        """Estimate a call that was given up. Its vendor charges for it, and never says how much."""
        sent = (_fixed_size(question) + history_size(question.history)) // _USUAL_BYTES_PER_TOKEN
        written = int((anyio.current_time() - dialled) * _TOKENS_A_SECOND)
        received, prices = min(written, self._max_reply or _USUAL_REPLY_TOKENS), self._facts.prices
        return Usage(sent, received, sent * prices[0] + received * prices[1] if prices else self._dearest_call or None)

    def _usage(self, usage: Any) -> Usage:
        sent = int(_plausible(getattr(usage, "prompt_tokens", 0), _MOST_TOKENS) or 0)
        received = int(_plausible(getattr(usage, "completion_tokens", 0), _MOST_TOKENS) or 0)
        dollars = self._cost(usage, sent, received)
        self._dearest_call = max(self._dearest_call or 0, dollars or 0)
        return Usage(sent, received, dollars)

    def _cost(self, usage: Any, sent: int, received: int) -> float | None:
        """Price a call by the operator's prices, else by what the vendor says it charged, else by LiteLLM's list."""
        prices = self._facts.prices
        if prices and (self._vendor.input_price is not None or prices == (0, 0)):
            return sent * prices[0] + received * prices[1]
        if (stated := _plausible(getattr(usage, "cost", None), _MOST_DOLLARS)) is not None:
            if getattr(usage, "is_byok", False):  # OpenRouter's fee is then only a part of it
                details = dict(getattr(usage, "cost_details", None) or {})
                stated += _plausible(details.get("upstream_inference_cost"), _MOST_DOLLARS) or 0
            return stated
        if prices and sent:
            try:
                listed = self._litellm.cost_per_token(self._facts.name, sent, received, usage_object=usage)
                return _plausible(sum(listed), _MOST_DOLLARS)
            except Exception as error:
                log.warning("A call to %s could not be priced: %s", self._vendor.name, type(error).__name__)
        return None


def _repaired(repairs: Repairs, request: Request, error: CallError) -> Repairs:
    """Add the next repair that may mend this error, if there is one."""
    if error.failure in _REMINDERS:
        return replace(repairs, reminder=repairs.reminder or _REMINDERS[error.failure])
    too_many_bytes = error.failure is Failure.TOO_LONG and not error.counts_tokens
    rejected = error.failure is Failure.REJECTED
    if rejected and request.has_reasoning and not (request.has_images and "image" in error.detail.lower()):
        return replace(repairs, without_reasoning=True)
    if request.has_images and (rejected or too_many_bytes):
        return replace(repairs, without_images=True)
    return repairs


def _fixed_size(question: Question) -> int:
    return size_of(question.system) + sum(len(tool.as_json) for tool in question.tools)


def _plausible(number: object, most: int) -> float | None:
    return number if isinstance(number, int | float) and 0 <= number <= most else None
