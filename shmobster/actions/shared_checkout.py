"""Which thread has its branch in the channel's own checkout, so that no other thread switches or edits it."""

import re
from dataclasses import dataclass, replace

from shmobster.actions.scripts import run_script
from shmobster.actions.workplace import own_folder
from shmobster.actions.worktrees import KEEP_SECONDS, add_worktree, idle_seconds, moved_note
from shmobster.errors import ActionError
from shmobster.gate.reading import Call
from shmobster.grant import Grant
from shmobster.requests.context import Context
from shmobster.sandbox.job import WORKSPACE, Job

STARTING_SECONDS = 60  # a thread's command may have begun, and not yet have switched the branch
BUSY_SECONDS = 3600  # since a thread last did anything; until then nobody switches the branch under it
_CREATES = re.compile(r"-[a-z]*[bBcC].*|--(force-)?create.*|--orphan.*")

_HEAD = "git symbolic-ref -q --short HEAD || git rev-parse -q --verify HEAD || true"


@dataclass(frozen=True)
class Holder:
    thread: str
    origin: str  # what was checked out before it switched


async def check_own_checkout(context: Context) -> None:
    """A change to the shared checkout would end up on the branch that another thread has there."""
    holder = None if own_folder(context) else await current_holder(context)
    if holder and holder.thread != context.place.thread and is_busy(holder.thread, context):
        raise ActionError(f"another thread is working on its branch in {WORKSPACE}. Call start_branch first")


async def make_room(command: str, context: Context, grant: Grant) -> tuple[str, ...]:
    """Before a command runs: keep it from switching the shared checkout's branch under another thread."""
    if not grant.writable or not ("checkout" in command or "switch" in command):
        return ()
    calls = context.services.gate.classifier.classify(command).calls
    switches = [arguments for call in calls if (arguments := _switch_arguments(call))]
    names_shared = re.search(rf"{WORKSPACE}/?(?![\w./-])", command)
    if not switches or (own_folder(context) and not names_shared):
        return ()
    creates = any(_CREATES.fullmatch(word) for arguments in switches for word in arguments)
    head = await shared_head(context)
    holder = recorded_holder(context)
    if holder and holder.thread != context.place.thread:
        switched = holder.origin != head
        about_to = idle_seconds(holder.thread, context) < STARTING_SECONDS
        if creates and not names_shared and (switched or about_to):
            await add_worktree(context, "", holder.origin)
            return (f"Another thread has its branch in {WORKSPACE}.", moved_note(context))
        if switched and is_busy(holder.thread, context):
            raise ActionError(
                f"Not run: another thread is working on {head} in {WORKSPACE}, and this would switch its branch. "
                "Switch there from that thread, or start a branch in a worktree of this thread's own."
            )
    if creates and head:
        origin = holder.origin if holder and holder.origin != head else head
        sql = "INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)"
        context.services.store.write(sql, context.place.channel, context.place.thread, origin)
    elif holder and holder.thread != context.place.thread:
        context.services.store.write("DELETE FROM checkouts WHERE channel = ?", context.place.channel)
    return ()


def recorded_holder(context: Context) -> Holder | None:
    sql = "SELECT thread, origin FROM checkouts WHERE channel = ?"
    row = context.services.store.query(sql, context.place.channel).fetchone()
    return Holder(*row) if row and idle_seconds(row["thread"], context) < KEEP_SECONDS else None


async def current_holder(context: Context) -> Holder | None:
    holder = recorded_holder(context)
    return holder if holder and holder.origin != await shared_head(context) else None


def is_busy(thread: str, context: Context) -> bool:
    waiting = context.services.desk.requests.waiting_in(replace(context.place, thread=thread))
    return bool(waiting) or idle_seconds(thread, context) < BUSY_SECONDS


async def shared_head(context: Context) -> str:
    printed = await run_script(context.services.sandbox, Job(_HEAD, context.config, context.policy))
    return printed.decode(errors="replace").strip()


def _switch_arguments(call: Call) -> list[str]:
    """What follows `git checkout` or `git switch`, unless it only restores files."""
    words = [word.text for word in call.args] if call.program == "git" else []
    while words and words[0].startswith("-"):
        words = words[2:] if words[0] in ("-c", "-C") else words[1:]
    return words[1:] if words[:1] in (["checkout"], ["switch"]) and "--" not in words[:-1] else []
