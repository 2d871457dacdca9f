"""Replaces secrets in text."""

from collections.abc import Iterable
from typing import Any

MARKER = "[REDACTED]"


def holds_marker(text: str) -> bool:
    return MARKER in text


class Redactor:
    def __init__(self) -> None:
        self._values: list[str] = []

    def learn(self, values: Iterable[str]) -> None:
        """Add known secrets. None is ever forgotten: a rotated key may still work."""
        self._values = sorted({*self._values, *filter(None, values)}, key=len, reverse=True)

    def redact(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MARKER)
        return text

    def tree(self, value: Any) -> Any:
        """Redact each string in JSON-like data."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, dict):
            return {key: self.tree(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.tree(item) for item in value]
        return value
