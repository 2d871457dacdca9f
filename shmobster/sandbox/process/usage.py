"""Measures a sandbox from outside. An rlimit binds neither root nor a sum over processes, and few may make cgroups."""

import contextlib
import os
import re
import resource
from pathlib import Path

from shmobster.settings.policy import Policy

_IN_MEMORY = ("tmp", "dev")
_THREADS, _RESIDENT = 17, 21  # fields of /proc/PID/stat, counted from the end of the name


def thread_limit(policy: Policy) -> int:
    """Roomy, since a runtime such as the JVM starts several threads for each core."""
    return max(2048, 4 * policy.max_processes)


def processes_under(init: int) -> list[str]:
    """Far quicker than `excess`."""
    try:
        return [name for name in os.listdir(f"/proc/{init}/root/proc") if name.isdigit() and name != "1"]
    except OSError:
        return []  # it has just ended


def excess(init: int, policy: Policy) -> str | None:
    """The limit on threads or memory that the sandbox under `init` is past, if any, as a note."""
    root = f"/proc/{init}/root"
    processes = [f"{root}/proc/{name}" for name in processes_under(init)]
    try:
        files = sum((fs.f_blocks - fs.f_bfree) * fs.f_frsize for fs in (os.statvfs(f"{root}/{d}") for d in _IN_MEMORY))
    except OSError:
        return None  # it has just ended
    stats = [fields for process in processes if (fields := _read(f"{process}/stat").rpartition(b")")[2].split())]
    if sum(int(fields[_THREADS]) for fields in stats) > thread_limit(policy):
        return f"Stopped: it had more than {thread_limit(policy)} threads (`max_processes` in the channel's policy)."
    allowed = (policy.memory_mb << 20) - files
    # The quick sum counts shared pages many times over, so the slow one has the last word.
    resident = sum(int(fields[_RESIDENT]) for fields in stats) * resource.getpagesize()
    if resident > allowed and sum(map(_own_memory, processes)) > allowed:
        return f"Stopped: it used more than {policy.memory_mb} MB of memory (`memory_mb` in the channel's policy)."
    return None


def _own_memory(process: str) -> int:
    sizes = re.findall(rb"(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", _read(f"{process}/smaps_rollup"))
    sizes = sizes or re.findall(rb"(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", _read(f"{process}/status"))
    return sum(map(int, sizes)) << 10


def _read(path: str) -> bytes:
    with contextlib.suppress(OSError):
        return Path(path).read_bytes()
    return b""
