"""A time limit that does not blame a vendor for the time that a busy bot kept its reply waiting."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

_SLICES = 25


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Raises TimeoutError. The time runs in slices, and however late the event loop ends one, it counts as one."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick(left: int) -> None:
        nonlocal timer
        if left:
            timer = loop.call_later(seconds / _SLICES, tick, left - 1)
        else:
            scope.cancel()

    timer = loop.call_later(seconds / _SLICES, tick, _SLICES - 1)
    try:
        with anyio.CancelScope() as scope:
            yield
    finally:
        timer.cancel()
    if scope.cancelled_caught:
        raise TimeoutError
