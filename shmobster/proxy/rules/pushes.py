"""Reads the ref updates that open a git push, and holds them to those that were approved."""

import contextlib
import re
from collections.abc import AsyncIterator, Sequence

from shmobster.grant import NewCommits, RefUpdate
from shmobster.proxy.request import Refusal, Request
from shmobster.proxy.rules.packs import GitObject, objects_in

HOW_TO_PUSH = "Ask for it in a command by itself. For a script to do it, the approver says `approve ID with push`."
_LONGEST_LIST = 4 << 20
_UPDATE = re.compile(r"[0-9a-f]{40,64} ([0-9a-f]{40,64}) ([^\0\s]+)(\0.*|\n)?", re.DOTALL)
_UNREADABLE = "Blocked a push whose list of refs the proxy could not read. Push with no --signed."
_MOST_REMEMBERED = 10_000
# A card's second push, as of a tag, leaves out the commit that its first one sent. An id is a hash of its object, so
# what is remembered under one is true for every channel.
_remembered: dict[str, GitObject] = {}


async def check_push(request: Request, repo: str, approved: Sequence[RefUpdate]) -> None:
    """Refuse a request to git-receive-pack that would move any ref in a way that is not listed."""
    if request.header("content-encoding"):
        raise Refusal(_UNREADABLE)
    lines, end = await _lines(request, 0)
    updates = [_UPDATE.fullmatch(line) for line in lines if not line.startswith("shallow ")]
    if updates and await request.peek(4, end) not in (b"PACK", b""):  # the options of `git push -o`
        _, end = await _lines(request, end)
    pack = None
    for update in updates:
        if not update:
            raise Refusal(_UNREADABLE)
        commit, ref = update[1], update[2]
        pack = pack or objects_in(request, end, len(commit))
        for one in approved:
            if (one.repo.lower(), one.ref) == (repo, ref) and await _admits(one, commit, pack):
                break
        else:
            what = f"{commit[:12]} as {ref}" if commit.strip("0") else f"deleting {ref}"
            raise Refusal(f"Blocked a push to {repo}: its card did not show {what}. {HOW_TO_PUSH}")


async def _admits(shown: RefUpdate, commit: str, pack: AsyncIterator[tuple[str, GitObject]]) -> bool:
    if not commit.strip("0"):
        return bool(shown.commit) and not shown.commit.strip("0")
    if shown.commit:
        return commit == shown.commit
    return not shown.new or await _is_as_shown(commit, shown.new, pack)


async def _is_as_shown(tip: str, shown: NewCommits, pack: AsyncIterator[tuple[str, GitObject]]) -> bool:
    """Whether all that lies between the tip and the card's bases is what the card said it would make."""
    waiting, commits, tags = [tip], len(shown.trees), int(shown.is_tagged)
    while waiting:
        if (name := waiting.pop()) in shown.bases:
            continue
        if not (found := await _find(name, pack)):
            return False
        if found.tree is None:
            tags -= 1
        elif found.tree in shown.trees or "" in shown.trees:
            commits -= 1
        else:
            return False
        if min(commits, tags) < 0:
            return False
        waiting += found.links
    return True


async def _find(name: str, pack: AsyncIterator[tuple[str, GitObject]]) -> GitObject | None:
    with contextlib.suppress(ValueError, StopAsyncIteration):
        while name not in _remembered:
            _remembered.update([await anext(pack)])
            if len(_remembered) > _MOST_REMEMBERED:
                del _remembered[next(iter(_remembered))]
    return _remembered.get(name)


async def _lines(request: Request, at: int) -> tuple[list[str], int]:
    """The lines from `at` to the next flush, and where that ends."""
    lines = []
    while (length := await request.peek(4, at)) != b"0000":
        if not re.fullmatch(rb"[0-9a-f]{4}", length) or int(length, 16) <= 4 or at > _LONGEST_LIST:
            raise Refusal(_UNREADABLE)
        lines.append((await request.peek(int(length, 16) - 4, at + 4)).decode(errors="replace"))
        at += int(length, 16)
    return lines, at + 4
