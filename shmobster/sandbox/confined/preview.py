"""Runs a job on a throwaway overlay, to show what it would change.

The changes are read from the overlay's upper layer, at a cost that follows the change alone.
"""

import os
import stat
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import anyio.to_thread

from shmobster.diff import unified
from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.files.layout import Bind
from shmobster.sandbox.files.paths import read_regular, within
from shmobster.sandbox.job import WORKSPACE, Change, Job, Preview, Result
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.sandbox.runtime import Runtime

PREVIEW_SECONDS = 60
MOST_CHANGES = 1000
_LARGEST_FILE = 1 << 20
_LONGEST_DIFF = 200_000  # characters
_MOST_COMPARED = 200
_OPAQUE = "user.overlay.opaque"


async def run_preview(
    runtime: Runtime,
    job: Job,
    make_plan: Callable[[Job], Awaitable[Plan]],
    execute: Callable[[Plan], Awaitable[Result]],
) -> Preview:
    """Run the job with no credentials, and compare. Raises SandboxError where there are no overlays.

    It has no network, except for the registries if it comes with an inspector.
    """
    policy = job.policy.model_copy(update={"timeout": min(job.policy.timeout, PREVIEW_SECONDS)})
    grant = Grant(writable=True, git_config=True, registries=job.inspector is not None)
    job = replace(job, policy=policy, grant=grant, raw=False)
    async with runtime.slots.hold(job):
        plan = await make_plan(job)
        async with runtime.machine.overlays(plan.layout) as overlays:
            try:
                result = await execute(plan)
            except SandboxError as error:
                raise SandboxError(f"There is no preview here: overlays are unavailable. {error}") from error
            shown = {bind: one.upper for bind, one in overlays.items() if within(bind.target, WORKSPACE)}
            changes, total, diff = await anyio.to_thread.run_sync(_compare, shown, plan.layout.hidden)
    clean, ends = runtime.cleaner(policy, job), HeadTailBuffer(job.output_limit)
    ends.add(diff.encode())
    return Preview(result, tuple(replace(c, path=clean(c.path)) for c in changes), total, ends.text(clean))


@dataclass(frozen=True)
class _Difference:
    path: str
    old: str | None  # where each version is on the disk
    new: str | None

    @property
    def kind(self) -> Literal["added", "changed", "deleted"]:
        if not self.new:
            return "deleted"
        return "changed" if self.old else "added"

    @property
    def is_gits(self) -> bool:
        return ".git" in self.path.split("/")


def _compare(uppers: dict[Bind, str], hidden: set[str]) -> tuple[tuple[Change, ...], int, str]:
    """The first changes, the number of all, and the diff."""
    found: list[_Difference] = []
    for bind, upper in uppers.items():
        top = "" if bind.target == WORKSPACE else f"{os.path.relpath(bind.target, WORKSPACE)}/"
        found += _folder(top, bind.source, upper, False, hidden)
    found.sort(key=lambda difference: (difference.is_gits, difference.path))
    shown = [d for d in found if not d.is_gits or d.path.endswith("/config") or "/hooks/" in d.path]
    parts, size = [], 0
    for number, difference in enumerate(shown):
        if size > _LONGEST_DIFF or number >= _MOST_COMPARED:
            parts.append(f"[{len(shown) - number:,} more files are not compared]\n")
            break
        parts.append(_diff(difference))
        size += len(parts[-1])
    changes = tuple(Change(_printable(difference.path), difference.kind) for difference in found[:MOST_CHANGES])
    return changes, len(found), "".join(parts)


def _folder(path: str, old: str | None, new: str | None, opaque: bool, hidden: set[str]) -> Iterator[_Difference]:
    """`old` and `new` are real folders, never links. An opaque `new` does not show the old one's entries."""
    if new:
        os.chmod(new, 0o700)
        opaque = opaque or (_OPAQUE in os.listxattr(new) and os.getxattr(new, _OPAQUE) == b"y")
    written = set(os.listdir(new)) if new else set()
    gone = set(os.listdir(old)) if old and (opaque or not new) and os.access(old, os.R_OK | os.X_OK) else set()
    if path and not written and not gone and not (old and new):
        yield _Difference(path, old, new)
    for name in written | gone:
        before = f"{old}/{name}" if old and os.path.lexists(f"{old}/{name}") else None
        after = f"{new}/{name}" if name in written and not stat.S_ISCHR(os.lstat(f"{new}/{name}").st_mode) else None
        if before in hidden:
            continue
        folders = [side if side and stat.S_ISDIR(os.lstat(side).st_mode) else None for side in (before, after)]
        if any(folders):
            yield from _folder(f"{path}{name}/", folders[0], folders[1], opaque, hidden)
        before, after = (None if folders[0] else before), (None if folders[1] else after)
        if (before or after) and not (before and after and _same(before, after)):
            yield _Difference(path + name, before, after)


def _same(old: str, new: str) -> bool:
    """Opening a file for writing is enough to copy it up."""
    first, second = os.lstat(old), os.lstat(new)
    if (first.st_mode, first.st_size) != (second.st_mode, second.st_size):
        return False
    content = _content(old)
    return first.st_mtime_ns == second.st_mtime_ns if content is None else content == _content(new)


def _content(path: str | None) -> bytes | None:
    if path and os.path.islink(path):
        return b"link to " + os.fsencode(os.readlink(path)) + b"\n"
    return read_regular(path, _LARGEST_FILE) if path else b""


def _diff(difference: _Difference) -> str:
    name, old, new = _printable(difference.path), _content(difference.old), _content(difference.new)
    if name.endswith("/"):
        return ""
    old_name = f"a/{name}" if difference.old else "/dev/null"
    new_name = f"b/{name}" if difference.new else "/dev/null"
    head = f"--- {old_name}\n+++ {new_name}\n"
    modes = [stat.filemode(os.lstat(side).st_mode) for side in (difference.old, difference.new) if side]
    head += f"[mode {modes[0]} becomes {modes[1]}]\n" if len(set(modes)) > 1 else ""
    if old is None or new is None or b"\0" in old + new:
        return f"{head}[binary, or too large to compare]\n"
    compared = unified(old.decode(errors="replace"), new.decode(errors="replace"), old_name, new_name)
    return head + "".join(compared.split("\n", 2)[2:])


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace").replace("\n", "\\n")
