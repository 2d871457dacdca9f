"""Reads the ref updates that open a git push, and holds them to those that were approved."""

import re
from collections.abc import Sequence

from shmobster.grant import RefUpdate
from shmobster.proxy.request import Refusal, Request

_LONGEST_LIST = 4 << 20
_UPDATE = re.compile(r"[0-9a-f]{40,64} ([0-9a-f]{40,64}) ([^\0\s]+)(\0.*|\n)?", re.DOTALL)


async def check_push(request: Request, repo: str, approved: Sequence[RefUpdate]) -> None:
    """Refuse a request to git-receive-pack that would move any ref in a way that is not listed."""
    for ref, commit in await _updates(request):
        listed = [one.commit for one in approved if (one.repo.lower(), one.ref) == (repo, ref)]
        deletes = not commit.strip("0")
        if not any(commit == one or (deletes and one and not one.strip("0")) or not (one or deletes) for one in listed):
            what = f"deleting {ref}" if deletes else f"{commit[:12]} as {ref}"
            raise Refusal(f"Blocked a push to {repo}: its card did not show {what}. Ask for that push by itself.")


async def _updates(request: Request) -> list[tuple[str, str]]:
    """Each ref and its new id, from the lines before the first flush. The pack after them is left to stream."""
    unreadable = Refusal("Blocked a push whose list of refs the proxy could not read. Push with no --signed.")
    if request.header("content-encoding"):
        raise unreadable
    updates, at = [], 0
    while (length := await request.peek(4, at)) != b"0000":
        if not re.fullmatch(rb"[0-9a-f]{4}", length) or int(length, 16) <= 4 or at > _LONGEST_LIST:
            raise unreadable
        line = (await request.peek(int(length, 16) - 4, at + 4)).decode(errors="replace")
        at += int(length, 16)
        if found := _UPDATE.fullmatch(line):
            updates.append((found[2], found[1]))
        elif not line.startswith("shallow "):
            raise unreadable
    return updates
