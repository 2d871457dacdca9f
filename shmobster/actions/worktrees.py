"""Gives a thread a git worktree of its own, so that two fixes in one channel do not meet."""

import posixpath
from dataclasses import replace

from shmobster.actions.scripts import run_script
from shmobster.actions.workplace import WORKTREES, directory
from shmobster.grant import Grant
from shmobster.requests.context import Context
from shmobster.requests.ids import new_id
from shmobster.sandbox.job import WORKSPACE, Job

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


async def add_worktree(context: Context, branch: str, start: str) -> None:
    services, policy, place = context.services, context.policy, context.place
    job = Job(_ADD, context.config, policy, Grant(writable=True))
    rows = services.store.query("SELECT thread, folder FROM worktrees WHERE channel = ?", place.channel).fetchall()
    if stale := [row for row in rows if idle_seconds(row["thread"], context) > KEEP_SECONDS]:
        removal = replace(job, command=_REMOVE, grant=Grant(writable=True, git_config=True))
        await run_script(services.sandbox, removal, *(row["folder"] for row in stale))
    for row in stale:
        if not (policy.cwd / row["folder"]).exists():
            services.store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, row["thread"])
    folder = f"{WORKTREES}/{new_id()}"
    await run_script(services.sandbox, job, folder, branch, start, str(policy.cwd.resolve()))
    services.store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)


async def checkout_with(branch: str, context: Context) -> str:
    """Where the branch is checked out, from the top of the channel's directory. Empty if nowhere."""
    printed = await run_script(context.services.sandbox, Job(_CHECKOUT_WITH, context.config, context.policy), branch)
    path = printed.decode(errors="replace").strip()
    return path and posixpath.relpath(path, WORKSPACE)


def idle_seconds(thread: str, context: Context) -> float:
    store, sql = context.services.store, "SELECT max(at) FROM ledger WHERE channel = ? AND thread = ?"
    return store.clock() - float(store.query(sql, context.place.channel, thread).fetchone()[0] or 0)


def moved_note(context: Context) -> str:
    return f"This thread's commands and file tools now work in {directory(context)}. Use relative paths."
