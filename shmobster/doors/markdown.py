"""The Markdown that doors read: CommonMark with tables and strikethrough, in which HTML stays text."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

# CommonMark would drop characters from `__init__.py`, `2*3*4` and `C:\*.txt` if they stood outside a code span.
_LITERAL = re.compile(r"(?<!\w)__[a-z][a-z_]{0,40}__(?!\w)|(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])|\\\*(?=\.\w)")


@cache
def parser() -> MarkdownIt:
    markdown = MarkdownIt("js-default")
    markdown.inline.ruler.before("escape", "literal", _literal)
    return markdown


def _literal(state: StateInline, silent: bool) -> bool:
    if not (found := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True
