"""Reads a call's arguments as far as scope needs them."""

from collections.abc import Sequence
from functools import cache, lru_cache

from shmobster.shell.classification import Word
from shmobster.shell.rules.flags import Arguments, Flags


def read(words: Sequence[Word], spec: str, *, abbreviates: bool = False, ordered: bool = False) -> Arguments:
    return _read(tuple(words), spec, abbreviates, ordered)


def operand(arguments: Arguments, index: int) -> str:
    """Empty if there are too few."""
    return arguments.operands[index].text if index < len(arguments.operands) else ""


@lru_cache(maxsize=64)  # several checks read the same call
def _read(words: tuple[Word, ...], spec: str, abbreviates: bool, ordered: bool) -> Arguments:
    return _flags(spec, abbreviates).read(words, ordered=ordered)


@cache
def _flags(spec: str, abbreviates: bool) -> Flags:
    return Flags(spec, abbreviates=abbreviates)
