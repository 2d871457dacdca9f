"""Reads a program's flags as the program does: clustered, attached or abbreviated."""

import re
from collections.abc import Sequence
from enum import Enum
from fnmatch import fnmatchcase

from shmobster.shell.classification import Arguments, Option, Word

_ENTRY = re.compile(r"(?:-\[([^]\s]+)\]|(--?[^\s=[]+))(==|=|\[=\])?")
_LONGEST_CLUSTER = 64
_NUMBER = re.compile(r"-\d+")


class Takes(Enum):
    """What follows a flag."""

    NOTHING = ""  # a long flag may still have `=value` attached
    VALUE = "="
    TWO_VALUES = "=="
    ATTACHED = "[=]"  # a value only if it is attached: `-U5`


def parse_entries(spec: str) -> dict[str, Takes]:
    """Reads `-v -[abc] -n= --name= -U[=] --arg== --no-* -NUM`."""
    entries = {}
    for entry in spec.split():
        found = _ENTRY.fullmatch(entry)
        if not found:
            raise ValueError(f"{entry!r} is not a flag; write -v, -[abc], --name, --name= or -U[=]")
        for name in [f"-{letter}" for letter in found[1]] if found[1] else [found[2]]:
            entries[name] = Takes(found[3] or "")
    return entries


class Flags:
    """A program's flags. With `whole_words`, `-name` is one flag, as for Go programs, and not four."""

    def __init__(self, spec: str, *, whole_words: bool = False, abbreviates: bool = False) -> None:
        self._takes = parse_entries(spec)
        self._patterns = [name for name in self._takes if "*" in name]
        self._whole_words = whole_words
        self._abbreviates = abbreviates

    def read(self, words: Sequence[Word], *, ordered: bool = False) -> Arguments:
        """Splits words into options and operands. With `ordered`, the first operand ends the options.

        A flag that is not listed is kept, marked as not known, and taken to have no value.
        """
        found = Arguments()
        pending = list(reversed(words))
        while pending:
            word = pending.pop()
            if word.literal and word.text == "--":
                break
            if word.may_be_flag and word.start:
                self._read_flag(word, pending, found)
                continue
            if word.may_be_flag:
                found.unsure.append(word)
            found.operands.append(word)
            if ordered:
                break
        found.operands += reversed(pending)
        return found

    def _read_flag(self, word: Word, pending: list[Word], found: Arguments) -> None:
        start = word.start
        if word.literal and "-NUM" in self._takes and _NUMBER.fullmatch(start):
            found.options.append(Option("-NUM", word.after(1)))
        elif self._whole_words or start.startswith("--") or (len(start) > 2 and start in self._takes):
            self._read_long(word, pending, found)
        else:
            self._read_cluster(word, pending, found)

    def _read_long(self, word: Word, pending: list[Word], found: Arguments) -> None:
        written, equals, _ = word.start.partition("=")
        if not (equals or word.literal):
            found.unsure.append(word)
            return
        name, takes = self._look_up(written)
        if equals:
            found.options.append(Option(name, word.after(len(written) + 1), takes is not None))
        else:
            self._take(name, takes, pending, found)

    def _look_up(self, name: str) -> tuple[str, Takes | None]:
        if self._whole_words and name not in self._takes and name.startswith("--") and name[1:] in self._takes:
            name = name[1:]
        if name in self._takes:
            return name, self._takes[name]
        if self._abbreviates and len(fuller := [known for known in self._takes if known.startswith(name)]) == 1:
            return fuller[0], self._takes[fuller[0]]
        return name, next((self._takes[pattern] for pattern in self._patterns if fnmatchcase(name, pattern)), None)

    def _read_cluster(self, word: Word, pending: list[Word], found: Arguments) -> None:
        for end, letter in enumerate(word.start[1 : _LONGEST_CLUSTER + 1], 2):
            name = f"-{letter}"
            takes = self._takes.get(name)
            if takes not in (None, Takes.NOTHING) and end < len(word.text):
                if takes is Takes.VALUE and end == len(word.start):  # were the rest empty, it would take the next word
                    found.unsure.append(word)
                found.options.append(Option(name, word.after(end)))
                return
            self._take(name, takes, pending, found)
        if not word.literal or len(word.text) > _LONGEST_CLUSTER:
            found.unsure.append(word)

    @staticmethod
    def _take(name: str, takes: Takes | None, pending: list[Word], found: Arguments) -> None:
        count = {Takes.VALUE: 1, Takes.TWO_VALUES: 2}.get(takes or Takes.NOTHING, 0)
        values = [pending.pop() for _ in range(min(count, len(pending)))]
        found.options.append(Option(name, values[0] if values else None, takes is not None))
        for value in values:
            if not value.is_one_word:  # further words spill over; with none, the next word is taken in its place
                swallows_flag = not value.prefix and bool(pending) and pending[-1].may_be_flag
                (found.unsure if value.may_be_flag or swallows_flag else found.operands).append(value)
