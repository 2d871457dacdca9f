"""Keeps a card short. What it leaves out is in a file beside it, so an approval still covers only what was shown."""

from collections.abc import Sequence

from shmobster.conversation.message import Buttons, Code, Footnote, Part, People, Text
from shmobster.redaction.hidden import reveal_hidden

_WIDTH = 100  # characters that count as one line
_LEAST_LINES = 6  # that a shortened part keeps
_MAX_PARTS = 30


def fits(parts: Sequence[Part], lines: int) -> bool:
    """Whether a card of this many lines can show the parts whole."""
    return len(parts) <= _MAX_PARTS and sum(map(_height, parts)) <= lines


def whole_text(parts: Sequence[Part]) -> str:
    """The parts as the text of a file, with hidden characters made visible as they are on a card."""
    return reveal_hidden("\n\n".join(_text(part).removesuffix("\n") for part in parts)) + "\n"


def shortened(parts: Sequence[Part], lines: int) -> list[Part]:
    """The parts in about this many lines. The longest lose their middles, and a command is the last to."""
    heights = [_height(part) for part in parts]
    shares = range(lines, _LEAST_LINES, -1)
    share = next((most for most in shares if sum(min(height, most) for height in heights) <= lines), _LEAST_LINES)
    shown: list[Part] = []
    for part in parts:
        cut = _both_ends(part, lines if is_command(part) else share)
        if not fits([*shown, *cut], lines * 3 // 2):
            shown.append(Footnote("The rest is left out here."))
            break
        shown += cut
    return shown


def is_command(part: Part) -> bool:
    """Whether the part shows a shell command."""
    return isinstance(part, Code) and part.language == "bash"


def _text(part: Part) -> str:
    if isinstance(part, People):
        return f"{part.text} {', '.join(part.ids)}"
    return "" if isinstance(part, Buttons) else part.text


def _height(part: Part) -> int:
    text = _text(part).removesuffix("\n")
    return max(text.count("\n") + 1, len(text) // _WIDTH)


def _both_ends(part: Part, lines: int) -> list[Part]:
    if _height(part) <= lines:
        return [part]
    text, last = _text(part).removesuffix("\n"), lines // 4
    first = lines - last - 1
    head = "\n".join(text[: first * _WIDTH].split("\n")[:first])
    tail = "\n".join(text[len(head) :][-last * _WIDTH :].split("\n")[-last:])
    middle = text[len(head) : len(text) - len(tail)]
    whole_lines = middle.count("\n") - 1
    amount = f"{whole_lines:,} lines" if whole_lines > 1 else f"{len(middle):,} characters"
    ends = [Code(end, part.language) if isinstance(part, Code) else Text(end) for end in (head, tail)]
    return [ends[0], Footnote(f"{amount} are left out here."), ends[1]]
