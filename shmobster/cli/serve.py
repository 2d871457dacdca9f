"""`shmobster serve`."""

import signal
import sys
from contextlib import suppress

from shmobster.settings.options import HomeOption, load_settings

_M_ARENA_MAX = -8  # see mallopt(3)


def serve(home: HomeOption = None) -> None:
    """Connect to Slack or Switch and answer mentions. SIGTERM finishes the work in hand; a second one stops at once."""
    import anyio

    from shmobster import serving
    from shmobster.cli.logs import log_to_stderr
    from shmobster.sandbox.process import cgroups

    settings = load_settings(home)
    log_to_stderr(settings)
    cgroups.adopt(settings.home.state)
    _tune_for_threads()

    async def follow_signals(stopping: anyio.Event, everything: anyio.CancelScope) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            await anext(signals)
            stopping.set()
            await anext(signals)
            everything.cancel()

    async def run() -> None:
        stopping = anyio.Event()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow_signals, stopping, tasks.cancel_scope)
            await serving.serve(settings, stopping)
            tasks.cancel_scope.cancel()

    anyio.run(run, backend_options={"use_uvloop": True})


def _tune_for_threads() -> None:
    import ctypes

    sys.setswitchinterval(0.0005)  # beside a busy thread, the event loop waits this long after each system call
    with suppress(AttributeError):  # only glibc gives each thread a heap, whose free memory no other can use
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
