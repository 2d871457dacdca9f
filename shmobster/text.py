"""Small pieces of wording. Redact text before shortening it: half of a secret is no longer recognised."""

from datetime import UTC, datetime


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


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
