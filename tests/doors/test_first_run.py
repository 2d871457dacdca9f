"""What a newcomer with no key sees after `scripts/run`: `init --quiet`, then `chat` at a keyboard."""

import asyncio
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from shmobster.settings import sample
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, SHMOBSTER

README = (Path(__file__).parents[2] / "README.md").read_text()
NO_KEYS = {name: ENVIRONMENT[name] for name in ("PATH", "PYTHONPATH")} | {"TERM": "xterm", "COLUMNS": "88"}


def shmobster(home, *arguments, lines=(), **variables):
    command, typed = [*SHMOBSTER, *arguments, "--home", home], "".join(f"{line}\n" for line in lines)
    done = subprocess.run(command, env=NO_KEYS | variables, input=typed, capture_output=True, text=True, check=True)
    return re.sub(r"\x1b\[[\d;]*m", "", done.stdout)


def card_in(screen):
    """The framed card, less its id and its date."""
    card = re.search(r"╭─ Approval needed: (\w+).*╯", screen, re.DOTALL)
    return re.sub(r"until .* UTC", "", card[0].replace(card[1], "ID"))


def test_the_tour_gives_the_readmes_card_and_only_its_approval_changes_the_workspace(tmp_path):
    shmobster(tmp_path, "init", "--quiet")
    screen = shmobster(tmp_path, "chat", lines=sample.TOUR, FORCE_COLOR="1")
    assert re.findall(r"Total: ([\d.]+)", screen) == ["7.25", "14.85"]
    assert card_in(screen) == card_in(README)
    assert sample.awaits_its_fix(tmp_path / "workspace")
    shmobster(tmp_path, "chat", lines=re.findall(r"approve \w+", screen)[:1])
    assert "sum(prices)" in (tmp_path / "workspace/total.py").read_text()
    assert not sample.awaits_its_fix(tmp_path / "workspace")


async def test_at_a_keyboard_the_greeting_offers_the_tour(tmp_path):
    shmobster(tmp_path, "init", "--quiet")
    keyboard, terminal = pty.openpty()
    screen, loop = bytearray(), asyncio.get_running_loop()
    loop.add_reader(keyboard, lambda: screen.extend(os.read(keyboard, 65_536)))
    command = [*SHMOBSTER, "chat", "--home", tmp_path]
    chat = await asyncio.create_subprocess_exec(*command, env=NO_KEYS, stdin=terminal, stdout=terminal, stderr=terminal)
    try:
        await until("the prompt", lambda: b"\x1b[?2004h" in screen, 60)
        assert [line for line in sample.TOUR if line.encode() not in screen] == []
    finally:
        chat.kill()
        await chat.wait()
        loop.remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)


def test_a_draft_that_was_left_behind_can_be_continued(tmp_path):
    shmobster(tmp_path, "init", "--quiet")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        shmobster(tmp_path, "chat", "--continue")
    assert "has a draft" in refused.value.stderr
    shmobster(tmp_path, "chat", lines=["$ echo older > note"])
    shmobster(tmp_path, "chat", lines=["$ echo newer > note"])
    assert "no draft" in shmobster(tmp_path, "chat", lines=["diff"])
    assert "+newer" in shmobster(tmp_path, "chat", "--continue", lines=["diff", "discard"])
    assert "+older" in shmobster(tmp_path, "chat", "--continue", lines=["diff"])
