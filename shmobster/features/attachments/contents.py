"""What the model is shown of an attached file: an image, or as much of its text as there is room for."""

import base64
import re
from dataclasses import replace
from pathlib import Path

from shmobster.core.reference import AttachedFile
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden
from shmobster.redaction.secret_files import Kind
from shmobster.sandbox.secrets.values import find_secrets, masked, worth_learning
from shmobster.text import both_ends

MAX_IMAGE_BYTES = 3_750_000  # 5 MB once encoded, which is the least that a vendor takes
_MAX_WHOLE = 1_000_000  # bytes; of a larger file only the two ends are read
_MASK = b"REDACTED_00000000"  # in the form that no edit will write
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF[\s\S]{4}WEBP",
}


def is_pdf(path: Path) -> bool:
    """By its first bytes, whatever its name says."""
    with path.open("rb") as file:
        return file.read(5) == b"%PDF-"


def with_contents(file: AttachedFile, path: Path, room: int, redactor: Redactor, secret: Kind | None) -> AttachedFile:
    """The file with its image, or up to `room` characters of its text, masked if it is a `secret` file. It blocks."""
    size = path.stat().st_size
    with path.open("rb") as opened:
        content = opened.read(_MAX_WHOLE)
        # Vendors reject a whole request for an image that is not of its stated type.
        if kind := next((kind for kind, start in _IMAGE_TYPES.items() if re.match(start, content)), None):
            if size > MAX_IMAGE_BYTES:
                return _remarked(
                    file, f"This image is over {MAX_IMAGE_BYTES / 1e6:g} MB, so you cannot see it. Say so."
                )
            return replace(file, image=f"data:{kind};base64,{base64.b64encode(content + opened.read()).decode()}")
        if b"\0" in content:
            return _remarked(file, "It is not UTF-8 text, so only a command can read it.")
        pieces = [content]
        if size > _MAX_WHOLE:
            opened.seek(size - _MAX_WHOLE // 2)
            pieces = [content[: _MAX_WHOLE // 2], opened.read()]
    if secret and (values := find_secrets(secret, content)):
        redactor.learn(worth_learning(secret, content))
        pieces = [masked(content, values, _MASK) if size <= _MAX_WHOLE else _MASK]
        file = _remarked(replace(file, held_secret=True), "Its values are masked, also for a command with no card.")
    said = [strip_hidden(piece.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")) for piece in pieces]
    # Each piece is redacted before it is cut, and far past the cut, so no half of a secret is left.
    clean = [redactor.redact(piece) for piece in said]
    file = replace(file, held_secret=file.held_secret or clean != said)
    if len(clean) == 1 and len(clean[0]) <= room:
        return replace(file, text=clean[0])
    ends = f"{clean[0][: room // 2]}\n[the middle is left out]\n{clean[-1][len(clean[-1]) - room // 2 :]}"
    return _remarked(
        replace(file, text=both_ends(clean[0], room) if len(clean) == 1 else ends), "These are its two ends."
    )


def _remarked(file: AttachedFile, remark: str) -> AttachedFile:
    return replace(file, remark=f"{file.remark} {remark}".strip())
