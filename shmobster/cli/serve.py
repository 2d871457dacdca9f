"""`shmobster serve`."""

import signal
import sys
from typing import Any

from shmobster.settings.options import HomeOption, load_settings


def serve(home: HomeOption = None) -> None:
    """Connect to Slack and answer mentions. SIGTERM finishes the work in hand; a second one stops at once."""
    import anyio

    from shmobster.cli.logs import log_to_stderr
    from shmobster.doors.slack import serve as slack
    from shmobster.sandbox.process import cgroups

    settings = load_settings(home)
    log_to_stderr(settings)
    cgroups.adopt(settings.home.state)
    sys.setswitchinterval(0.0005)  # beside a busy thread, the event loop waits this long after each system call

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
            await slack.serve(settings, stopping, _open_bot)
            tasks.cancel_scope.cancel()

    anyio.run(run, backend_options={"use_uvloop": True})


def _open_bot(*arguments: Any) -> Any:
    from shmobster.app import open_bot  # only once the socket is open: it takes as long to load as all before it

    return open_bot(*arguments)
