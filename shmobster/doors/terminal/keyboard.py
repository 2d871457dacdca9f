"""Typed input. The prompt stays open while the bot works, so `stop` and other verbs can be typed at any time."""

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout

from shmobster.conversation.message import Footnote
from shmobster.doors.terminal.session import Session
from shmobster.doors.terminal.view import PROMPT, printable
from shmobster.text import one_line

_VERBS = ("help", "pending", "status", "stop")
_MAX_STEP = 60


async def read_typed(session: Session) -> None:
    """Hand in each typed line, until the person leaves."""
    door = session.door

    def prompt() -> StyleAndTextTuples:
        lines: StyleAndTextTuples = []
        for step in list(door.steps.values())[-1:]:
            doing = printable(one_line(step, _MAX_STEP))
            lines.append(("fg:ansibrightblack", f"  Working: {doing}\n" if doing else "  Working…\n"))
        return [*lines, ("bold fg:ansimagenta", PROMPT)]

    def words() -> list[str]:
        return [*(choice for card in reversed(door.choices.values()) for choice in card), *_VERBS]

    typed: PromptSession[str] = PromptSession(
        prompt,
        completer=WordCompleter(words, sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        refresh_interval=0.2,
        erase_when_done=True,
    )
    with patch_stdout(raw=True):
        while True:
            try:
                line = await typed.prompt_async(set_exception_handler=False)
            except KeyboardInterrupt:
                if not await session.stop() and not typed.default_buffer.text:
                    door.show([Footnote("Nothing is running. Ctrl-D leaves.")])
                continue
            except EOFError:
                break
            if line.strip().lower() in ("exit", "quit"):
                break
            if line.strip():
                door.echo(line)
                session.say(line)
        await session.stop()
