"""Screens each HTTP response before LiteLLM reads it.

LiteLLM's exceptions lose a vendor's status and codes, and it searches an error of any length on the event loop.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx

from shmobster.waterfall.failures import CallError, Failure, diagnose

_LONGEST_ERROR = 16_000
_LONGEST_REPLY = 4_000_000
_LONGEST_STREAM = 40_000_000  # each word comes in an event of its own


@dataclass
class Exchange:
    """What was seen on the wire during one call."""

    now: float
    on_progress: Callable[[], None]  # a piece of a stream has arrived
    answered: bool = False
    error: CallError | None = None


_current: ContextVar[Exchange] = ContextVar("exchange")


@contextmanager
def watched_exchange(now: float, on_progress: Callable[[], None]) -> Iterator[Exchange]:
    """Collect what `screen_response` sees of the call that is made inside."""
    exchange = Exchange(now, on_progress)
    token = _current.set(exchange)
    try:
        yield exchange
    finally:
        _current.reset(token)


async def screen_response(response: httpx.Response) -> None:
    """End the call if the response is an error or is unreadable. This is an httpx event hook."""
    exchange = _current.get(None)
    if exchange is None or response.is_redirect:
        return
    exchange.answered = True
    try:
        if response.is_error:
            body = await _read(response, _LONGEST_ERROR)
            raise diagnose(response.status_code, body.decode(errors="replace"), response.headers, exchange.now)
        kind = response.headers.get("content-type", "")
        if ("json" in kind and "ndjson" not in kind) or "html" in kind:
            response.stream = httpx.ByteStream(_checked(await _read(response, _LONGEST_REPLY), exchange.now))
            response.headers.pop("content-encoding", None)
        else:
            response.stream = _WatchedStream(response.stream, exchange.on_progress)
    except CallError as error:
        exchange.error = error
        raise RuntimeError(error.failure.words) from None  # LiteLLM needs to know no more


class _WatchedStream(httpx.AsyncByteStream):
    def __init__(self, stream: Any, on_progress: Callable[[], None]) -> None:
        self._stream, self._on_progress = stream, on_progress

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > _LONGEST_STREAM:
                raise httpx.ReadError("the stream is too long")
            self._on_progress()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _read(response: httpx.Response, limit: int) -> bytes:
    """Read the start of the body, and leave `response` unread so that it can be given another."""
    copy, body = httpx.Response(200, headers=response.headers, stream=response.stream), bytearray()
    try:
        async for chunk in copy.aiter_bytes():
            body += chunk
            if len(body) >= limit:
                break
    finally:
        await copy.aclose()
    return bytes(body[:limit])


def _checked(body: bytes, now: float) -> bytes:
    """Return the body of a success in a form that LiteLLM reads, or raise the error that it holds."""
    try:
        reply = json.loads(body.decode(errors="replace"))
        choices = reply.get("choices") or []
        if error := reply.get("error") or (choices and choices[0].get("error")):  # OpenRouter's way, once it has begun
            code = error.get("code") if isinstance(error, dict) else None
            raise diagnose(code if isinstance(code, int) else 500, json.dumps({"error": error}), {}, now)
        for message in (choice.get("message") or {} for choice in choices):
            if isinstance(message.get("content"), list):
                message["content"] = "".join(map(_text_of, message["content"]))
        return json.dumps(reply, ensure_ascii=False).encode(errors="replace")  # half a character becomes "?"
    except (ValueError, AttributeError, TypeError, LookupError, RecursionError):
        raise CallError(Failure.UNREADABLE, body[:_LONGEST_ERROR].decode(errors="replace")) from None


def _text_of(part: Any) -> str:
    """Give the words of one part of a message. Reasoning has none."""
    return str(part.get("text") or "") if part.get("type") in ("text", "output_text") else ""
