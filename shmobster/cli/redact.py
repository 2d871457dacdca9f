"""`shmobster redact`."""

import codecs
import itertools
import os
import select
import signal
import sys
from collections.abc import Iterable, Iterator

from shmobster.text import UTF_16

_PAUSE_SECONDS = 0.25


def redact() -> None:
    """Copy standard input to standard output with secrets replaced. All other bytes stay as they are."""
    from shmobster.redaction import Redactor
    from shmobster.redaction.stream import redact_stream

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when the reader has had enough
    first = next(rest := _chunks(sys.stdin.fileno()), b"")
    chunks: Iterable[bytes] = itertools.chain([first], rest)
    if wide := UTF_16.get(first[:2]):
        cleaned = _recoded(redact_stream(Redactor(), _recoded(chunks, wide, "utf-8")), "utf-8", wide)
    else:
        cleaned = redact_stream(Redactor(), chunks)
    for clean in cleaned:
        sys.stdout.buffer.write(clean)
        sys.stdout.buffer.flush()


def _chunks(source: int) -> Iterator[bytes]:
    while chunk := os.read(source, 1 << 20):
        yield chunk
        if not select.select([source], [], [], _PAUSE_SECONDS)[0]:
            yield b""


def _recoded(chunks: Iterable[bytes], source: str, target: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(source)("surrogatepass")
    return (decoder.decode(chunk).encode(target, "surrogatepass") for chunk in chunks)
