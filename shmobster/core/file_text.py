"""Changes to a text file, made on its real bytes: all that a change does not name stays as it was."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from shmobster.errors import ActionError
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import reveal_hidden

BOM = "\ufeff"
UNDECODED = "\ufffd"  # stands for one byte that is not UTF-8
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def readable(content: bytes) -> str:
    """As people and the model read it: no BOM, and LF line endings."""
    return _flat(_decode(content)).removeprefix(BOM)


def rewritten(content: bytes | None, new: str) -> bytes:
    """`new` as a whole file, with the BOM and the line endings of the one that it replaces."""
    text = _decode(content or b"")
    if _ESCAPED_BYTE.search(text):
        raise ActionError("the file is not UTF-8, so rewriting it would damage it. Use edit_file")
    body = new.removeprefix(BOM)
    _check_visible(body.replace("\r\n", "\n"))
    if _ending_at(text, 0) == "\r\n":
        body = body.replace("\r\n", "\n").replace("\n", "\r\n")
    bom = BOM if text.startswith(BOM) or new.startswith(BOM) else ""
    return (bom + body).encode()


def edited(content: bytes, old: str, new: str, redactor: Redactor, *, everywhere: bool) -> bytes:
    text, old, new = _decode(content), old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise ActionError("old_text is empty. To create or replace a whole file, use write_file")
    flat = _flat(text)
    secrets = redactor.spans(flat)
    found = list(_find(old, flat, secrets))
    if not found:
        raise ActionError("old_text is not in the file. Read it again, and copy the text exactly")
    if len(found) > 1 and not everywhere:
        raise ActionError(f"old_text is in the file {len(found)} times. Add the lines around it, or set replace_all")

    # Only what differs is replaced, so bytes that were merely quoted for context are never written back.
    lead = _shared_length(old, new)
    trail = _shared_length(old[lead:][::-1], new[lead:][::-1])
    inserted = new[lead : len(new) - trail]
    _check_visible(inserted)
    if UNDECODED in inserted and _ESCAPED_BYTE.search(text):
        raise ActionError(f"{UNDECODED} stands for a byte that is not UTF-8. Make smaller edits, around it")
    if len(found) * len(inserted) > len(text) + 10 * len(inserted) + 1_000_000:
        raise ActionError("this edit would make the file too large")

    dropped = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    pieces, done = [], 0
    for at in found:
        start, end = (place + bisect_left(dropped, place) for place in (at + lead, at + len(old) - trail))
        ending = _ending_at(text, start) if "\n" in inserted and dropped else "\n"
        pieces += [text[done:start], inserted.replace("\n", ending)]
        done = end
    result = "".join([*pieces, text[done:]])
    _check_secrets_stay(flat, secrets, _flat(result), redactor)
    return result.encode(errors="surrogateescape")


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


def _find(wanted: str, text: str, secrets: list[tuple[int, int]]) -> Iterator[int]:
    """Never inside a secret, or whether an edit matches would spell the secret out."""
    start = 0
    for end, resume in [*secrets, (len(text), 0)]:
        while (at := text.find(wanted, start, end)) >= 0:
            yield at
            start = at + len(wanted)
        start = resume


def _check_visible(text: str) -> None:
    if "\r" in text or reveal_hidden(text) != text:
        raise ActionError("the new text holds characters that a reviewer cannot see. Write them as escapes")


def _check_secrets_stay(before: str, secrets: list[tuple[int, int]], after: str, redactor: Redactor) -> None:
    if [before[a:b] for a, b in secrets] != [after[a:b] for a, b in redactor.spans(after)]:
        raise ActionError("this edit would uncover a secret in the file, or make its own text look like one")
