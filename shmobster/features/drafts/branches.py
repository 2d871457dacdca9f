"""Fetches a project's base, and puts a draft on a branch."""

import re
from dataclasses import dataclass, replace

from shmobster.core.drafts import BORROWED, LIVE
from shmobster.errors import ActionError
from shmobster.features.drafts.site import OWN, Site, split
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.settings.delivery import GITHUB_TOKENS
from shmobster.text import excerpt

_FETCH_SECONDS = 120
_ABOUT = r"""
if [[ ! -e .git ]] || ! git rev-parse -q --verify HEAD >/dev/null 2>&1; then exit; fi
default=$(git symbolic-ref -q --short refs/remotes/origin/HEAD) || true
current=$(git symbolic-ref -q --short HEAD || git rev-parse HEAD)
printf '%s\0' "$(git config remote.origin.url)" "${default#origin/}" "$current"
"""
# Into the bot's own repository, where no setting of the channel's or the draft's applies.
_FETCH = rf"""
url=$1 base=$2 branch=$3
export GIT_DIR={OWN} GIT_CONFIG_GLOBAL=/dev/null; cd {OWN}
[[ ! -d {LIVE}/objects ]] || export GIT_ALTERNATE_OBJECT_DIRECTORIES={LIVE}/objects
rm -rf refs/fetched
git -c gc.auto=0 -c maintenance.auto=false fetch -q --no-tags "$url" \
  "+refs/heads/$base:refs/fetched/$base" "+refs/heads/$branch*:refs/fetched/$branch*"
for name in "$base" "$branch"; do printf '%s\0' "$(git rev-parse -q --verify "refs/fetched/$name")"; done
if type -P git-lfs >/dev/null && git grep -q filter=lfs "refs/fetched/$base" -- '*.gitattributes'; then
  git config remote.origin.url "$url"; git lfs fetch origin "refs/fetched/$base" &>/dev/null || true
fi
"""
_GIT = r"""
export GIT_LFS_SKIP_SMUDGE=1
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
commit() {
  for name; do [[ $name ]] && git rev-parse -q --verify --end-of-options "$name^{commit}" && return; done; true
}
fill() {
  [[ ! -f .gitmodules ]] || git submodule update -q --init --recursive --no-fetch "$@" &>/dev/null || true
  if type -P git-lfs >/dev/null && git grep -q filter=lfs -- '*.gitattributes'; then
    git lfs checkout &>/dev/null || true
  fi
}
"""
# Prints the commit at which the branch forks from the base, and its tip if it exists already. Then it names each of
# the fetched branches that has commits which the tip lacks.
_PLACES = r"""
branch=$1 base=$2 fetched_base=$3 fetched_branch=$4
[[ -z $fetched_base ]] || git update-ref "refs/remotes/origin/$base" "$fetched_base"
[[ -z $fetched_branch ]] || git update-ref "refs/remotes/origin/$branch" "$fetched_branch"
start=$(commit "$fetched_base" "refs/heads/$base" "refs/remotes/origin/$base" "$base")
[[ $start ]] || fail "There is no branch or commit $base to start from."
tip=$(commit "refs/heads/$branch" "refs/remotes/origin/$branch")
if [[ $fetched_branch ]] && git merge-base --is-ancestor "$tip" "$fetched_branch"; then tip=$fetched_branch; fi
[[ -z $tip ]] || start=$(git merge-base "$start" "$tip") || start=$tip
printf '%s\0' "$start" "$tip"
lacks() { [[ ! $tip || ! $2 ]] || git merge-base --is-ancestor "$2" "$tip" || printf 'origin/%s\0' "$1"; }
lacks "$branch" "$fetched_branch"; lacks "$base" "$fetched_base"
"""
_RESET = """
rm -rf .git/rebase-merge .git/rebase-apply .git/sequencer
git checkout -qf --no-track -B "$1" "$2"; git clean -fdq; fill --force
"""
_SWITCH = 'git checkout -q --no-track -B "$1" "$2"; fill'
_STATE = r"""printf '%s\0' "$(git status --porcelain --ignore-submodules | head -c 1)" "$(git rev-parse HEAD)" """
_UNFILLED = r"""[[ ! -f .gitmodules ]] || git submodule status 2>/dev/null | sed -n 's/^[-+][0-9a-f]* //p' || true"""


@dataclass(frozen=True)
class Places:
    """Where a branch is, and where it starts."""

    base: str
    fork: str  # the base's commit that it starts from
    tip: str  # empty if the branch is new
    note: str  # for the model


async def find_places(site: Site, branch: str, start: str) -> Places | None:
    """Fetch the base, and the branch if the remote has it. None if the directory is no repository with a commit."""
    if not (about := split(await site.workspace.script(site.in_channel(_ABOUT)))):
        return None
    origin, default, current = about
    verify = site.call.policy.verify
    base = start.removeprefix("origin/") or (verify.base if verify else default or current)
    fetched, how = ["", ""], "as this channel's directory has it"
    if job := _fetching(site, origin):
        site.call.progress(f"Fetching {base}")
        try:
            fetched, how = split(await site.trusted(job[0], job[1], base, branch, writes="borrowed")), "freshly fetched"
        except ActionError as error:
            how += f", since it could not be fetched ({excerpt(str(error), 300)})"
    placing = site.in_draft(_GIT + _PLACES, writes=True)
    fork, tip, *newer = split(await site.workspace.script(placing, branch, base, *fetched))
    note = f"It carries on from {tip[:12]}." if tip else f"It starts from {base} at {fork[:12]}, {how}."
    note += "".join(f" It lacks commits of {name}, which `git merge {name}` brings in." for name in newer)
    return Places(base, fork, tip, note)


async def reset(site: Site, branch: str, commit: str) -> None:
    """Make a new draft a clean checkout of the commit. No command has run in it yet, so its git can be trusted."""
    await site.trusted(site.in_draft(_GIT + _RESET, writes=True), branch, commit)


async def switch(site: Site, branch: str, commit: str) -> None:
    """Put a draft that is in use on the branch. Uncommitted changes come along, or else nothing happens."""
    await site.workspace.script(site.in_draft(_GIT + _SWITCH, writes=True), branch, commit)


async def state(site: Site) -> tuple[bool, str]:
    """Whether the draft has uncommitted changes, and the commit that it is on."""
    dirty, head = split(await site.workspace.script(site.in_draft(f"set +o pipefail\n{_GIT}{_STATE}")))
    return bool(dirty), head


async def submodule_notes(site: Site) -> list[str]:
    """A note that names the submodules whose commit the channel's directory did not have."""
    if not (site.folder / "work/.gitmodules").exists():
        return []
    paths = (await site.workspace.script(site.in_draft(_UNFILLED))).decode(errors="replace").splitlines()
    advice = "`git submodule update --init --recursive` fetches them, with a card"
    return [f"These submodules are empty or out of date: {', '.join(paths[:10])}. {advice}."] if paths else []


def _fetching(site: Site, origin: str) -> tuple[Job, str] | None:
    """The job that fetches, and its URL. The policy decides which repo: `origin` only chooses among those in scope."""
    policy, github = site.call.policy, site.call.config.github.url.rstrip("/")
    named = re.search(r"[:/]([\w-]+/[\w.-]+?)(\.git)?/?$", origin[-300:])
    plain = [repo for repo in policy.github_repos if not set("*?[") & set(repo)]
    choices = (
        policy.verify and policy.verify.repo,
        named and named[1],
        len(policy.github_repos) == 1 and "".join(plain),
    )
    if repo := next((one for one in choices if one and policy.covers_repo(one)), None):
        tokens = tuple(name for name in GITHUB_TOKENS if name in policy.credentials)[:1]
        url, grant = f"{github}/{repo}.git", Grant(network=True, credentials=tokens)
    elif policy.hosts and re.match(r"https?://[^@]*$", origin):
        url, grant = origin, Grant(network=True)
    else:
        return None
    job = site.in_channel(_FETCH)
    quick = policy.model_copy(update={"timeout": _FETCH_SECONDS})
    mounts = tuple(mount for mount in job.mounts if mount.target != BORROWED)
    return replace(job, grant=grant, policy=quick, mounts=mounts), url
