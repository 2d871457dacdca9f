"""Works out what can be known of a word before the shell expands it."""

import re
from collections.abc import Callable

from shmobster.shell.classification import Word
from shmobster.shell.rules.use import Shape, Value
from shmobster.shell.syntax.tree import Arithmetic, NotUnderstoodError, Parameter, Part, Parts, Substitution, Text

Resolve = Callable[[Parameter | Substitution | Arithmetic], Value]
_Piece = tuple[Text, Value | None]

_SPECIAL = re.compile(r"[*?[{]")
_PLAIN_VALUE = re.compile(r"[^\s*?[\\]+")
_NUMBERS = re.compile(r"\d*|\{\d+\.\.\d+(\.\.\d+)?\}")
_LETTER_RANGE = re.compile(r"\{([A-Z]\.\.[a-z]|[a-z]\.\.[A-Z])")
_MOST_COPIED = 1024  # a longer value is not copied into words, so that `b=$a$a; c=$b$b` cannot grow without bound


def expand(parts: Parts, resolve: Resolve, *, splits: bool = True) -> tuple[Word, Shape]:
    """What is known of a word. With `splits` off, as in an assignment, it is not split, globbed or brace-expanded."""
    if len(parts) == 1 and isinstance(only := parts[0], Text) and (only.quoted or not _SPECIAL.search(only.text)):
        return Word(only.text), _shape_of(only.text)

    pieces = [_piece(part, resolve, splits) for part in parts]
    text = "".join(piece.text for piece, _ in pieces)
    # Quoted text is masked, so that only characters that the shell acts on are found.
    outline = "".join("_" * len(piece.text) if piece.quoted or value else piece.text for piece, value in pieces)
    braces_at, glob_at = (_braces_at(outline), _glob_at(outline)) if splits else (len(text), len(text))
    values = [(piece, value) for piece, value in pieces if value]
    if not values and min(braces_at, glob_at) == len(text):
        return Word(text), _shape_of(text)

    has_braces = braces_at < len(text)
    if has_braces and _LETTER_RANGE.search(outline):
        raise NotUnderstoodError("a range from upper to lower case is not understood")
    if has_braces and any(isinstance(part, Parameter) for part in parts):  # `$a{b,c}` is `$ab $ac`
        return Word(text, literal=False), Shape.ANY

    fields = [value for piece, value in values if not piece.quoted]
    prefix = "" if fields else _known_start(pieces, min(braces_at, glob_at))
    starts_safely = glob_at > 0 and _starts_dashless(pieces)
    if braces_at == 0:
        starts_safely = not values and not re.search(r"[{,}][-*?[]|\.\.-", text)
    dashless = starts_safely and all(value.shape <= Shape.NAMES for value in fields)
    single = not fields and min(braces_at, glob_at) == len(text)

    if _all_within(pieces, Shape.NUMBERS, _NUMBERS):
        shape = Shape.NUMBERS
    elif glob_at == len(text) and _all_within(pieces, Shape.NAMES, _PLAIN_VALUE):
        shape = Shape.NAMES if dashless else Shape.ANY
    else:
        shape = Shape.PATHS if dashless else Shape.ANY
    counted = single and all(value.shape is Shape.NUMBERS for _, value in values)
    sample = "".join("1" if value else piece.text for piece, value in pieces) if counted else ""
    return Word(text, False, prefix, single, dashless, sample), shape


def _piece(part: Part, resolve: Resolve, splits: bool) -> _Piece:
    """The part as text, with its value if that is not wholly known. There, `quoted` means that it stays one word."""
    if isinstance(part, Text):
        return part, None
    value = resolve(part)
    whole = not splits or (part.quoted and not (isinstance(part, Parameter) and part.many)) or value.one_word
    if value.text is not None and len(value.text) <= _MOST_COPIED and (whole or _PLAIN_VALUE.fullmatch(value.text)):
        return Text(value.text, True), None
    return Text(part.source, whole), value


def _all_within(pieces: list[_Piece], shape: Shape, known_text: re.Pattern[str]) -> bool:
    return all(value.shape <= shape if value else known_text.fullmatch(piece.text) for piece, value in pieces)


def _shape_of(text: str) -> Shape:
    if text.isdecimal():
        return Shape.NUMBERS
    if text.lstrip().startswith("-") or "\n" in text or "\\" in text:
        return Shape.ANY
    return Shape.NAMES if _PLAIN_VALUE.fullmatch(text) else Shape.PATHS


def _braces_at(outline: str) -> int:
    start, end = outline.find("{"), outline.rfind("}")
    return start if 0 <= start < end and ("," in outline[start:end] or ".." in outline[start:end]) else len(outline)


def _glob_at(outline: str) -> int:
    bracket = outline.find("[")
    starts = [outline.find("*"), outline.find("?"), bracket if outline.rfind("]") > bracket + 1 else -1]
    return min((start for start in starts if start >= 0), default=len(outline))


def _known_start(pieces: list[_Piece], end: int) -> str:
    start = ""
    for piece, value in pieces:
        if value:
            return start[:end] if end <= len(start) else start + value.prefix[:_MOST_COPIED]
        start += piece.text
    return start[:end]


def _starts_dashless(pieces: list[_Piece]) -> bool:
    for piece, value in pieces:
        if value is None and piece.text:
            return piece.text[0] != "-" and (piece.quoted or not _SPECIAL.match(piece.text) or len(pieces) == 1)
        if value and (value.prefix or value.shape is Shape.ANY):
            return value.prefix[:1] not in ("", "-")
    return True  # a value may be empty, so whatever follows it had to be safe too
