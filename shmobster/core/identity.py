"""Whose name the commits of a command bear."""

from shmobster.call import Call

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


def git_identity(call: Call) -> dict[str, str]:
    """The variables that name the bot as the author, and say who asked."""
    git, asker = call.config.git, call.asker.id
    return {
        "GIT_AUTHOR_NAME": git.name,
        "GIT_AUTHOR_EMAIL": git.email,
        # Also covers what gets no trailer: merges, reverts, and commits made by other programs.
        "GIT_COMMITTER_NAME": f"{git.name} for {asker}",
        "GIT_COMMITTER_EMAIL": git.email,
        "SHMOBSTER_ASKER": asker,
        "BASH_FUNC_git%%": _GIT_WITH_TRAILER,
    }
