"""Asks git, in a read-only sandbox, what a card must show of a repository."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from shmobster.core.probes import ask
from shmobster.gate.facts import Checkout, GitLocation
from shmobster.gate.pushes import Push
from shmobster.gate.refs import ALWAYS_NEEDED, HEADS, Repository
from shmobster.gate.scope.git import GitCall
from shmobster.sandbox.git.config import listed_settings
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace

COMMITS_LISTED = 30
DIFF_BYTES = 200_000

_PRELUDE = r"""
say() { "$@" 2>/dev/null || true; printf '\0\n\0'; }
enter() {
  set -- "${@/#\~/$HOME}"; place=("${@:2}")
  cd -- "$1" 2>/dev/null || place=(--git-dir=/dev/null)
}
g() { git "${place[@]}" --no-replace-objects -c core.fsmonitor=false -c log.showSignature=false "$@"; }
"""
_REFS = r"""
revisions() { for name; do g rev-parse -q --verify --end-of-options "$name" || echo; done; }
hooks() { find "$(g rev-parse --path-format=absolute --git-path hooks)/" -maxdepth 1 ! -type d ! -name '*.sample'; }
refs() {
  say g rev-parse --absolute-git-dir
  say g config -lz
  say g symbolic-ref -q HEAD
  say g for-each-ref --format='%(objectname) %(objecttype) %(refname)'
  say revisions "$@"
  if g rev-parse --git-dir >/dev/null 2>&1; then say hooks; else say :; fi
}
"""
# $1 is the commit that is pushed, $2 the remote's name and $3 the branch there.
_COMMITS = rf"""
commits() {{
  local known=("--remotes=$2") tracking=refs/remotes/$2/$3
  if g show-ref -q --verify "$tracking"; then known=("$tracking"); else tracking=$1; fi
  say g rev-list --count "$1" --not "${{known[@]}}"
  say g log --no-color -n {COMMITS_LISTED} --format='%h %<(100,trunc)%s%x09%an' "$1" --not "${{known[@]}}" --
  say g rev-list --count "$tracking" --not "$1"
  say g log --no-color -1 --format='%h %<(100,trunc)%s%x09%an' "$1" --
}}
"""
# The staging is rehearsed on a copy of the index, with a store of its own for new objects.
_STAGING = rf"""
scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; mkdir "$scratch/objects"
begin() {{
  cp -p -- "$(g rev-parse --path-format=absolute --git-path index)" "$scratch/index" 2>/dev/null || true
  GIT_ALTERNATE_OBJECT_DIRECTORIES=$(g rev-parse --path-format=absolute --git-path objects)
  export GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_INDEX_FILE=$scratch/index GIT_OBJECT_DIRECTORY=$scratch/objects
}}
stage() {{ g -c core.splitIndex=false -c core.hooksPath=/dev/null "$@" >/dev/null 2>&1 </dev/null || failed=1; }}
staged() {{ g diff --cached --no-ext-diff --no-textconv --no-color --no-relative -M "$@"; }}
patch() {{ staged --src-prefix=a/ --dst-prefix=b/ | head -c {DIFF_BYTES + 1}; }}
digest() {{ staged --raw --no-abbrev | sha256sum; }}
finish() {{ say echo "${{failed-}}"; say digest; say staged --shortstat; say patch; }}
"""


@dataclass(frozen=True)
class Commits:
    """What one push adds to a branch, going by what was last fetched."""

    count: int
    lines: tuple[str, ...]  # the newest of them; if there are none, the commit that the ref is set to
    dropped: int  # commits that the remote's branch has, and would lose


@dataclass(frozen=True)
class Staged:
    """What a commit would record."""

    digest: str
    summary: str
    diff: str
    is_whole: bool  # False: some of the staging could not be rehearsed


async def read_repositories(
    revisions: Mapping[GitLocation, Iterable[str]], workspace: Workspace, place: Job
) -> dict[GitLocation, Repository]:
    """The repository at each location, with the ids of the revisions that are asked for there."""
    asked = {spot: list(dict.fromkeys((*ALWAYS_NEEDED, *names)))[:400] for spot, names in revisions.items()}
    lines = [f"({_enter(spot)}; refs {shlex.join(names)})" for spot, names in asked.items()]
    answers = await ask("\n".join([_PRELUDE, _REFS, *lines]), (), workspace, place)
    found = {}
    for index, (spot, names) in enumerate(asked.items()):
        git_dir, config, head, listed, ids, hooks = answers[6 * index : 6 * index + 6]
        refs = [line.split(" ", 2) for line in listed.splitlines()]
        found[spot] = Repository(
            git_dir.strip(),
            Checkout(listed_settings(config), branch=head.strip().removeprefix(HEADS)),
            {name: commit for commit, _, name in refs},
            frozenset(name for _, kind, name in refs if kind == "tag"),
            dict(zip(names, ids.split("\n"), strict=False)),
            bool(hooks.strip()),
        )
    return found


async def read_commits(pushes: Sequence[tuple[GitLocation, Push]], workspace: Workspace, place: Job) -> list[Commits]:
    """For each push of a commit that exists."""
    lines = [
        f"({_enter(spot)}; commits {shlex.join([push.tip.commit, push.remote, push.ref.removeprefix(HEADS)])})"
        for spot, push in pushes
        if push.tip
    ]
    answers = await ask("\n".join([_PRELUDE, _COMMITS, *lines]), (), workspace, place) if lines else []
    groups = (answers[at : at + 4] for at in range(0, 4 * len(lines), 4))
    return [
        Commits(int(count or 0), tuple(map(_commit_line, (log or tip).splitlines())), int(dropped or 0))
        for count, log, dropped, tip in groups
    ]


async def read_staged(calls: Sequence[tuple[GitLocation, GitCall]], workspace: Workspace, place: Job) -> Staged:
    """What the last of these calls, a commit, would record after the others have staged their files."""
    failed, digest, summary, diff, _ = await ask(_rehearsal(calls, "finish"), (), workspace, place)
    return Staged(digest[:40], summary.strip(), diff, not failed.strip())


async def read_tree(calls: Sequence[tuple[GitLocation, GitCall]], workspace: Workspace, place: Job) -> str:
    """The id of the tree that `read_staged` describes. Empty if the staging could not be rehearsed."""
    job = replace(place, unmasked=True)  # an approved commit records the real files; only their hash leaves
    failed, tree, _ = await ask(_rehearsal(calls, 'say echo "${failed-}"; say g write-tree'), (), workspace, job)
    return "" if failed.strip() else tree.strip()


def _rehearsal(calls: Sequence[tuple[GitLocation, GitCall]], ending: str) -> str:
    spot, commit = calls[-1]
    lines = ["start=$PWD", _enter(spot), "begin"]
    if commit.arguments.operands and not commit.arguments.has("-i", "--include"):
        lines.append("stage read-tree HEAD")  # it records the named files alone
        calls = calls[-1:]
    # Here `git rm` leaves its files in place, so it comes last, or a later `git add` would bring them back.
    for where, git in sorted(calls, key=lambda one: one[1].verb == "rm" and not one[1].arguments.has("--cached")):
        lines += ['cd "$start"', _enter(where), _staging(git)]
    return "\n".join([_PRELUDE, _STAGING, *lines, ending])


def _staging(git: GitCall) -> str:
    """The line that does to the copy of the index what the call does to the index, and touches no file."""
    arguments = git.arguments
    if any(word.is_substituted for word in (*arguments.operands, *arguments.unsure)):
        return "failed=1"
    paths = [word.text for word in arguments.operands]  # git matches globs by itself
    if git.verb == "add":
        flags = [option.name for option in arguments.options if option.name in ("-A", "--all", "-u", "--update", "-f")]
        words = ["add", *flags, *(["-f"] if arguments.has("--force") else []), "--", *paths]
    elif git.verb == "rm":
        words = ["rm", "-rfq", "--cached", "--", *paths]
    elif git.verb != "commit":
        return "failed=1"
    elif paths or arguments.has("-a", "--all"):
        words = ["add", "--", *paths] if paths else ["add", "-u", ":/"]
    else:
        return ":"
    return f"stage {shlex.join(words)}"


def _enter(spot: GitLocation) -> str:
    return f"enter {shlex.join([spot.directory, *spot.options])}"


def _commit_line(line: str) -> str:
    subject, _, author = line.rpartition("\t")
    return f"{subject.rstrip()} ({author[:40]})"
