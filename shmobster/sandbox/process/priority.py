"""Puts commands behind the bot: for the CPU, and in the kernel's choice of what to kill when memory runs out."""

import contextlib
import os
from pathlib import Path

from shmobster.sandbox.process.usage import family

_NICER, _NICEST = 10, 19
_SESSION_NICENESS = 3  # half the share of the bot's session
_FIRST_TO_DIE = b"1000"


def lower_priority(init: int) -> None:
    """Mark a sandbox before its command begins, so that all that it starts inherits the marks."""
    niceness = min(os.getpriority(os.PRIO_PROCESS, 0) + _NICER, _NICEST)
    for pid in family(init):
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, niceness)
            with open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as score:
                score.write(_FIRST_TO_DIE)


def lower_session_priority(init: int) -> bool:
    """Many kernels share the CPU between sessions first, whatever their processes' niceness. False: try again."""
    try:
        Path(f"/proc/{init}/autogroup").write_text(str(_SESSION_NICENESS))
    except BlockingIOError:  # the kernel takes ten such writes a second
        return False
    except OSError:
        pass
    return True
