"""What the core says. A message is a list of typed parts, so no door has to guess what is markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Heading:
    """A message's title."""

    text: str
    part: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Text:
    """Shown letter for letter."""

    text: str
    part: Literal["text"] = "text"


@dataclass(frozen=True)
class Prose:
    """Markdown, usually the model's. It is formatted, but can ping nobody."""

    text: str
    part: Literal["prose"] = "prose"


@dataclass(frozen=True)
class Code:
    """A command, a diff or output, shown letter for letter in a fixed-width font."""

    text: str
    language: str = ""
    part: Literal["code"] = "code"


@dataclass(frozen=True)
class Footnote:
    """Small print."""

    text: str
    part: Literal["footnote"] = "footnote"


@dataclass(frozen=True)
class People:
    """A label and some people. Only with `ping` are they notified."""

    text: str
    ids: tuple[str, ...]
    ping: bool = False
    part: Literal["people"] = "people"


@dataclass(frozen=True)
class Buttons:
    """Each label, in lower case, is the verb that a click stands for."""

    request_id: str
    labels: tuple[str, ...]
    options: tuple[tuple[str, str], ...] = ()  # more buttons that approve: a label, and the words after the id
    part: Literal["buttons"] = "buttons"


Part = Heading | Text | Prose | Code | Footnote | People | Buttons
Message = Sequence[Part]
