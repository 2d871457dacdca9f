"""A text file as the model reads it, and changes to it. All that a change does not name stays as it was."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from shmobster.errors import ActionError
from shmobster.redaction.hidden import reveal_hidden, stripped_spans
from shmobster.redaction.redactor import MARKER
from shmobster.redaction.secret_files import MASK
from shmobster.redaction.shape import Span

BOM = "\ufeff"
UNDECODED = "\ufffd"  # stands for one byte that is not UTF-8
HIDDEN = "\0"  # in an edit, stands for a marker that the model quoted: no text file holds one
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_ANY_MARKER = re.compile(f"{re.escape(MARKER)}|{MASK.pattern}_*")

FindSecrets = Callable[[str], Sequence[Span]]


@dataclass(frozen=True)
class Edited:
    """A file's new bytes, and both versions as a reviewer may see them."""

    content: bytes
    before: str
    after: str


def readable(content: bytes) -> str:
    """As people and the model read it: no BOM, and LF line endings."""
    return _flat(_decode(content)).removeprefix(BOM)


def is_utf8(content: bytes) -> bool:
    """Whether every byte can be decoded."""
    return not _ESCAPED_BYTE.search(content.decode(errors="surrogateescape"))


def without(text: str, secrets: Sequence[Span]) -> str:
    """The text with a marker in place of each secret."""
    return _spliced(text, [(start, end, MARKER) for start, end in secrets])


def quoting(text: str) -> str:
    """The model's text for an edit, in the form that `edited` takes. It then holds no marker."""
    return _ANY_MARKER.sub(HIDDEN, text)


def unmasked(text: str, quoted: str, disguises: Mapping[str, str]) -> Callable[[str], str]:
    """Turns the paths that a command's output showed for a file's real ones back into those.

    `disguises` has each real path in `text`, with what is shown for it; `quoted` is the model's idea of that text.
    """
    pairs = [(shown, real) for real, shown in disguises.items() if shown != real and real not in quoted]
    pairs = [(shown, real) for shown, real in pairs if shown not in text]
    pairs.sort(key=lambda pair: (quoted.replace(*pair) not in text, -len(pair[0])))

    def restore(given: str) -> str:
        for shown, real in pairs:
            given = given.replace(shown, real)
        return given

    return restore


def rewritten(content: bytes | None, new: str) -> bytes:
    """`new` as a whole file, with the BOM and the line endings of the one that it replaces."""
    text = _decode(content or b"")
    if _ESCAPED_BYTE.search(text):
        raise ActionError("the file is not UTF-8, so rewriting it would damage it. Use edit_file")
    body = new.removeprefix(BOM)
    _check_new(body.replace("\r\n", "\n"), text)
    if _ending_at(text, 0) == "\r\n":
        body = body.replace("\r\n", "\n").replace("\n", "\r\n")
    bom = BOM if text.startswith(BOM) or new.startswith(BOM) else ""
    return (bom + body).encode()


def edited(content: bytes, old: str, new: str, find_secrets: FindSecrets, *, everywhere: bool) -> Edited:
    """The file with `new` in place of `old`, which is sought in the file as the model reads it."""
    text, old, new = _decode(content), old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise ActionError("old_text is empty. To create or replace a whole file, use write_file")
    flat = _flat(text).removeprefix(BOM)
    secrets = find_secrets(flat)
    view = _View(flat, secrets)
    found = [match.start() for match in re.finditer(re.escape(old), view.text)]
    if not found:
        raise ActionError("old_text is not in the file. Read it again, and copy the text exactly")
    if len(found) > 1 and not everywhere:
        raise ActionError(f"old_text is in the file {len(found)} times. Add the lines around it, or set replace_all")
    hunks = list(_hunks(old, new))
    _check_new(added := "".join(inserted for _, _, inserted in hunks), text)
    if len(found) * len(added) > len(text) + 10 * len(added) + 1_000_000:
        raise ActionError("this edit would make the file too large")
    changes = [(*view.span(at + start, at + end), inserted) for at in found for start, end, inserted in hunks]
    after, kept = _spliced(flat, changes), _moved(secrets, changes)
    if not set(kept) <= set(find_secrets(after)):
        raise ActionError("this edit would uncover a secret in the file, or change one")
    result = _spliced(text, list(_in_the_file(changes, text))).encode(errors="surrogateescape")
    return Edited(result, without(flat, secrets), without(after, kept))


class _View:
    """A text as the model reads it. An edit is sought here, or whether it matched would spell a secret out."""

    def __init__(self, text: str, secrets: Sequence[Span]) -> None:
        markers = (match.span() for match in _ANY_MARKER.finditer(text))
        covered = [(*span, HIDDEN) for span in (*secrets, *markers)] + [(*span, "") for span in stripped_spans(text)]
        pieces: list[tuple[int, int, str]] = []
        for start, end, shown in sorted(covered, key=lambda piece: (piece[0], -piece[1])):
            if pieces and start < pieces[-1][1]:
                pieces[-1] = pieces[-1][0], max(end, pieces[-1][1]), pieces[-1][2] or shown
            else:
                pieces.append((start, end, shown))
        self.text = _spliced(text, pieces)
        self._lost = [0, *accumulate(end - start - len(shown) for start, end, shown in pieces)]
        self._ends = [end - lost for (_, end, _), lost in zip(pieces, self._lost[1:], strict=True)]  # in the view

    def span(self, start: int, end: int) -> Span:
        """Where a stretch of the view is in the text, without the unseen characters at its edges."""
        first = start + self._lost[bisect_right(self._ends, start)]
        passed = bisect_left(self._ends, end) + (self.text[end - 1 : end] == HIDDEN)
        return first, first if start == end else end + self._lost[passed]


def _hunks(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """Only what differs is replaced, so what was merely quoted for context is never written back."""
    parts = zip(old.split(HIDDEN), new.split(HIDDEN), strict=True) if old.count(HIDDEN) == new.count(HIDDEN) else None
    if parts and old.count(HIDDEN) > 1 and _before_each_marker(old) != _before_each_marker(new):
        raise ActionError("it is not clear which secret each marker stands for. Change one such line at a time")
    at = 0
    for before, after in parts or [(old, new)]:
        lead = _shared_length(before, after)
        trail = _shared_length(before[lead:][::-1], after[lead:][::-1])
        yield at + lead, at + len(before) - trail, after[lead : len(after) - trail]
        at += len(before) + 1


def _before_each_marker(text: str) -> list[str]:
    return [part.rpartition("\n")[2].strip() for part in text.split(HIDDEN)[:-1]]


def _spliced(text: str, changes: Sequence[tuple[int, int, str]]) -> str:
    pieces, done = [], 0
    for start, end, inserted in changes:
        pieces += [text[done:start], inserted]
        done = end
    return "".join([*pieces, text[done:]])


def _moved(spans: Sequence[Span], changes: Sequence[tuple[int, int, str]]) -> list[Span]:
    """Where the spans are after the changes, less those that a change removes."""
    ends = [end for _, end, _ in changes]
    growth = [0, *accumulate(len(inserted) - (end - start) for start, end, inserted in changes)]
    passed = ((start, end, bisect_right(ends, start)) for start, end in spans)
    return [(a + growth[n], b + growth[n]) for a, b, n in passed if n == len(changes) or changes[n][0] >= b]


def _in_the_file(changes: Sequence[tuple[int, int, str]], text: str) -> Iterator[tuple[int, int, str]]:
    """The same changes, for the text with its BOM and its own line endings."""
    bom = text.startswith(BOM)
    dropped = [match.start() - count - bom for count, match in enumerate(re.finditer("\r\n", text))]
    for *places, inserted in changes:
        start, end = (place + bom + bisect_left(dropped, place) for place in places)
        yield start, end, inserted.replace("\n", _ending_at(text, start)) if dropped else inserted


def _shared_length(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _decode(content: bytes) -> str:
    if b"\0" in content:
        raise ActionError("the file is binary or UTF-16, and this tool handles neither")
    return content.decode(errors="surrogateescape")


def _flat(text: str) -> str:
    return _ESCAPED_BYTE.sub(UNDECODED, text).replace("\r\n", "\n")


def _ending_at(text: str, position: int) -> str:
    """The ending of the line there; for a last line with none, of the line before."""
    end = text.find("\n", position)
    end = text.rfind("\n") if end < 0 else end
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def _check_new(new: str, text: str) -> None:
    if HIDDEN in quoting(new):
        raise ActionError("the new text holds the marker that stands for a secret. A marker can only stay or go")
    if "\r" in new or reveal_hidden(new) != new:
        raise ActionError("the new text holds characters that a reviewer cannot see. Write them as escapes")
    if not new.isascii() and _ESCAPED_BYTE.search(text):
        raise ActionError(
            f"the file is not UTF-8, so only ASCII can be put in it, and {UNDECODED} stands for a byte that could not "
            "be decoded. Edit around those, write an escape, or convert the file with iconv"
        )
