"""Connects a bot to this terminal."""

import signal
import sys
import uuid
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import anyio
from rich.console import Console

from shmobster.conversation.door import Door
from shmobster.conversation.message import Footnote, Heading, Part, Text
from shmobster.core.bot.bot import Bot
from shmobster.doors.terminal.door import TerminalDoor
from shmobster.doors.terminal.session import Session
from shmobster.settings.live import LiveSettings
from shmobster.store.claim import claim_store
from shmobster.store.database import Store

_INTERRUPTED = 128 + signal.SIGINT


async def chat(
    settings: LiveSettings,
    channel: str,
    open_bot: Callable[[LiveSettings, Store, Door], AbstractAsyncContextManager[Bot]],
) -> int:
    """Talk until the input ends. Returns the exit status."""
    door = TerminalDoor(Console(), settings.home.state / "chat-files" / uuid.uuid4().hex[:8])
    typed = sys.stdin.isatty() and sys.stdout.isatty()
    with claim_store(settings, door.name) as store:
        async with open_bot(settings, store, door) as bot, anyio.create_task_group() as tasks:
            if greeting := _greeting(settings, channel, typed=typed):
                door.show(greeting)
            session, status = Session(bot, door, channel), 0
            if typed:
                from shmobster.doors.terminal.keyboard import read_typed  # a pipe needs no line editor

                if settings.config.waterfall:
                    tasks.start_soon(bot.services.waterfall.warm)
                await read_typed(session)
            else:
                status = await _read_piped(session, settings)
            tasks.cancel_scope.cancel()
    return status


def _greeting(settings: LiveSettings, channel: str, *, typed: bool) -> list[Part]:
    parts: list[Part] = []
    if typed:
        cwd = settings.policy(channel).cwd
        shown = Path("~", cwd.relative_to(Path.home())) if cwd.is_relative_to(Path.home()) else cwd
        parts += [
            Heading(f"shmobster, in {shown}"),
            Footnote("Ask, or type `$ COMMAND`. `help` lists the verbs. Ctrl-C stops the work, and Ctrl-D leaves."),
        ]
    if channel not in settings.policies:
        parts.append(Text(f"No file in channels/ has the id {channel}, so this is an empty directory with no network."))
    if not settings.config.waterfall:
        advice = (
            "To ask in your own words, export a key such as ANTHROPIC_API_KEY and run `shmobster init`, "
            "or add a vendor under `waterfall` in config/shmobster.yaml."
        )
        parts.append(Text(f"No model vendor is set. `$ COMMAND` and approvals work without one. {advice}"))
    return parts


async def _read_piped(session: Session, settings: LiveSettings) -> int:
    async def read() -> None:
        # Not sys.stdin itself: Python cannot exit while a thread is reading that.
        lines = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115
        await session.bot.idle()
        while line := await anyio.to_thread.run_sync(lines.readline, abandon_on_cancel=True):
            if line := line.strip():
                session.door.echo(settings.redactor.redact(line))
                session.say(line)
                await session.bot.idle()
        tasks.cancel_scope.cancel()

    status = 0
    with anyio.open_signal_receiver(signal.SIGINT) as interrupts:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            await anext(interrupts)
            status = _INTERRUPTED
            tasks.cancel_scope.cancel()
        await session.stop()
    return status
