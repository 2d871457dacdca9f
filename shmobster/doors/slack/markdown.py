"""Markdown as rich text. Slack's own Markdown block would act on the mentions inside it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it.tree import SyntaxTreeNode as Node

from shmobster.doors.markdown import parser
from shmobster.doors.slack import blocks
from shmobster.doors.slack.blocks import MAX_WEIGHT, Block, Container, Span
from shmobster.doors.slack.wire import Json

_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_SCHEMES = ("http://", "https://", "mailto:")
_MAX_URL = 2_000
_MAX_INDENT = 6
_MAX_ROWS = 100
_MAX_COLUMNS = 20
_MAX_PADDING = 40

_Row = list[list[Span]]


@dataclass(frozen=True)
class _Item:
    spans: list[Span]
    indent: int
    number: int  # 0 for a bullet


def render(markdown: str) -> list[Block]:
    try:
        rendered = _document(Node(parser().parse(markdown)))
    except RecursionError:  # the parser does not bound the nesting of emphasis
        rendered = []
    return rendered or blocks.paragraph([Span(markdown.strip())])


def _document(root: Node) -> list[Block]:
    rendered: list[Block] = []
    items: list[_Item] = []
    for node in root.children:
        for piece in _walk(node):
            if isinstance(piece, _Item):
                items.append(piece)
            else:
                rendered += [*_lists(items), piece]
                items = []
    return [*rendered, *_lists(items)]


def _walk(node: Node, indent: int = 0, container: Container = "rich_text_section") -> Iterator[Block | _Item]:
    match node.type:
        case "paragraph" | "heading":
            yield from blocks.paragraph(_spans(node, ("bold",) if node.type == "heading" else ()), container)
        case "fence" | "code_block":
            yield from blocks.code(node.content)
        case "hr":
            yield Block({"type": "divider"}, "---")
        case "table":
            yield from _table(node)
        case "blockquote":
            for child in node.children:
                yield from _walk(child, indent, "rich_text_quote")
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                yield from _item(item, indent, number if node.type == "ordered_list" else 0)


def _item(node: Node, indent: int, number: int) -> Iterator[Block | _Item]:
    rest = node.children
    runs: list[list[Span]] = []
    if rest and rest[0].type == "paragraph":
        runs, rest = list(blocks.runs(_spans(rest[0]))), rest[1:]
    first, *overflow = runs or [[Span(" ")]]
    yield _Item(first, min(indent, _MAX_INDENT), number)
    yield from blocks.paragraph(span for run in overflow for span in run)
    for child in rest:
        yield from _walk(child, indent + 1)


def _spans(parent: Node, styles: tuple[str, ...] = (), url: str = "") -> Iterator[Span]:
    lines: list[str] = []  # neighbouring plain text, which becomes one span

    def plain() -> list[Span]:
        span = Span("".join(lines), styles, url)
        lines.clear()
        return [span] if url else blocks.linked(span)

    for node in parent.children:
        if node.type in ("text", "text_special", "softbreak", "hardbreak"):
            lines.append("\n" if node.type.endswith("break") else node.content)
            continue
        yield from plain()
        if node.type == "code_inline":
            yield Span(node.content, (*styles, "code"), url)
        elif node.type in ("link", "image"):
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            if target.startswith(_SCHEMES) and blocks.weigh(target) <= _MAX_URL:
                yield from _spans(node, styles, target) if node.children else [Span(target, styles, target)]
            else:
                yield from (*_spans(node, styles), Span(f" ({target})", styles))
        else:
            style = _STYLES.get(node.type)
            yield from _spans(node, (*styles, style) if style and style not in styles else styles, url)
    yield from plain()


def _lists(items: Iterable[_Item]) -> Iterator[Block]:
    """Slack has no nested list: each run of siblings is a list with an indent."""
    elements: list[Json] = []
    lines: list[str] = []
    load, last = 0, None
    for item in items:
        section = blocks.element(item.spans)
        own_list: Json = {"type": "rich_text_list", "style": "bullet", "indent": item.indent, "elements": [section]}
        if item.number:
            own_list |= {"style": "ordered", "offset": item.number - 1}
        if elements and load + blocks.weigh(own_list) > MAX_WEIGHT:
            yield Block(blocks.rich_text(elements), "\n".join(lines))
            elements, lines, load, last = [], [], 0, None
        if last and last.indent == item.indent and item.number == (last.number and last.number + 1):
            elements[-1]["elements"].append(section)
            load += blocks.weigh(section)
        else:
            elements.append(own_list)
            load += blocks.weigh(own_list)
        lines.append(f"{'  ' * item.indent}{f'{item.number}.' if item.number else '•'} {blocks.spoken(item.spans)}")
        last = item
    if elements:
        yield Block(blocks.rich_text(elements), "\n".join(lines))


def _table(node: Node) -> Iterator[Block]:
    """As tables that repeat the header, or as aligned text if even one row is too much for Slack."""
    head, *body = [row.children for section in node.children for row in section.children]
    rows = [[list(_spans(cell, ("bold",))) for cell in head], *([list(_spans(cell)) for cell in row] for row in body)]
    cells = [[_cell(spans) for spans in row] for row in rows]
    weights = [blocks.weigh(row) for row in cells]
    if len(head) > _MAX_COLUMNS or weights[0] + max(weights[1:], default=0) > MAX_WEIGHT:
        yield from blocks.code(_aligned(rows))
        return
    groups, load = [[0]], weights[0]
    for index in range(1, len(rows)):
        if len(groups[-1]) == _MAX_ROWS or load + weights[index] > MAX_WEIGHT:
            groups.append([0])
            load = weights[0]
        groups[-1].append(index)
        load += weights[index]
    aligns = [str(cell.attrs.get("style", "left")).removeprefix("text-align:") for cell in head]
    settings = [{"align": align, "is_wrapped": True} for align in aligns]
    for group in groups:
        table = {"type": "table", "column_settings": settings, "rows": [cells[index] for index in group]}
        yield Block(table, _aligned([rows[index] for index in group]), fixed_width=True)


def _cell(spans: list[Span]) -> Json:
    parts = [span for run in blocks.runs(spans) for span in run] or [Span(" ")]
    if parts == [Span(parts[0].text)]:
        return {"type": "raw_text", "text": parts[0].text}
    return blocks.rich_text([blocks.element(parts)])


def _aligned(rows: list[_Row]) -> str:
    texts = [[blocks.spoken(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*texts, strict=True)]
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in texts)
