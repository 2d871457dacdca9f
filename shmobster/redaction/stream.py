"""Redacts a stream of any length in bounded memory."""

from collections.abc import Iterable, Iterator

from shmobster.redaction.redactor import Redactor, replace_spans

_MARGIN = 32_768  # seen on each side of what is written: twice the longest private key


def redact_stream(redactor: Redactor, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """An empty chunk says that the writer has paused, so the whole lines that are held back go out."""
    data, done = b"", 0

    def release(cut: int) -> bytes:
        nonlocal data, done
        spans = [(max(start, done), end) for start, end in redactor.byte_spans(data) if end > done and start < cut]
        if spans and spans[-1][1] > cut:
            start, end = spans[-1]
            # A secret that reaches the end of the data may go on, so it waits for the rest.
            cut = end if end < len(data) else start
            spans = spans if end < len(data) else spans[:-1]
        clean = replace_spans(data, spans, done, cut)
        dropped = max(0, cut - _MARGIN)
        data, done = data[dropped:], cut - dropped
        return clean

    due = 8 * _MARGIN
    for chunk in chunks:
        data += chunk
        if not chunk and (cut := data.rfind(b"\n") + 1) > done:
            yield release(cut)
        elif len(data) >= due:
            yield release(max(done, len(data) - _MARGIN))
            due = max(32 * _MARGIN, 2 * len(data))
    yield release(len(data))
