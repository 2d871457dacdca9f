"""Gives a thread a git worktree of its own, so that two fixes in one channel do not meet."""

import posixpath
import re
from dataclasses import dataclass, replace

from shmobster.actions.scripts import run_script
from shmobster.actions.workplace import WORKTREES, directory, own_folder
from shmobster.conversation.message import Text
from shmobster.errors import ActionError
from shmobster.gate.reading import Call
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.requests.ids import new_id
from shmobster.sandbox.job import WORKSPACE, Job

STARTING_SECONDS = 60  # a thread's command may have begun, and not yet have switched the branch
BUSY_SECONDS = 3600  # since a thread last did anything; until then nobody switches the branch under it
KEEP_SECONDS = 14 * 86_400  # after this, a worktree with nothing uncommitted is removed. Its branch stays
_REF = re.compile(r"\w[\w./+@-]{0,199}")
_CREATES = re.compile(r"-[a-z]*[bBcC].*|--(force-)?create.*|--orphan.*")

_HEAD = "git symbolic-ref -q --short HEAD || git rev-parse -q --verify HEAD || true"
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
_SWITCH = """
if git show-ref -q --verify "refs/heads/$1"; then how=("$1"); else how=(--no-track -c "$1" "$2"); fi
git -c core.hooksPath=/dev/null switch -q "${how[@]}"
"""
# Without --force, git keeps a worktree that has uncommitted work. A detached one may hold commits that no branch has.
_REMOVE = """
for folder; do
  git -C "$folder" symbolic-ref -q HEAD >/dev/null || continue
  git worktree unlock "$folder" || true
  git worktree remove "$folder" || git worktree lock "$folder" || true
done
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
        policy, holder = context.policy, await _holder(context)
        start = self.start or (policy.verify.base if policy.verify else holder.origin if holder else "")
        start = start or await _head(context)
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
        if folder := await _checkout_with(self.name, context):
            _take_over(folder, self.name, context)
        elif own_folder(context):
            job = Job(_SWITCH, context.config, context.policy, grant, directory(context))
            await run_script(context.services.sandbox, job, self.name, self.start)
        else:
            await _add_worktree(context, self.name, self.start)
        return Outcome(Status.DONE, f"On branch {self.name}.", notes=(_moved(context),))


async def check_own_checkout(context: Context) -> None:
    """A change to the shared checkout would end up on the branch that another thread has there."""
    holder = None if own_folder(context) else await _holder(context)
    if holder and holder.thread != context.place.thread and _is_busy(holder.thread, context):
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
    head = await _head(context)
    holder = _recorded_holder(context)
    if holder and holder.thread != context.place.thread:
        switched = holder.origin != head
        about_to = _idle_seconds(holder.thread, context) < STARTING_SECONDS
        if creates and not names_shared and (switched or about_to):
            await _add_worktree(context, "", holder.origin)
            return (f"Another thread has its branch in {WORKSPACE}.", _moved(context))
        if switched and _is_busy(holder.thread, context):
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


@dataclass(frozen=True)
class _Holder:
    thread: str
    origin: str


def _recorded_holder(context: Context) -> _Holder | None:
    sql = "SELECT thread, origin FROM checkouts WHERE channel = ?"
    row = context.services.store.query(sql, context.place.channel).fetchone()
    return _Holder(*row) if row and _idle_seconds(row["thread"], context) < KEEP_SECONDS else None


async def _holder(context: Context) -> _Holder | None:
    holder = _recorded_holder(context)
    return holder if holder and holder.origin != await _head(context) else None


def _switch_arguments(call: Call) -> list[str]:
    """What follows `git checkout` or `git switch`, unless it only restores files."""
    words = [word.text for word in call.args] if call.program == "git" else []
    while words and words[0].startswith("-"):
        words = words[2:] if words[0] in ("-c", "-C") else words[1:]
    return words[1:] if words[:1] in (["checkout"], ["switch"]) and "--" not in words[:-1] else []


def _idle_seconds(thread: str, context: Context) -> float:
    store, sql = context.services.store, "SELECT max(at) FROM ledger WHERE channel = ? AND thread = ?"
    return store.clock() - float(store.query(sql, context.place.channel, thread).fetchone()[0] or 0)


def _is_busy(thread: str, context: Context) -> bool:
    waiting = context.services.desk.requests.waiting_in(replace(context.place, thread=thread))
    return bool(waiting) or _idle_seconds(thread, context) < BUSY_SECONDS


async def _checkout_with(branch: str, context: Context) -> str:
    """Where the branch is checked out, from the top of the channel's directory. Empty if nowhere."""
    printed = await run_script(context.services.sandbox, Job(_CHECKOUT_WITH, context.config, context.policy), branch)
    path = printed.decode(errors="replace").strip()
    return path and posixpath.relpath(path, WORKSPACE)


def _take_over(folder: str, branch: str, context: Context) -> None:
    """Carry on with a branch that is checked out already, unless another thread is still at work there."""
    store, place = context.services.store, context.place
    sql = "SELECT thread FROM worktrees WHERE channel = ? AND folder = ?"
    row, holder = store.query(sql, place.channel, folder).fetchone(), _recorded_holder(context)
    if not row and folder != ".":
        raise ActionError(f"{branch} is checked out in a worktree that no thread has. Start a new branch from it.")
    owner = row["thread"] if row else holder and holder.thread
    if owner and owner != place.thread and _is_busy(owner, context):
        raise ActionError(f"Another thread is working on {branch}. Carry on there, or start a new branch from it.")
    with store.transaction():
        if row:
            store.write("DELETE FROM worktrees WHERE channel = ? AND folder = ?", place.channel, folder)
            store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)
        else:
            store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, place.thread)
            store.write("UPDATE checkouts SET thread = ? WHERE channel = ?", place.thread, place.channel)


async def _head(context: Context) -> str:
    printed = await run_script(context.services.sandbox, Job(_HEAD, context.config, context.policy))
    return printed.decode(errors="replace").strip()


async def _add_worktree(context: Context, branch: str, start: str) -> None:
    services, policy, place = context.services, context.policy, context.place
    job = Job(_ADD, context.config, policy, Grant(writable=True))
    rows = services.store.query("SELECT thread, folder FROM worktrees WHERE channel = ?", place.channel).fetchall()
    if stale := [row for row in rows if _idle_seconds(row["thread"], context) > KEEP_SECONDS]:
        removal = replace(job, command=_REMOVE, grant=Grant(writable=True, git_config=True))
        await run_script(services.sandbox, removal, *(row["folder"] for row in stale))
    for row in stale:
        if not (policy.cwd / row["folder"]).exists():
            services.store.write("DELETE FROM worktrees WHERE channel = ? AND thread = ?", place.channel, row["thread"])
    folder = f"{WORKTREES}/{new_id()}"
    await run_script(services.sandbox, job, folder, branch, start, str(policy.cwd.resolve()))
    services.store.write("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)", place.channel, place.thread, folder)


def _moved(context: Context) -> str:
    return f"This thread's commands and file tools now work in {directory(context)}. Use relative paths."
