"""Starting a branch, or carrying on with one, in a checkout that is the thread's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.errors import ActionError
from shmobster.features.drafts.shared_checkout import current_holder, is_busy, recorded_holder, shared_head
from shmobster.features.drafts.worktrees import BranchServices, add_worktree, checkout_with, moved_note, own_folder
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.sandbox.workspace import check_ref
from shmobster.store.ledger import Status

_SWITCH = """
if git show-ref -q --verify "refs/heads/$1"; then how=("$1"); else how=(--no-track -c "$1" "$2"); fi
git -c core.hooksPath=/dev/null switch -q "${how[@]}"
"""


@dataclass(frozen=True)
class StartBranch(Action[BranchServices]):
    name: str
    start: str = ""

    kind = "branch"
    shares_card = True
    moves_thread = True

    @property
    def summary(self) -> str:
        return f"start branch {self.name}"

    async def assess(self, call: Call, services: BranchServices, ahead: Sequence[Action[Any]]) -> Assessment:
        policy, holder = call.policy, await current_holder(call, services)
        base = policy.verify.base if policy.verify else ""
        start = self.start or base or (holder.origin if holder else await shared_head(call, services))
        if not start:
            raise ActionError("this channel's directory is not a git repository with a commit")
        check_ref(self.name)
        check_ref(start)
        verdict = services.gate.decide(call, intents.DraftWork())
        shown = Text(f"Work on branch {self.name} (if new, from {start}) in a git worktree of this thread's own.")
        return Assessment(replace(self, start=start), verdict, (shown,))

    async def perform(self, call: Call, services: BranchServices, grant: Grant) -> Outcome:
        if folder := await checkout_with(self.name, call, services):
            _take_over(folder, self.name, call, services)
        elif own_folder(call, services):
            job = services.workspace.job(call, _SWITCH, grant)
            await services.workspace.script(job, self.name, self.start)
        else:
            await add_worktree(call, services, self.name, self.start)
        return Outcome(Status.DONE, f"On branch {self.name}.", notes=(moved_note(call, services),))


def _take_over(folder: str, branch: str, call: Call, services: BranchServices) -> None:
    """Carry on with a branch that is checked out already, unless another thread is still at work there."""
    store, place = services.store, call.place
    sql = "SELECT thread FROM worktrees WHERE channel = ? AND folder = ?"
    row, holder = store.query(sql, place.channel, folder).fetchone(), recorded_holder(call, services)
    if not row and folder != ".":
        raise ActionError(f"{branch} is checked out in a worktree that no thread has. Start a new branch from it.")
    owner = row["thread"] if row else holder and holder.thread
    if owner and owner != place.thread and is_busy(owner, call, services):
        raise ActionError(f"Another thread is working on {branch}. Carry on there, or start a new branch from it.")
    with store.transaction():
        if row:
            store.write("DELETE FROM worktrees WHERE channel = ? AND folder = ?", place.channel, folder)
            store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)
        else:
            store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, place.thread)
            store.write("UPDATE checkouts SET thread = ? WHERE channel = ?", place.thread, place.channel)
