"""One way in which a credential shows in text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shmobster.redaction.heuristics import is_random

Span = tuple[int, int]
Locate = Callable[[re.Match[bytes]], Iterable[Span]]


def group_if(test: Callable[[bytes], bool]) -> Locate:
    """The secret is the last group that took part in the match, if it passes the test."""

    def locate(found: re.Match[bytes]) -> Iterable[Span]:
        group = found.lastindex or 0
        return [found.span(group)] if test(found[group]) else []

    return locate


_if_random = group_if(is_random)


@dataclass(frozen=True)
class Shape:
    """RE2 seeks all triggers in one linear pass. Only where one starts is `pattern` tried, with Python's `re`.

    To keep the whole linear, each of them reads a bounded stretch, one that cannot hold its own start, or is opaque.
    """

    trigger: bytes
    pattern: bytes
    locate: Locate = _if_random
    opaque: bool = False  # a long match is one piece of data, in which nothing else is sought
