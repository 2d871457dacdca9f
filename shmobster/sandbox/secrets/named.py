"""Finds a secret file's values again in other text. One that could be a word counts only where it stands as a value."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shmobster.redaction.heuristics import compiled, is_random
from shmobster.redaction.shape import Span
from shmobster.sandbox.secrets.values import Secret

_BETWEEN = rb"[^\w\n]{1,60}"  # a name and its value, however a program prints or aligns them
_LONGEST_LEAD = 160  # bytes before a value that may hold its name
_TELLING = 16  # bytes of a random value that no other text has by chance
_SHORT = 8  # bytes, below which a value with no name may be any word


class Named(NamedTuple):
    """A value, and the name before it in its file. The name may be empty."""

    name: bytes
    value: bytes
    is_telling: bool  # it is known wherever it stands


def named_values(content: bytes, secrets: Iterable[Secret]) -> tuple[Named, ...]:
    """What stands in these places of a file, each once."""
    last_name, found = compiled(rb"(?<!\w)(\w++)%b\Z" % _BETWEEN).search, []
    for start, end, is_certain in secrets:
        value, name = content[start:end], last_name(content, max(0, start - _LONGEST_LEAD), start)
        is_telling = len(value) >= _TELLING and is_random(value)
        if name:
            found.append(Named(name[1], value, is_telling))
        elif is_certain or len(value) >= _SHORT:  # a list also holds the likes of `*` and `main`
            found.append(Named(b"", value, is_telling or (is_certain and len(value) >= _SHORT)))
    return tuple(dict.fromkeys(found))


def secrets_of_state(content: bytes, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """Those of Terraform's state that are not plain settings or ids, which a plan must be able to show."""
    is_generated = compiled(rb'"result":\s*"\Z').search
    is_sensitive = compiled(rb'",\s*"type":\s*"string",\s*"sensitive":\s*true').match
    for one in secrets:
        if one.is_certain or is_sensitive(content, one.end) or is_generated(content, max(0, one.start - 20), one.start):
            yield one


def find_values(text: bytes, values: Sequence[Named]) -> Iterator[Span]:
    """Where the values are recognised. The places are in no order, and may overlap."""
    by_name: defaultdict[bytes, defaultdict[int, set[bytes]]] = defaultdict(lambda: defaultdict(set))
    for name, value, is_telling in values:
        if name and not is_telling:
            by_name[name][len(value)].add(value)
        elif value in text:
            places = (found.span() for found in re.finditer(re.escape(value), text))
            yield from (place for place in places if is_telling or _stands_alone(text, *place))
    if not any(name in text for name in by_name):
        return
    in_a_word = compiled(rb"\w").match
    for word in compiled(rb"(?:\\[nrt])?(\w++)(?=(%b)?)" % _BETWEEN).finditer(text):
        if word[2] and word[1] in by_name:
            for start in range(word.start(2) + 1, word.end(2) + 1):  # a value may begin with punctuation
                if text[start - 1 : start + 1] == b"  ":
                    continue
                for size, alike in by_name[word[1]].items():
                    if text[start : start + size] in alike and not in_a_word(text, start + size):
                        yield start, start + size


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    """Whether it fills its line, but for punctuation and what `grep` or `cat -n` puts first."""
    lead = compiled(rb"(?m)(?:^|[:\t])[^\w\n]*+\Z").search(text, max(0, start - _LONGEST_LEAD), start)
    return bool(lead and compiled(rb"(?m)[^\w\n]{0,8}$").match(text, end))
