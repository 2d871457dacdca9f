"""Keeps heavy work on text off the event loop, which every channel shares."""

import time
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_SMALL = 4096  # characters or bytes, for which a thread would cost more than the work
_NOTICEABLE_SECONDS = 0.01
_turns: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()


async def off_loop(channel: str, work: Callable[[*Arguments], T], *arguments: *Arguments, size: int | None = None) -> T:
    """Do the work in a thread, unless its input's `size` is small.

    A channel has one such thread at a time, since each one competes with the event loop for the interpreter.
    """
    if size is not None and size <= _SMALL:
        return work(*arguments)
    async with _turns.setdefault(channel, anyio.Lock(fast_acquire=True)):
        return await anyio.to_thread.run_sync(work, *arguments)


async def paced(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    """Do work that must stay on the event loop. If it was slow, leave the loop to others for twice as long."""
    started = time.thread_time()
    result = work(*arguments)
    if (cost := time.thread_time() - started) > _NOTICEABLE_SECONDS:
        await anyio.sleep(2 * cost)
    return result
