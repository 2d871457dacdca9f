"""Gives a thread a git worktree of its own, so that two fixes in one channel do not meet."""

import posixpath
from dataclasses import dataclass, replace

from shmobster.call import Call
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.ids import new_id
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.sandbox.job import WORKSPACE, Job
from shmobster.sandbox.workspace import Workspace
from shmobster.store.database import Store

WORKTREES = ".worktrees"
KEEP_SECONDS = 14 * 86_400  # after this, a worktree with nothing uncommitted is removed. Its branch stays

_CHECKOUT_WITH = """
if git show-ref -q --verify "refs/heads/$1"; then git for-each-ref --format='%(worktreepath)' "refs/heads/$1"; fi
"""
_ADD = r"""
folder=$1 branch=$2 start=$3 real=$4
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
[[ -e .git ]] || fail "This channel's directory is not the top of a git repository."
# Not in a .gitignore of its own, which `git clean -x` would remove.
ignored=$(git rev-parse --git-path info/exclude); mkdir -p "${ignored%/*}"
grep -qsxF "/${folder%/*}/" "$ignored" || printf '\n/%s/\n' "${folder%/*}" >> "$ignored"
if [[ -z $branch ]]; then where=(--detach "$folder" "$start")
elif git show-ref -q --verify "refs/heads/$branch"; then where=("$folder" "$branch")
else where=(--no-track -b "$branch" "$folder" "$start"); fi
# Locked, because outside the sandbox its path does not exist, and `git gc` there would prune it.
git worktree add -q --lock "${where[@]}"
top=$PWD; cd "$folder"

# A thin virtualenv: the shared one's packages, with its scripts and editable installs pointed at this worktree.
repoint() {
  local text; text=$(<"$1"); text=${text//"$real"/"$top"}
  rm "$1"; printf '%s\n' "${text//"$top"/"$PWD"}" > "$1"; chmod +x "$1"
}
shopt -s nullglob
for venv in .venv venv; do
  [[ -f $top/$venv/pyvenv.cfg && ! -e $venv ]] || continue
  mkdir -p "$venv/bin"; echo '*' > "$venv/.gitignore"; cp "$top/$venv/pyvenv.cfg" "$venv"; ln -s lib "$venv/lib64"
  for file in "$top/$venv"/bin/*; do
    if [[ -L $file ]]; then cp -P "$file" "$venv/bin"; else ln -s "$file" "$venv/bin"; fi
  done
  for site in "$top/$venv"/lib/*/site-packages; do
    mkdir -p "${site#"$top/"}"
    find "$site" -mindepth 1 -maxdepth 1 ! -name __pycache__ -exec ln -s -t "${site#"$top/"}" {} +
  done
  for file in "$venv"/bin/* "$venv"/lib/*/site-packages/{*.pth,*.egg-link,__editable__*.py,_editable*.py}; do
    if [[ -f $file ]] && grep -qIF -e "$top" -e "$real" "$file"; then repoint "$file"; fi
  done
done
"""
# Without --force, git keeps a worktree that has uncommitted work. A detached one may hold commits that no branch has.
_REMOVE = """
for folder; do
  git -C "$folder" symbolic-ref -q HEAD >/dev/null || continue
  git worktree unlock "$folder" || true
  git worktree remove "$folder" || git worktree lock "$folder" || true
done
"""


@dataclass(frozen=True)
class BranchServices:
    """What giving a thread a branch takes."""

    gate: Gate
    workspace: Workspace
    store: Store
    approvals: Approvals


def own_folder(call: Call, services: BranchServices) -> str:
    """The thread's worktree, relative to the channel's directory. Empty if it works in the shared checkout."""
    sql = "SELECT folder FROM worktrees WHERE channel = ? AND thread = ?"
    row = services.store.query(sql, call.place.channel, call.place.thread).fetchone()
    return row["folder"] if row and (call.policy.cwd / row["folder"]).is_dir() else ""


async def add_worktree(call: Call, services: BranchServices, branch: str, start: str) -> None:
    policy, place = call.policy, call.place
    job = services.workspace.channel_job(call, _ADD, Grant(writable=True))
    rows = services.store.query("SELECT thread, folder FROM worktrees WHERE channel = ?", place.channel).fetchall()
    if stale := [row for row in rows if idle_seconds(row["thread"], call, services) > KEEP_SECONDS]:
        removal = replace(job, command=_REMOVE, grant=Grant(writable=True, git_config=True))
        await services.workspace.script(removal, *(row["folder"] for row in stale))
    for row in stale:
        if not (policy.cwd / row["folder"]).exists():
            services.store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, row["thread"])
    folder = f"{WORKTREES}/{new_id()}"
    await services.workspace.script(job, folder, branch, start, str(policy.cwd.resolve()))
    services.store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)


async def checkout_with(branch: str, call: Call, services: BranchServices) -> str:
    """Where the branch is checked out, from the top of the channel's directory. Empty if nowhere."""
    printed = await services.workspace.script(Job(_CHECKOUT_WITH, call.config, call.policy), branch)
    path = printed.decode(errors="replace").strip()
    return path and posixpath.relpath(path, WORKSPACE)


def idle_seconds(thread: str, call: Call, services: BranchServices) -> float:
    store, sql = services.store, "SELECT max(at) FROM ledger WHERE channel = ? AND thread = ?"
    return store.clock() - float(store.query(sql, call.place.channel, thread).fetchone()[0] or 0)


def moved_note(call: Call, services: BranchServices) -> str:
    return (
        f"This thread's commands and file tools now work in {services.workspace.directory(call)}. Use relative paths."
    )
