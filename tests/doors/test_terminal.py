import asyncio
import io
import os
import pty
import re
import signal
from asyncio.subprocess import PIPE

import pytest
from rich.console import Console

from shmobster.conversation.message import Buttons, Code, Footnote, Heading, People, Prose, Text
from shmobster.doors.terminal import view
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, RED, SHMOBSTER

HOSTILE = "[red]x[/red] <div> :smile: \x1b]0;title\x07 \x9b2J \rover"
SLOW = "$ touch began; sleep 60; touch late"


async def start_chat(team, environment=(), **streams):
    team.save()
    streams = streams or {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    command = [*SHMOBSTER, "chat", "--home", team.home, "--channel", RED]
    team.process = await asyncio.create_subprocess_exec(*command, env=ENVIRONMENT | dict(environment), **streams)
    return team.process


async def piped(team, lines, **options):
    process = await start_chat(team, **options)
    out, err = await process.communicate(lines.encode())
    assert process.returncode == 0, err.decode()
    return out.decode(), err.decode()


def card_id(output):
    return re.findall(r"approve (\w+) .*deny \1", output)[-1]


@pytest.mark.parametrize("framed", [[], [Buttons("id", ("Approve",))]])
def test_text_never_becomes_markup_or_an_escape(framed):
    parts = [*(kind(HOSTILE) for kind in (Heading, Text, Prose, Code, Footnote)), Code(HOSTILE, "bash")]
    message = [*parts, People(HOSTILE, ("you",)), *framed]
    console = Console(file=io.StringIO(), width=200, force_terminal=True)
    console.print(view.styled(message))
    for output in (re.sub(r"\x1b\[[\d;]*m", "", console.file.getvalue()), view.plain(message)):
        assert output.count("[red]x[/red] <div> :smile:") == 7
        assert not set(output) & set("\x1b\x07\x9b\r")


def test_a_narrow_card_still_shows_the_whole_command():
    console = Console(file=io.StringIO(), width=30)
    console.print(view.styled([Code("Q" * 500, "bash"), Code("Z" * 500), Buttons("id", ("Approve",))]))
    assert console.file.getvalue().count("Q") == console.file.getvalue().count("Z") == 500


def test_a_table_wider_than_the_screen_loses_nothing():
    console = Console(file=io.StringIO(), width=30)
    console.print(view.styled([Prose(f"|a|b|\n|-|-|\n|1|{'Q' * 90}|")]))
    assert console.file.getvalue().count("Q") == 90


async def test_with_no_vendor_reads_run_and_a_card_is_approved_in_a_later_run(team):
    team.waterfall = []
    (team.red / "notes.txt").write_text("tangerine\n")
    lines = "\ufeff$ cat notes.txt\r\n\r\n$ touch made"
    out, imports = await piped(team, lines, environment={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "tangerine" in out and "`waterfall`" in out and not (team.red / "made").exists()
    assert "rich" in imports and not re.search(r"\| +litellm", imports)
    await piped(team, f"approve {card_id(out)}\n")
    assert (team.red / "made").exists()


async def test_the_model_sees_this_runs_commands_and_no_earlier_runs(team):
    (team.red / "notes.txt").write_text("tangerine\n")
    first, second = team.vendors.job(say="**Hello**"), team.vendors.job()
    out, _ = await piped(team, f"$ cat notes.txt\nwhat now {first.key}\n")
    await piped(team, f"and now {second.key}\n")
    assert first.answer in out and "tangerine" in first.seen
    assert second.requests and "notes.txt" not in second.seen


async def test_an_interrupt_stops_piped_work_for_good(team):
    team.waterfall = []
    out, _ = await piped(team, SLOW)
    process = await start_chat(team)
    process.stdin.write(f"approve {card_id(out)}\n".encode())
    await until("the command", (team.red / "began").exists, 60)
    process.send_signal(signal.SIGINT)
    assert await process.wait() == 130
    assert b"Stopped" in await process.stdout.read()
    assert not team.rows("SELECT 1 FROM events WHERE event NOT NULL")


async def test_at_a_keyboard_lines_are_edited_and_ctrl_c_stops_only_the_work(team):
    team.waterfall = []
    keyboard, terminal = pty.openpty()
    screen = bytearray()
    asyncio.get_running_loop().add_reader(keyboard, lambda: screen.extend(os.read(keyboard, 65_536)))
    environment = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    process = await start_chat(team, environment, stdin=terminal, stdout=terminal, stderr=terminal)

    async def press(keys, expected):
        os.write(keyboard, keys.encode())
        await until(repr(expected), lambda: expected.encode() in screen, 60)

    try:
        await press("", "\x1b[?2004h")
        await press(f"{SLOW[1:]}\x01$\r", "Approval needed")
        await until("the whole card", lambda: b"UTC" in screen)
        screen.clear()
        await press("app\t", "rove ")
        await press("\r", "Approved")
        await until("the command", (team.red / "began").exists)
        await press("\x03", "Stopped")
        await press("pending\r", "Nothing is waiting")
        while process.returncode is None:  # between two prompts, the terminal swallows the key
            os.write(keyboard, b"\x04")
            await asyncio.sleep(0.2)
        assert process.returncode == 0
    finally:
        asyncio.get_running_loop().remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)
    assert not (team.red / "late").exists()


async def test_earlier_threads_are_found_although_the_terminal_has_no_links(team):
    await team.start()
    await team.ask(text="why did the export fail?", answer="The medlar volume was full.")
    out, _ = await piped(team, "search threads: export\n")
    assert "medlar" in out
