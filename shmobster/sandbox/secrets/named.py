"""Finds a secret file's values again in other text. One that could be a word counts only after its name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from shmobster.redaction.heuristics import compiled, is_random
from shmobster.sandbox.secrets.values import Secret

_BETWEEN = rb"[^\w\n]{1,8}"  # a name and its value, however a program prints them
_LONGEST_NAME = 100
_TELLING = 16  # bytes of a random value that no other text has by chance


class Named(NamedTuple):
    """A value, and the name before it in its file. The name may be empty."""

    name: bytes
    value: bytes


def named_values(content: bytes, secrets: Iterable[Secret]) -> tuple[Named, ...]:
    """What stands in these places of a file, each once."""
    last_name = compiled(rb"(?<!\w)(\w++)%b\Z" % _BETWEEN).search
    found = ((last_name(content, max(0, start - _LONGEST_NAME), start), start, end) for start, end, _ in secrets)
    return tuple(dict.fromkeys(Named(name[1] if name else b"", content[start:end]) for name, start, end in found))


def replace_values(text: bytes, values: Iterable[Named], replacement: bytes) -> bytes:
    """The text with the replacement wherever one of the values is recognised."""
    for name, value in values:
        if value not in text:
            continue
        if len(value) >= _TELLING and is_random(value):
            text = text.replace(value, replacement)
        elif name and name in text:
            pattern = rb"(?<!\w)(%b%b)%b(?!\w)" % (name, _BETWEEN, re.escape(value))
            text = re.sub(pattern, lambda found: found[1] + replacement, text)
    return text
