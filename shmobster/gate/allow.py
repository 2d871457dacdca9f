"""A policy's `allow` patterns, matched against one parsed call at a time."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from shmobster.shell.classification import Classification, Effect, Invocation, Word


@dataclass(frozen=True)
class Pattern:
    """One entry of `allow`."""

    text: str
    words: tuple[str, ...]  # assignments first, as in a command

    def covers(self, call: Invocation) -> bool:
        """Whether the call's assignments and words fit the pattern."""
        assignments = [Word(f"{name}={value.text}", value.literal) for name, value in call.env]
        if len(assignments) != self._assignments:
            return False
        given, wanted = (*assignments, Word(call.program), *call.args), self.words
        if wanted[-1] == "*":
            wanted, rest = wanted[:-1], given[len(wanted) - 1 :]
            # File names may be globbed, but nothing may be substituted.
            if any(not word.literal and re.search("[$`(]", word.text) for word in rest):
                return False
            given = given[: len(wanted)]
        return len(given) == len(wanted) and all(map(_fits, given, wanted))

    @property
    def _assignments(self) -> int:
        return next((n for n, word in enumerate(self.words) if not re.match(r"\w+=", word)), len(self.words))


@lru_cache(maxsize=256)
def patterns(texts: tuple[str, ...]) -> tuple[Pattern, ...]:
    """Those that are one simple command. Any other could match nothing."""
    return tuple(Pattern(text, tuple(shlex.split(text))) for text in texts if _is_simple(text))


def allowing(reading: Classification, texts: tuple[str, ...]) -> Sequence[Pattern | None]:
    """For each call, the pattern that covers it."""
    if not texts or not reading.understood or reading.shell_effect is not Effect.READ or reading.redirects:
        return [None] * len(reading.calls)
    found: list[Pattern | None] = []
    transparent = {call.program for call in reading.calls if call.is_("transparent")}
    for index, call in enumerate(reading.calls):
        # `uv run pytest *` covers the pytest that it spells out; `find *` covers nothing that find starts.
        outer = found[-1] if call.wrappers and index and reading.calls[index - 1].is_wrapper else None
        spelled = outer if outer and call.program in outer.words else None
        candidates = patterns(texts) if transparent.issuperset(call.wrappers) else ()
        found.append(spelled or next((pattern for pattern in candidates if pattern.covers(call)), None))
    return found


def _is_simple(text: str) -> bool:
    lexer = shlex.shlex(text, posix=False, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return bool(shlex.split(text)) and not any(set(token) <= set(lexer.punctuation_chars) for token in lexer)
    except ValueError:
        return False


def _fits(word: Word, pattern: str) -> bool:
    if word.text == pattern:
        return True
    sneaks = ".." in word.text.split("/") or (word.text.startswith("-") and not pattern.startswith("-"))
    return word.literal and not sneaks and fnmatchcase(word.text, pattern)
