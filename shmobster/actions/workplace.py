"""Where in the channel's directory a thread works, and as whom."""

import posixpath

from shmobster.grant import Grant
from shmobster.requests.context import Context
from shmobster.sandbox.job import WORKSPACE, Job

WORKTREES = ".worktrees"

# An exported function and not a hook, so that the repo's own hooks still run and `--no-verify` does not skip it.
_GIT_WITH_TRAILER = """() {
  local options=()
  while [[ ${1-} == -* ]]; do
    if [[ $1 == -[Cc] && $# -gt 1 ]]; then options+=("$1"); shift; fi
    options+=("$1"); shift
  done
  if [[ ${1-} == commit ]]; then
    options+=(-c trailer.ifExists=addIfDifferent commit --trailer "Requested-by: $SHMOBSTER_ASKER"); shift
  fi
  command git "${options[@]}" "$@"
}"""


def own_folder(context: Context) -> str:
    """The thread's worktree, relative to the channel's directory. Empty if it works in the shared checkout."""
    sql = "SELECT folder FROM worktrees WHERE channel = ? AND thread = ?"
    row = context.services.store.query(sql, context.place.channel, context.place.thread).fetchone()
    return row["folder"] if row and (context.policy.cwd / row["folder"]).is_dir() else ""


def directory(context: Context) -> str:
    """Where the thread's commands start, as they see it."""
    folder = own_folder(context)
    return posixpath.join(WORKSPACE, folder) if folder else WORKSPACE


def job_for(command: str, context: Context, grant: Grant) -> Job:
    """The job that runs `command` for this thread. A read's job names no asker, so a prestarted sandbox fits it."""
    env = _git_identity(context) if grant.writable else {}
    return Job(command, context.config, context.policy, grant, directory(context), env=env)


def _git_identity(context: Context) -> dict[str, str]:
    git, asker = context.config.git, context.asker.id
    return {
        "GIT_AUTHOR_NAME": git.name,
        "GIT_AUTHOR_EMAIL": git.email,
        # Also covers what gets no trailer: merges, reverts, and commits made by other programs.
        "GIT_COMMITTER_NAME": f"{git.name} for {asker}",
        "GIT_COMMITTER_EMAIL": git.email,
        "SHMOBSTER_ASKER": asker,
        "BASH_FUNC_git%%": _GIT_WITH_TRAILER,
    }
