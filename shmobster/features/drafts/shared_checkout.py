"""Which thread has its branch in the channel's own checkout, so that no other thread switches or edits it."""

import re
from dataclasses import dataclass, replace

from shmobster.call import Call
from shmobster.errors import ActionError
from shmobster.features.drafts.worktrees import (
    KEEP_SECONDS,
    BranchServices,
    add_worktree,
    idle_seconds,
    moved_note,
    own_folder,
)
from shmobster.grant import Grant
from shmobster.sandbox.job import WORKSPACE, Job
from shmobster.shell.classification import Invocation

STARTING_SECONDS = 60  # a thread's command may have begun, and not yet have switched the branch
BUSY_SECONDS = 3600  # since a thread last did anything; until then nobody switches the branch under it
_CREATES = re.compile(r"-[a-z]*[bBcC].*|--(force-)?create.*|--orphan.*")

_HEAD = "git symbolic-ref -q --short HEAD || git rev-parse -q --verify HEAD || true"


@dataclass(frozen=True)
class Holder:
    thread: str
    origin: str  # what was checked out before it switched


async def check_own_checkout(call: Call, services: BranchServices) -> None:
    """A change to the shared checkout would end up on the branch that another thread has there."""
    holder = None if own_folder(call, services) else await current_holder(call, services)
    if holder and holder.thread != call.place.thread and is_busy(holder.thread, call, services):
        raise ActionError(f"another thread is working on its branch in {WORKSPACE}. Call start_branch first")


async def make_room(command: str, call: Call, services: BranchServices, grant: Grant) -> tuple[str, ...]:
    """Before a command runs: keep it from switching the shared checkout's branch under another thread."""
    if not grant.writable or not ("checkout" in command or "switch" in command):
        return ()
    calls = services.gate.analyse(call, command).classification.calls
    switches = [arguments for one in calls if (arguments := _switch_arguments(one))]
    names_shared = re.search(rf"{WORKSPACE}/?(?![\w./-])", command)
    if not switches or (own_folder(call, services) and not names_shared):
        return ()
    creates = any(_CREATES.fullmatch(word) for arguments in switches for word in arguments)
    head = await shared_head(call, services)
    holder = recorded_holder(call, services)
    if holder and holder.thread != call.place.thread:
        switched = holder.origin != head
        about_to = idle_seconds(holder.thread, call, services) < STARTING_SECONDS
        if creates and not names_shared and (switched or about_to):
            await add_worktree(call, services, "", holder.origin)
            return (f"Another thread has its branch in {WORKSPACE}.", moved_note(call, services))
        if switched and is_busy(holder.thread, call, services):
            raise ActionError(
                f"Not run: another thread is working on {head} in {WORKSPACE}, and this would switch its branch. "
                "Switch there from that thread, or start a branch in a worktree of this thread's own."
            )
    if creates and head:
        origin = holder.origin if holder and holder.origin != head else head
        sql = "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)"
        services.store.write(sql, call.place.channel, call.place.thread, origin)
    elif holder and holder.thread != call.place.thread:
        services.store.write("DELETE FROM checkouts WHERE channel = ?", call.place.channel)
    return ()


def recorded_holder(call: Call, services: BranchServices) -> Holder | None:
    sql = "SELECT thread, origin FROM checkouts WHERE channel = ?"
    row = services.store.query(sql, call.place.channel).fetchone()
    return Holder(*row) if row and idle_seconds(row["thread"], call, services) < KEEP_SECONDS else None


async def current_holder(call: Call, services: BranchServices) -> Holder | None:
    holder = recorded_holder(call, services)
    return holder if holder and holder.origin != await shared_head(call, services) else None


def is_busy(thread: str, call: Call, services: BranchServices) -> bool:
    waiting = services.approvals.requests.waiting_in(replace(call.place, thread=thread))
    return bool(waiting) or idle_seconds(thread, call, services) < BUSY_SECONDS


async def shared_head(call: Call, services: BranchServices) -> str:
    printed = await services.workspace.script(Job(_HEAD, call.config, call.policy))
    return printed.decode(errors="replace").strip()


def _switch_arguments(call: Invocation) -> list[str]:
    """What follows `git checkout` or `git switch`, unless it only restores files."""
    words = [word.text for word in call.args] if call.program == "git" else []
    while words and words[0].startswith("-"):
        words = (
            words[2:]
            if words[0] in ("-c", "-C", "--work-tree", "--git-dir", "--namespace", "--config-env")
            else words[1:]
        )
    return words[1:] if words[:1] in (["checkout"], ["switch"]) and "--" not in words[:-1] else []
