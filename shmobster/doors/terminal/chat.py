"""A conversation at this terminal."""

import signal
import sys
import uuid
from pathlib import Path

import anyio
from rich.console import Console

from shmobster.conversation.connection import Receiver
from shmobster.conversation.incoming import Place
from shmobster.conversation.message import Code, Footnote, Heading, Part, Text
from shmobster.doors.terminal.door import TerminalDoor
from shmobster.doors.terminal.session import Session
from shmobster.settings import sample
from shmobster.settings.live import LiveSettings

_INTERRUPTED = 128 + signal.SIGINT


def new_door(settings: LiveSettings) -> TerminalDoor:
    """A door for one run, with its own folder for uploads."""
    return TerminalDoor(Console(), settings.home.state / "chat-files" / uuid.uuid4().hex[:8])


def is_typed() -> bool:
    """Whether a person is at the keyboard, and not a pipe."""
    return sys.stdin.isatty() and sys.stdout.isatty()


async def talk(bot: Receiver, door: TerminalDoor, settings: LiveSettings, place: Place) -> int:
    """Talk until the input ends. Returns the exit status."""
    if greeting := _greeting(settings, place.channel, typed=is_typed()):
        door.show(greeting)
    session = Session(bot, door, place)
    if not is_typed():
        return await _read_piped(session, settings)
    from shmobster.doors.terminal.keyboard import read_typed  # a pipe needs no line editor

    await read_typed(session)
    return 0


def _greeting(settings: LiveSettings, channel: str, *, typed: bool) -> list[Part]:
    parts: list[Part] = []
    policy = settings.policy(channel)
    if typed:
        cwd = policy.cwd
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
    if typed and policy.mode == "draft" and settings.config.confined and sample.awaits_its_fix(policy.cwd):
        parts += [Text(f"\n{sample.INVITATION}"), Code("\n".join(sample.TOUR))]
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
