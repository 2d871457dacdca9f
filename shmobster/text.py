"""Small pieces of wording. Redact text before shortening it: half of a secret is no longer recognised."""

import codecs
from datetime import UTC, datetime

# Encodings by byte order mark. PowerShell saves a log in UTF-16.
UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def both_ends(text: str, most: int) -> str:
    """A long text without its middle, and with a line that says how much is missing."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[len(text) - half :]}"


def one_line(text: str, width: int) -> str:
    """Only its start is read, however long it is."""
    return clipped(" ".join(text[: width * 2].split()), width)


def excerpt(text: str, limit: int = 160) -> str:
    """Someone else's words, on one short line."""
    return clipped(" ".join(text[: limit * 20].split()), limit)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def day(at: float) -> str:
    """A time's date in UTC."""
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}"
