"""What the caller of a job can see of it before it has a result."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


async def _nothing() -> str:
    return ""


@dataclass(eq=False)
class Watch:
    """The caller makes one, and the back end keeps it up to date. All its text is redacted."""

    on_wait: Callable[[], object] = lambda: None  # called if the job cannot start at once
    waits_for: str = ""  # why it has not started, while that is so
    has_begun: bool = False
    tail: Callable[[], Awaitable[str]] = _nothing  # the last lines that it printed
    stop: Callable[[str], None] = lambda _note: None  # ends it for going past a limit, with a note for its result
    output: str = ""  # all that it had printed, once it has been cancelled
