"""A message as one or more Slack messages."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

from shmobster.conversation.message import Buttons, Code, Footnote, Heading, Message, Part, People, Prose, Text
from shmobster.doors.slack import blocks
from shmobster.doors.slack.blocks import Block, Span
from shmobster.doors.slack.wire import Json, escape, is_group, nodes

_MAX_WEIGHT = 11_000
_MAX_BLOCKS = 40
_MAX_HEADER = 140
_MAX_NOTIFICATION = 1_000
_FOLD_LINES, _LINES_IN_VIEW = 45, 10
_PEOPLE_IN_BLOCK = 100
_BUTTON_STYLES = {"approve": {"style": "primary"}, "deny": {"style": "danger"}}


@dataclass(frozen=True)
class Page:
    """The blocks of one Slack message."""

    blocks: list[Block]

    def forms(self, *, rich: bool = True, links: bool = True) -> Iterator[Json]:
        """The arguments that show this page, best first. Each later one asks less of the server."""
        said = "\n".join(block.text for block in self.blocks if block.text)
        notification = escape(next(blocks.pieces(said, _MAX_NOTIFICATION), "…"))
        if rich:
            best = [block.json for block in self.blocks]
            yield {"text": notification, "blocks": best if links else _unlinked(best)}
        yield {"text": notification, "blocks": [simple for block in self.blocks for simple in block.simplified()]}
        yield {"text": escape(said)}


def paginate(message: Message, names: Mapping[str, str], fold: bool = False) -> list[Page]:
    """`names` says how to show people who are not pinged. With `fold`, long output starts collapsed."""
    pages: list[list[Block]] = [[]]
    for block in (block for part in message for block in _render(part, names, fold)):
        page = pages[-1]
        if page and not _fits([*page, block]):
            # Buttons move on with what follows them, so that they end up under all that they approve.
            cut = next((index for index, old in enumerate(page) if old.json["type"] == "actions"), 0) or len(page)
            pages[-1:] = [page[:cut], page[cut:]]
        pages[-1].append(block)
    return [Page(page or blocks.context("(empty)")) for page in pages]


def _fits(page: list[Block]) -> bool:
    tables = sum(block.json["type"] == "table" for block in page)
    return len(page) <= _MAX_BLOCKS and tables <= 1 and sum(block.weight for block in page) <= _MAX_WEIGHT


def _render(part: Part, names: Mapping[str, str], fold: bool) -> Iterable[Block]:
    match part:
        case Buttons():
            return [Block({"type": "actions", "elements": _buttons(part)}, "")]
        case People(ping=True):
            groups = (part.ids[at : at + _PEOPLE_IN_BLOCK] for at in range(0, len(part.ids), _PEOPLE_IN_BLOCK))
            return [_call(part.text, group) for group in groups]
        case People():
            return blocks.context(f"{part.text} {', '.join(names.get(user, user) for user in part.ids)}")
        case Heading(text) if text.strip() and len(text) <= _MAX_HEADER and "<" not in text:
            return [Block({"type": "header", "text": blocks.plain_text(text)}, text)]
        case Heading(text):
            return blocks.paragraph([Span(text, ("bold",))])
        case Text(text):
            return blocks.paragraph(blocks.sentence(text))
        case Code(text, language="") if fold and text.count("\n") > _FOLD_LINES:
            return _folded_output(text)
        case Code(text):
            return blocks.code(text)
        case Footnote(text):
            return blocks.context(text)
        case Prose(text):
            from shmobster.doors.slack import markdown  # its parser would slow the start

            return markdown.render(text)


def _folded_output(text: str) -> list[Block]:
    """The last lines stay in view, since that is where a command says how it went."""
    lines = text.removesuffix("\n").split("\n")
    earlier, last = lines[:-_LINES_IN_VIEW], lines[-_LINES_IN_VIEW:]
    hidden = blocks.code("\n".join(earlier))
    titles = [f"{len(earlier):,} earlier lines", *["Earlier lines, continued"] * len(hidden)]
    return [*map(blocks.collapsed, hidden, titles), *blocks.code("\n".join(last))]


def _buttons(part: Buttons) -> list[Json]:
    """The options' buttons follow the first. Slack wants each action's id to differ, so theirs are numbered."""
    first, *rest = [_button(label, label.lower(), part.request_id) for label in part.labels]
    options = enumerate(part.options)
    return [
        first,
        *[_button(label, f"approve:{n}", f"{part.request_id} {words}") for n, (label, words) in options],
        *rest,
    ]


def _button(label: str, action: str, value: str) -> Json:
    button = {"type": "button", "text": blocks.plain_text(label), "action_id": action, "value": value}
    return button | _BUTTON_STYLES.get(action, {})


def _call(label: str, people: tuple[str, ...]) -> Block:
    mentions = " ".join(f"<!subteam^{escape(one)}>" if is_group(one) else f"<@{escape(one)}>" for one in people)
    return Block(blocks.mrkdwn_section(f"{escape(label)} {mentions}"), f"{label} {', '.join(people)}")


def _unlinked(tree: list[Json]) -> list[Json]:
    tree = deepcopy(tree)
    for link in [node for node in nodes(tree) if node.get("type") == "link"]:
        link |= {"type": "text", "text": blocks.spoken([Span(link["text"], url=link.pop("url"))])}
    return tree
