"""Block Kit blocks, each within Slack's limits. Text goes only where Slack does not parse it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from shmobster.doors.slack.wire import Json, escape

MAX_WEIGHT = 8_000  # of one block
_MAX_SECTION = 2_900
_SPAN_WEIGHT = 90  # the JSON around a span's text
_IN_PING = re.compile(r"(?<=<)(?=!(?:channel|here|everyone|group|subteam)|@[UW])")
_TICKED = re.compile(r"(?<![^\s(])`([^`\n]{1,300})`(?![^\s.,;:)])")
_URL = re.compile(r"""(https?://[^\s<>"'`]{0,1000}[^\s<>"'`.,;:!?)\]])(?![^\s<>"'`.,;:!?)\]])""")

Container = Literal["rich_text_section", "rich_text_preformatted", "rich_text_quote"]


@dataclass(frozen=True)
class Span:
    """A run of text in one style."""

    text: str
    styles: tuple[str, ...] = ()
    url: str = ""


@dataclass(frozen=True)
class Block:
    """One block, with the same content as plain text."""

    json: Json
    text: str  # what it says, for a notification or a server that refuses it
    fixed_width: bool = False

    @cached_property
    def weight(self) -> int:
        return weigh(self.json)

    def simplified(self) -> list[Json]:
        """The same content in the block types that every Slack server has."""
        if self.json["type"] not in ("rich_text", "table", "container"):
            return [self.json]
        texts = [piece for piece in pieces(self.text, _MAX_SECTION) if piece.strip()]
        return [
            mrkdwn_section(f"```\n{escape(text)}\n```")
            if self.fixed_width and "```" not in text
            else {"type": "section", "text": plain_text(text), "expand": True}
            for text in texts
        ]


def weigh(value: object) -> int:
    """Slack caps a message's blocks near 13,000 by an undocumented measure. This one errs high."""
    return len(escape(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode(errors="replace"))


def pieces(text: str, most: int) -> Iterator[str]:
    """Cut the text so that no piece weighs over `most`: after a line if it can, else after a word."""
    start = 0
    while start < len(text):
        piece = text[start : start + most]
        while (weight := weigh(piece)) > most:
            piece = piece[: len(piece) * most // weight]
        if start + len(piece) < len(text):
            after_line, after_word = (piece.rfind(gap, len(piece) // 2) + 1 for gap in ("\n", " "))
            piece = piece[: after_line or after_word or len(piece)]
        yield piece
        start += len(piece)


def plain_text(text: str) -> Json:
    """A text object that Slack does not parse."""
    return {"type": "plain_text", "text": _IN_PING.sub("\N{WORD JOINER}", text), "emoji": False}


def mrkdwn_section(markup: str) -> Json:
    """A section of Slack's own markup. The caller escapes any text in it."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": markup, "verbatim": True}, "expand": True}


def linked(span: Span) -> list[Span]:
    """With its bare addresses made into links."""
    parts = _URL.split(span.text)
    return [replace(span, text=text, url=text if index % 2 else "") for index, text in enumerate(parts) if text]


def sentence(text: str) -> list[Span]:
    """Words in backticks are set as code, unless some other backtick leaves it unclear what they enclose."""
    parts = _TICKED.split(text)
    if any("`" in part for part in parts):
        parts = [text]
    return [
        span
        for index, part in enumerate(parts)
        for span in ([Span(part, ("code",))] if index % 2 else linked(Span(part)))
    ]


def spoken(spans: Iterable[Span]) -> str:
    """The spans as plain text."""

    def say(span: Span) -> str:
        text = f"`{span.text}`" if "code" in span.styles else span.text
        return text if span.url in ("", span.text) else f"{text} ({span.url})"

    return "".join(map(say, spans))


def runs(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Group the spans so that each group fits in a block."""
    run: list[Span] = []
    load = 0
    for span in spans:
        frame = _SPAN_WEIGHT + weigh(span.url)
        # A ping's markup is shown from two spans, so that it is not whole anywhere in a payload.
        for text in (piece for part in _IN_PING.split(span.text) for piece in pieces(part, MAX_WEIGHT - frame)):
            weight = frame + weigh(text)
            if run and load + weight > MAX_WEIGHT:
                yield run
                run, load = [], 0
            run.append(replace(span, text=text))
            load += weight
    if run:
        yield run


def element(spans: Sequence[Span], container: Container = "rich_text_section") -> Json:
    """The spans as one element of rich text."""
    return {"type": container, "elements": [_inline(span) for span in spans]}


def rich_text(elements: list[Json]) -> Json:
    """A rich text block."""
    return {"type": "rich_text", "elements": elements}


def paragraph(spans: Iterable[Span], container: Container = "rich_text_section") -> list[Block]:
    """The spans, in as many blocks as they need."""
    fixed_width = container == "rich_text_preformatted"
    return [Block(rich_text([element(run, container)]), spoken(run), fixed_width) for run in runs(spans)]


def code(text: str) -> list[Block]:
    """Preformatted rich text has no fence to break out of."""
    return paragraph([Span(text.removesuffix("\n"))], "rich_text_preformatted")


def collapsed(block: Block, title: str) -> Block:
    """The block, behind a title that opens it."""
    container = {"type": "container", "title": plain_text(title), "child_blocks": [block.json]}
    return replace(block, json=container | {"is_collapsible": True, "default_collapsed": True, "width": "full"})


def context(text: str) -> list[Block]:
    """Small print, in as many blocks as it needs."""
    return [
        Block({"type": "context", "elements": [plain_text(piece)]}, piece)
        for piece in pieces(text, _MAX_SECTION)
        if piece.strip()
    ]


def _inline(span: Span) -> Json:
    inline: Json = {"type": "link", "url": span.url} if span.url else {"type": "text"}
    inline["text"] = span.text
    if span.styles:
        inline["style"] = dict.fromkeys(span.styles, True)
    return inline
