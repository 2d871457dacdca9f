"""Shortens text for a label or a list. Redact it first: half of a secret is no longer recognised."""


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def one_line(text: str, width: int) -> str:
    """Only its start is read, however long it is."""
    return clipped(" ".join(text[: width * 2].split()), width)
