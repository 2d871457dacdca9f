"""Characters that a model reads and a person does not see."""

import re

_HIDDEN = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060\u2066-\u2069\U000e0000-\U000e007f]")


def strip_hidden(text: str) -> str:
    return _HIDDEN.sub("", text)


def reveal_hidden(text: str) -> str:
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
