"""Starting a branch, or carrying on with one, in a checkout that is the thread's own."""

import re
from dataclasses import dataclass, replace

from shmobster.actions.scripts import run_script
from shmobster.actions.shared_checkout import current_holder, is_busy, recorded_holder, shared_head
from shmobster.actions.workplace import directory, own_folder
from shmobster.actions.worktrees import add_worktree, checkout_with, moved_note
from shmobster.conversation.message import Text
from shmobster.errors import ActionError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.sandbox.job import Job

_REF = re.compile(r"\w[\w./+@-]{0,199}")
_SWITCH = """
if git show-ref -q --verify "refs/heads/$1"; then how=("$1"); else how=(--no-track -c "$1" "$2"); fi
git -c core.hooksPath=/dev/null switch -q "${how[@]}"
"""


def check_ref(name: str) -> None:
    if not _REF.fullmatch(name) or ".." in name or name == "HEAD":
        raise ActionError(f"{name[:80]!r} is not a branch name. Use letters, digits and `. _ - /`.")


@dataclass(frozen=True)
class StartBranch(Action):
    name: str
    start: str = ""

    kind = "branch"
    shares_card = True

    @property
    def summary(self) -> str:
        return f"start branch {self.name}"

    async def assess(self, context: Context) -> Assessment:
        policy, holder = context.policy, await current_holder(context)
        base = policy.verify.base if policy.verify else ""
        start = self.start or base or (holder.origin if holder else await shared_head(context))
        if not start:
            raise ActionError("this channel's directory is not a git repository with a commit")
        check_ref(self.name)
        check_ref(start)
        judged = context.services.gate.judge(f"git worktree add -b {self.name}", policy, context.asker)
        verdict = Verdict(judged.decision, judged.reason, Grant(writable=True))
        if verdict.decision is Decision.PARK and policy.allow_edits and context.config.sandbox != "none":
            verdict = replace(verdict, decision=Decision.RUN, reason="this channel allows edits")
        shown = Text(f"Work on branch {self.name} (if new, from {start}) in a git worktree of this thread's own.")
        return Assessment(replace(self, start=start), verdict, (shown,))

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        if folder := await checkout_with(self.name, context):
            _take_over(folder, self.name, context)
        elif own_folder(context):
            job = Job(_SWITCH, context.config, context.policy, grant, directory(context))
            await run_script(context.services.sandbox, job, self.name, self.start)
        else:
            await add_worktree(context, self.name, self.start)
        return Outcome(Status.DONE, f"On branch {self.name}.", notes=(moved_note(context),))


def _take_over(folder: str, branch: str, context: Context) -> None:
    """Carry on with a branch that is checked out already, unless another thread is still at work there."""
    store, place = context.services.store, context.place
    sql = "SELECT thread FROM worktrees WHERE channel = ? AND folder = ?"
    row, holder = store.query(sql, place.channel, folder).fetchone(), recorded_holder(context)
    if not row and folder != ".":
        raise ActionError(f"{branch} is checked out in a worktree that no thread has. Start a new branch from it.")
    owner = row["thread"] if row else holder and holder.thread
    if owner and owner != place.thread and is_busy(owner, context):
        raise ActionError(f"Another thread is working on {branch}. Carry on there, or start a new branch from it.")
    with store.transaction():
        if row:
            store.write("DELETE FROM worktrees WHERE channel = ? AND folder = ?", place.channel, folder)
            store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)
        else:
            store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, place.thread)
            store.write("UPDATE checkouts SET thread = ? WHERE channel = ?", place.thread, place.channel)
