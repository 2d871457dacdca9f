"""`shmobster redact`."""

import os
import select
import signal
import sys
from collections.abc import Iterator

_PAUSE_SECONDS = 0.25


def redact() -> None:
    """Copy standard input to standard output with secrets replaced. All other bytes stay as they are."""
    from shmobster.redaction import Redactor
    from shmobster.redaction.stream import redact_stream

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly when the reader has had enough
    for clean in redact_stream(Redactor(), _chunks(sys.stdin.fileno())):
        sys.stdout.buffer.write(clean)
        sys.stdout.buffer.flush()


def _chunks(source: int) -> Iterator[bytes]:
    while chunk := os.read(source, 1 << 20):
        yield chunk
        if not select.select([source], [], [], _PAUSE_SECONDS)[0]:
            yield b""
