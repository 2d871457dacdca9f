"""Measures a sandbox from outside. An rlimit binds neither root nor a sum over processes, and few may make cgroups."""

import contextlib
import os
import re
import resource
from collections.abc import Iterator, Sequence

from shmobster.settings.policy import Policy

SHARED_TABLES = ("shm", "msg")  # in /proc/sysvipc
_THREADS, _RESIDENT = 17, 21  # fields of /proc/PID/stat, counted from the end of the name
_BUFFER = 1 << 16  # what a pipe or a socket is taken to hold


def thread_limit(policy: Policy) -> int:
    """The most threads that one command may have. It is roomy, since the JVM starts several for each core."""
    return max(2048, 4 * policy.max_processes)


def out_of_memory(policy: Policy) -> str:
    """The note for a command that went past its memory."""
    return f"Stopped: it used more than {policy.memory_mb} MB of memory (`memory_mb` in the channel's policy)."


def family(root: int) -> list[int]:
    """A process and all below it, parents first."""
    found = [root]
    for pid in found:
        for thread in _names(f"/proc/{pid}/task"):
            found += map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
    return found


def count_processes(init: int) -> int:
    """How many run under `init`. Listing the sandbox's own /proc, if it has one, is far quicker than `family`."""
    inner = f"/proc/{init}/root/proc"
    with contextlib.suppress(OSError):
        if os.stat(inner).st_dev not in (os.stat("/proc").st_dev, os.stat(f"/proc/{init}/root").st_dev):
            return sum(name.isdigit() for name in os.listdir(inner)) - 1
    return len(family(init)) - 1


def open_files(pids: Sequence[int]) -> Iterator[tuple[str, str]]:
    """Each descriptor that these processes hold: its path in /proc, and what it leads to."""
    for pid in pids:
        for number in _names(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                yield (path := f"/proc/{pid}/fd/{number}"), os.readlink(path)


def bytes_written(init: int) -> int:
    """About how much the processes have written so far, those that have ended included."""
    counts = re.findall(rb"(?m)^(wchar|write_bytes): (\d+)", b"".join(_read(f"/proc/{p}/io") for p in family(init)))
    # A file system in memory counts only the first, and a mapped file only the second.
    return max(sum(int(count) for name, count in counts if name == kind) for kind in (b"wchar", b"write_bytes"))


def excess(init: int, policy: Policy, shared_tables: Sequence[int], *, tmp_in_memory: bool) -> str | None:
    """The limit on threads or memory that the sandbox under `init` is past, if any, as a note."""
    pids = family(init)[1:]
    try:
        volumes = [os.statvfs(f"/proc/{init}/root/{folder}") for folder in ("dev", *(["tmp"] if tmp_in_memory else []))]
    except OSError:
        return None  # it has just ended
    stats = [fields for pid in pids if (fields := _read(f"/proc/{pid}/stat").rpartition(b")")[2].split())]
    if sum(int(fields[_THREADS]) for fields in stats) > thread_limit(policy):
        return f"Stopped: it had more than {thread_limit(policy)} threads (`max_processes` in the channel's policy)."
    # The kernel keeps about a kilobyte for each file in memory, however empty.
    files = sum((fs.f_blocks - fs.f_bfree) * fs.f_frsize + ((fs.f_files - fs.f_ffree) << 10) for fs in volumes)
    allowed = (policy.memory_mb << 20) - files - _behind_descriptors(pids) - sum(map(_system_v, shared_tables))
    # The quick sum counts shared pages many times over, so the slow one has the last word.
    resident = sum(int(fields[_RESIDENT]) for fields in stats) * resource.getpagesize()
    statuses = b"".join(_read(f"/proc/{pid}/status") for pid in pids)
    allowed -= _kilobytes(rb"VmPTE|HugetlbPages", statuses)
    if resident + _kilobytes(rb"VmSwap", statuses) > allowed and sum(map(_own_memory, pids)) > allowed:
        return out_of_memory(policy)
    return None


def _behind_descriptors(pids: Sequence[int]) -> int:
    """Memory that is in no process's own count: files with no name, and the buffers of pipes and sockets."""
    sizes: dict[int | str, int] = {}
    for path, target in open_files(pids):
        if target.startswith(("pipe:", "socket:")):
            sizes[target] = _BUFFER
        elif target.startswith("/memfd:"):
            with contextlib.suppress(OSError):
                found = os.stat(path)
                sizes[found.st_ino] = found.st_blocks * 512
    return sum(sizes.values())


def _system_v(table: int) -> int:
    """The bytes in a table of shared memory segments or of message queues."""
    os.lseek(table, 0, os.SEEK_SET)
    names, *rows = (line.split() for line in b"".join(iter(lambda: os.read(table, 1 << 16), b"")).splitlines())
    entries = (dict(zip(names, row, strict=False)) for row in rows)
    return sum(int(entry.get(name, 0)) for entry in entries for name in (b"rss", b"swap", b"cbytes"))


def _own_memory(pid: int) -> int:
    shares = _kilobytes(rb"Pss_Anon|Pss_Shmem|SwapPss", _read(f"/proc/{pid}/smaps_rollup"))
    return shares or _kilobytes(rb"RssAnon|RssShmem|VmSwap", _read(f"/proc/{pid}/status"))


def _kilobytes(names: bytes, table: bytes) -> int:
    return sum(map(int, re.findall(rb"(?m)^(?:%b):\s+(\d+)" % names, table))) << 10


def _names(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(folder)
    return []


def _read(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.readall()
    return b""
