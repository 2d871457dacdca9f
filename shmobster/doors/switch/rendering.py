"""Writes a message as Markdown that pings nobody, in pages that every bridge passes on whole."""

import re
from collections.abc import Callable, Iterator, Mapping

from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Message, Part, People, Prose
from shmobster.doors.markdown import parser

PAGE = 1_900  # characters. Past 2,000 the bridge to Discord wraps lines, and drops the spaces at each cut
_BREAK = "\u200b"  # a space of no width
# Switch and its bridges find a mention anywhere in the raw text, even in code, and Markdown has no escape for one.
_LIVE = re.compile(r"@(?=\S)|<(?=!(?:here|channel|everyone|subteam)|at\b)|&(?=#0*64;|#x0*40;|commat;)", re.IGNORECASE)
_BROKEN = re.compile(f"(?<=[@<&`!]){_BREAK}")
_URL_OR_MARKUP = re.compile(
    r"(https?://[\w./:?=&%#~+-]+)|[\\`*_~|\[\]<]|&(?=#?\w+;)|:(?=[\w+-]+:)(?<!\w:)|^ {0,3}(?:[-+>#=]|\d+[.)](?= ))",
    re.MULTILINE,
)
_HANDLE = re.compile(r"(?!(?:everyone|here|channel|all)[._-]*\Z)[a-z0-9][a-z0-9._-]*", re.IGNORECASE | re.ASCII)
_LINE_GOES_ON = "\n_The line goes on:_"


def pages(message: Message, names: Mapping[str, str], own_name: str) -> list[str]:
    """The bodies of the posts that show a message. `names` has what is known of the people in it."""
    bodies: list[str] = []
    for block in (block for part in message for block in _blocks(part, names, own_name) if block.strip()):
        if bodies and len(bodies[-1]) + len(block) + 2 <= PAGE:
            bodies[-1] += f"\n\n{block}"
        else:
            bodies.append(_BREAK + block if block.lstrip().startswith("!") else block)  # or it is a Switch command
    return bodies or ["(nothing)"]


def as_typed(text: str) -> str:
    """Without the breaks that `pages` puts in, so that what people copy from the bot's posts works."""
    return _BROKEN.sub("", text)


def _blocks(part: Part, names: Mapping[str, str], own_name: str) -> Iterator[str]:
    match part:
        case Buttons():
            verbs = [f"`@{own_name} {label.lower()} {part.request_id}`" for label in part.labels]
            yield f"To decide, write {' or '.join(verbs)}"
        case People():
            shown = [_person(one, names.get(one, ""), ping=part.ping) for one in part.ids]
            yield from _pieces(f"{_text(part.text)} {', '.join(shown)}", str)
        case Code():
            yield from _code(part.text, part.language)
        case Prose():
            yield from _prose(part.text)
        case Heading():
            yield from _pieces(" ".join(part.text.split()), lambda text: f"**{_text(text.strip())}**")
        case _:
            yield from _pieces(part.text.strip() if isinstance(part, Footnote) else part.text, _text)


def _person(person: str, name: str, *, ping: bool) -> str:
    if ping and _HANDLE.fullmatch(name):
        return f"@{name}"
    return _text(name[:100]) if name else f"`{_silent(person).replace('`', '')}`"


def _prose(markdown: str) -> Iterator[str]:
    """Fenced code is set apart, so that no cut between pages can leave a fence open."""
    lines, done = re.split(r"\r\n?|\n", markdown), 0
    for token in parser().parse(markdown):
        if token.type == "fence" and token.map:
            yield from _pieces("\n".join(lines[done : token.map[0]]).strip("\n"), _markdown)
            yield from _code(token.content, token.info.strip())
            done = token.map[1]
    yield from _pieces("\n".join(lines[done:]).strip("\n"), _markdown)


def _markdown(text: str) -> str:
    # An image becomes a link, or the chat system would fetch whatever URL the model chose.
    return _unfenced(_silent(text)).replace("![", f"!{_BREAK}[")


def _code(text: str, language: str) -> Iterator[str]:
    opening = "```" + (language if re.fullmatch(r"[\w+-]{1,20}", language) else "")
    return _pieces(text.removesuffix("\n"), lambda code: f"{opening}\n{_unfenced(_silent(code))}\n```", _LINE_GOES_ON)


def _text(text: str) -> str:
    escaped = _URL_OR_MARKUP.sub(lambda found: found[1] or f"{found[0][:-1]}\\{found[0][-1]}", text)
    # An indented line would be code, in which the backslashes show.
    return _silent(re.sub(r"(?m)^[ \t]+", lambda indent: "\xa0" * len(indent[0]), escaped))


def _silent(text: str) -> str:
    return _LIVE.sub(lambda found: found[0] + _BREAK, text)


def _unfenced(text: str) -> str:
    """Discord ends a block at any three backticks, however long its fence."""
    return re.sub("`(?=``)", f"`{_BREAK}", text)


def _pieces(text: str, render: Callable[[str], str], mid_line: str = "") -> Iterator[str]:
    """The text, rendered in pieces that fit a page. It is cut between lines if it can be, or else marked `mid_line`."""
    start = 0
    while start < len(text):
        head = text[start : start + PAGE]
        while (excess := len(render(head)) + len(mid_line) + 1 - PAGE) > 0:
            head = head[: -max(excess // 2, 1)]
        if start + len(head) == len(text):
            yield render(head)
            return
        cut = head.rfind("\n")
        if cut <= 0 and not mid_line:
            cut = head.rfind(" ")
        yield render(head[:cut]) if cut > 0 else render(head) + mid_line
        start += cut + 1 if cut > 0 else len(head)
