"""Refuses an `exclude` that covers what git knows: git would reveal it, and would commit its absence."""

import asyncio
import contextlib
import os
import shlex
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from shmobster.errors import SandboxError
from shmobster.sandbox.files.exclude import Exclusions
from shmobster.sandbox.files.paths import read_regular, repositories_above
from shmobster.sandbox.job import Result

Ask = Callable[[str, bytes], Awaitable[Result]]  # runs a read, with this input, at the top of the directory

_CHANGES_WITH_GIT = ("", "/index", "/packed-refs", "/refs/heads", "/logs/HEAD", "/FETCH_HEAD", "/objects")
_SCRIPT = """\
cd -- {folder} && git rev-parse --git-dir >/dev/null 2>&1 || exit 0
git rev-parse --all; echo
git -c core.fsmonitor=false ls-files -- {paths} | head -1
git rev-list --ignore-missing --all --reflog --full-history -1 --stdin -- {paths}
"""


@dataclass(frozen=True)
class _Answer:
    stamp: tuple[int, ...] = ()
    is_known: bool = False
    clean_tips: bytes = b""  # the history behind these need not be searched again


class History:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._answers: dict[tuple[str, tuple[str, ...]], _Answer] = {}
        self._asking = asyncio.Lock()

    async def vet(self, exclusions: Exclusions, ask: Ask) -> None:
        for entry, folder, pattern in exclusions.in_repositories():
            if await self._knows(folder, (f":(literal){pattern}", f":(glob){pattern}", f":(glob){pattern}/**"), ask):
                raise _refusal(entry)
        for entry, target in exclusions.linked():
            if await self.knows(target, ask):
                raise _refusal(entry)

    async def knows(self, path: str, ask: Ask) -> bool:
        for folder in (*repositories_above(path, self._directory), self._directory):
            if await self._knows(folder, (f":(literal){os.path.relpath(path, folder)}",), ask):
                return True
        return False

    async def _knows(self, folder: str, paths: tuple[str, ...], ask: Ask) -> bool:
        key, stamp = (folder, paths), tuple(stamps(folder))
        async with self._asking:
            last = self._answers.get(key, _Answer())
            if stamp and stamp != last.stamp:
                place = shlex.quote(os.path.relpath(folder, self._directory))
                result = await ask(_SCRIPT.format(folder=place, paths=shlex.join(paths)), last.clean_tips)
                if result.exit_code:
                    raise SandboxError(f"Git could not say whether `exclude` covers a tracked file: {result.output}")
                tips, _, found = (b"\n" + result.stdout).partition(b"\n\n")
                clean = last.clean_tips if found else b"".join(b"^%s\n" % tip for tip in set(tips.split()))
                last = self._answers[key] = _Answer(stamp, bool(found), clean)
        return bool(stamp) and last.is_known


def stamps(folder: str) -> Iterator[int]:
    """Times that change whenever the repository there does. There are none if there is no repository."""
    places = [f"{folder}/.git"]
    if os.path.isfile(places[0]):  # a submodule or a worktree
        pointer = os.fsdecode(read_regular(places[0], 4096) or b"").removeprefix("gitdir: ").strip()
        places.append(os.path.join(folder, pointer))
    for path in (place + name for place in places for name in _CHANGES_WITH_GIT):
        with contextlib.suppress(OSError, ValueError):
            yield os.stat(path).st_ctime_ns


def _refusal(entry: str) -> SandboxError:
    return SandboxError(
        f"This channel's `exclude` entry {entry!r} covers files in git's index or history, where they could still be "
        "read, so nothing runs here. Remove them from the repository and its history, or drop the entry."
    )
