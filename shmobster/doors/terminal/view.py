"""Messages as a terminal shows them. No text is ever read as markup or sent as an escape."""

import re

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text as Styled

from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Message, Part, People, Prose, Text

PROMPT = "> "
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_THEME = "ansi_dark"  # the terminal's own colours
_VERB_STYLES = {"approve": "bold green", "deny": "bold red"}
_MAX_HIGHLIGHTED = 20_000


def printable(text: str) -> str:
    """The text, with each control character spelled out."""
    return _CONTROL.sub(lambda found: f"<U+{ord(found[0]):04X}>", text.replace("\r\n", "\n"))


def choices(buttons: Buttons) -> list[str]:
    """What to type in place of each button."""
    first, *rest = [f"{label.lower()} {buttons.request_id}" for label in buttons.labels]
    return [first, *[f"approve {buttons.request_id} {words}" for _, words in buttons.options], *rest]


def plain(message: Message) -> str:
    """For a pipe: nothing is wrapped or framed."""
    return "\n".join(map(_line, message))


def styled(message: Message) -> RenderableType:
    """For a terminal: in colour, and a card in a frame."""
    if not any(isinstance(part, Buttons) for part in message):
        return Padding(Group(*map(_styled, message)), (0, 0, 0, 2), expand=False)
    title, body = None, message
    if isinstance(message[0], Heading):
        title, body = Styled(_line(message[0]), "bold"), message[1:]
    return Panel(Group(*map(_styled, body)), box.ROUNDED, title=title, title_align="left", border_style="yellow")


def said(text: str) -> Styled:
    """A piped line, shown as if it had been typed."""
    return Styled.assemble((PROMPT, "bold magenta"), (printable(text), "bold"), overflow="fold")


def _line(part: Part) -> str:
    if isinstance(part, Buttons):
        return printable("  |  ".join(choices(part)))
    text = f"{part.text} {', '.join(part.ids)}" if isinstance(part, People) else part.text
    return printable(text).removesuffix("\n")


def _styled(part: Part) -> RenderableType:
    text = _line(part)
    match part:
        case Heading():
            return Styled(text, "bold")
        case Text():
            return Styled(text, overflow="fold")
        case Footnote() | People():
            return Styled(text, "dim", overflow="fold")
        case Buttons():
            typed = [Styled(choice, _VERB_STYLES.get(choice.split()[0], "bold")) for choice in choices(part)]
            return Padding(Styled("   ").join(typed), (1, 0, 0, 0))
        case Code(language=language):
            return _code(text, language)
        case Prose():
            from shmobster.doors.terminal.prose import WholeMarkdown  # slow to load

            return WholeMarkdown(text, _THEME)


def _code(text: str, language: str) -> RenderableType:
    if not language or len(text) > _MAX_HIGHLIGHTED:
        return Styled(text, "cyan", overflow="fold")
    from rich.syntax import Syntax  # Pygments is slow to load

    return Syntax(text, language, theme=_THEME, word_wrap=True, background_color="default")
