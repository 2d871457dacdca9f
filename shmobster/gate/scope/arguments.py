"""Reads a call's arguments as far as scope needs them."""

from collections.abc import Sequence
from functools import cache, lru_cache

from shmobster.shell.classification import Arguments, Word
from shmobster.shell.rules.flags import Flags


def read(words: Sequence[Word], spec: str, *, abbreviates: bool = False, ordered: bool = False) -> Arguments:
    """Splits words by these flags, which are written as in a rule."""
    return _read(tuple(words), spec, abbreviates, ordered)


@lru_cache(maxsize=64)  # several checks read the same call
def _read(words: tuple[Word, ...], spec: str, abbreviates: bool, ordered: bool) -> Arguments:
    return _flags(spec, abbreviates).read(words, ordered=ordered)


@cache
def _flags(spec: str, abbreviates: bool) -> Flags:
    return Flags(spec, abbreviates=abbreviates)
