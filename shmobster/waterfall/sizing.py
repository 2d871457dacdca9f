"""Measures a history against a model's window. Sizes are UTF-8 bytes, of which a token has about three or more."""

from collections.abc import Iterable

from shmobster.waterfall.history import Entry, Prompt, Reply

BYTES_PER_TOKEN = 3
_IMAGE_SIZE = 1600 * BYTES_PER_TOKEN
_MESSAGE_OVERHEAD = 40


def size_of(text: str) -> int:
    """Count a text's bytes."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def history_size(entries: Iterable[Entry]) -> int:
    """Count what these entries take of `Waterfall.room`."""
    size = 0
    for entry in entries:
        if isinstance(entry, Prompt):
            texts: Iterable[str] = [entry.text]
            size += len(entry.images) * _IMAGE_SIZE
        elif isinstance(entry, Reply):
            texts = [entry.text, *(call.arguments for call in entry.calls)]
        else:
            texts = entry.texts
        size += sum(size_of(text) + _MESSAGE_OVERHEAD for text in texts)
    return size
