"""The verifier's git work, all of it in the sandbox.

The proposer can write the channel's repository, so it is asked for names and objects only. All else happens in fresh
repositories, where its config, hooks, attributes, grafts and replace refs have no say.
"""

import io
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.core.diff_card import FILE, FileChange, Version
from shmobster.core.drafts import BORROWED, LIVE
from shmobster.errors import ActionError
from shmobster.grant import Grant, RefUpdate
from shmobster.sandbox.job import Job, Mount
from shmobster.sandbox.workspace import MEGABYTE, Workspace
from shmobster.store.scratch import scratch_folder

SYMLINK, SUBMODULE = "120000", "160000"
MAX_SHOWN_BYTES = 50 * MEGABYTE
_SCRATCH = "/verify"
_CLEAN_GIT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_NO_REPLACE_OBJECTS": "1"}
# Always diffed as text: one NUL in a comment would otherwise hide the whole change as binary.
_SOURCE_SUFFIXES = "py js mjs cjs jsx ts tsx sh bash rb pl php lua c h cc cpp java kt cs go rs sql"

_RESOLVE = """
git rev-parse --git-dir &>/dev/null || fail "this directory is not the top of a git repository, so it has no branches"
for name; do git rev-parse -q --verify --end-of-options "$name^{commit}" && exit; done; true
"""
_BORROW = f"""
objects=$(git rev-parse --path-format=absolute --git-path objects)
format=$(git rev-parse --show-object-format)
for repo in source proof; do git init -q --template= --object-format="$format" {_SCRATCH}/$repo; done
cd {_SCRATCH}/source
mkdir .git/info ../proof/.git/info
printf '*.%s diff\\n' {_SOURCE_SUFFIXES} | tee .git/info/attributes > ../proof/.git/info/attributes
printf '%s\\n' "$objects/../lfs" {BORROWED}/lfs {LIVE}/lfs > ../lfs-stores
echo "$objects" > .git/objects/info/alternates
[[ ! -d {LIVE}/objects ]] || echo {LIVE}/objects >> .git/objects/info/alternates
[[ ! -f $objects/../shallow ]] || cp "$objects/../shallow" .git/shallow
git config core.alternateRefsCommand true
git config core.commitGraph false
git config pack.useBitmaps false
git config maintenance.auto false
if git cat-file -e "$1" 2>/dev/null; then git update-ref refs/heads/proposal "$1"; fi
"""
# index-pack hashes every object again, so a forged one cannot pass under a real one's name.
_COPY_VERIFIED = """
forks=$(git merge-base --all "$1" "$2") || exit 0
if [[ $(git rev-list --objects --no-walk --missing=print "$1" "$2" $forks | grep -c '^?') != 0 ]]; then
  fail "This channel's clone lacks some of the branch's files, as a partial clone does, and no commit can mend that." \\
    "The operator can run \\`git fetch --refetch --no-filter\\` in it. After that, a new draft will have them."
fi
{ git rev-list "$1" "$2"; git rev-list --objects --no-walk "$1" "$2" $forks; } |
  git pack-objects -q --window=0 --stdout | git -C ../proof index-pack --stdin >/dev/null
[[ ! -f .git/shallow ]] || cp .git/shallow ../proof/.git
git -C ../proof merge-base "$1" "$2"
"""
_GREP = """xargs -0r bash -c 'git --literal-pathspecs grep -zlIE --all-match "$@" || [[ $? == 1 ]]' - "$@" --"""
_COPY = """
copy=../$1 commit=$2 merge=$3 tests_from=$4
cp -r --reflink=auto . "$copy"; cd "$copy"
git checkout -q --detach "$commit"
if [[ $merge ]]; then
  git -c user.name=verifier -c user.email=verifier merge -q --no-ff --no-commit "$merge" 2>&1 || { echo -n !; exit; }
fi
while IFS= read -rd '' path; do
  if git cat-file -e "$tests_from:$path" 2>/dev/null; then git --literal-pathspecs checkout -q "$tests_from" -- "$path"
  else git --literal-pathspecs rm -qf --ignore-unmatch -- "$path"; fi
done
"""
_REPORTS = r"""
find "../$1" "../$1.reports" \( -name .git -o -name node_modules \) -prune -o -type f -size -30M \
  \( -name '*.xml' -newer "../$1.began" -o -path "../$1.reports/*" \) -print0 2>/dev/null |
  while IFS= read -rd '' file; do
    if grep -qE '<testsuite|"testResults"' "$file"; then tr -d '\0' < "$file"; printf '\0'; fi
  done || true
"""
_BLOBS = f"""
names=$(cat)
size=0; for one in $(git cat-file --batch-check='%(objectsize)' <<< "$names"); do size=$((size + one)); done
((size <= {MAX_SHOWN_BYTES})) || fail "the changed files hold over {MAX_SHOWN_BYTES // MEGABYTE} MB, the limit"
git cat-file --batch='%(objectsize)' <<< "$names"
"""
# The LFS objects go first, each checked against its name. Only the base says where LFS's server is.
_PUSH = r"""
url=$1 commit=$2 branch=$3 replaces=$4 base=$5
large=$(git log -m --patch -U0 --format= "$base..$commit" | sed -nE 's/^\+oid sha256:([0-9a-f]{64})$/\1/p' | sort -u)
if [[ $large ]] && git grep -q filter=lfs "$commit" -- '*.gitattributes'; then
  type -P git-lfs >/dev/null || fail "Nothing was pushed: it has Git LFS files, and git-lfs is not installed."
  for name in $large; do
    path=objects/${name:0:2}/${name:2:2}/$name
    while IFS= read -r store; do
      if [[ -f $store/$path && $(sha256sum < "$store/$path") == "$name "* ]]; then
        install -D "$store/$path" ".git/lfs/$path"; break
      fi
    done < ../lfs-stores
  done
  git remote add origin "$url"
  git update-ref "refs/remotes/origin/$6" "$base"; git update-ref "refs/heads/proposal" "$commit"
  git cat-file blob "$base:.lfsconfig" > .lfsconfig 2>/dev/null || true
  git -c lfs.storage="$PWD/.git/lfs" -c lfs.locksverify=false lfs push origin proposal >&2
fi
git push -q --no-verify --force-with-lease="refs/heads/$branch:$replaces" "$url" "$commit:refs/heads/$branch"
"""


class ConflictError(ActionError):
    """The branch and its base cannot be merged."""


@dataclass(frozen=True)
class Changed:
    """One path that differs between two commits. A mode of zeros means that there is no such file."""

    path: str
    old_mode: str
    new_mode: str
    old_blob: str = ""
    new_blob: str = ""

    @property
    def added(self) -> bool:
        return not int(self.old_mode)

    @property
    def deleted(self) -> bool:
        return not int(self.new_mode)


@dataclass(frozen=True)
class Remote:
    """A repo on GitHub, and what a job needs to reach it."""

    url: str
    grant: Grant
    repo: str  # owner/name

    async def heads(self, workspace: Workspace, job: Job, *branches: str) -> tuple[str, dict[str, str]]:
        """The name of its default branch, and the commit of each of these branches that it has."""
        job = replace(job, command='cd /; git ls-remote --symref "$@"', grant=self.grant, env=_CLEAN_GIT)
        listed = await workspace.script(job, self.url, "HEAD", *(f"refs/heads/{branch}" for branch in branches))
        rows = [line.partition("\t") for line in listed.decode(errors="replace").splitlines()]
        default = next((value.removeprefix("ref: refs/heads/") for value, _, _ in rows if value.startswith("ref:")), "")
        commits = {ref: value for value, _, ref in rows if not value.startswith("ref:")}
        return default, {name: commits[ref] for name in branches if (ref := f"refs/heads/{name}") in commits}


async def resolve(workspace: Workspace, job: Job, *names: str) -> str:
    """The commit of the first of these names that the channel's repository has. Empty if it has none."""
    return (await workspace.script(replace(job, command=_RESOLVE, env=_CLEAN_GIT), *names)).decode().strip()


class ScratchRepos:
    """Two repositories. `source` borrows the channel's objects, and `proof` holds checked copies of those in use."""

    def __init__(self, workspace: Workspace, job: Job, folder: Path) -> None:
        self.workspace, self.job, self._folder = workspace, job, folder
        self._copies = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: Workspace, job: Job, commit: str) -> AsyncIterator["ScratchRepos"]:
        """Make them for the repository that the job sees, and remove them afterwards."""
        async with scratch_folder("verify") as folder:
            repos = cls(workspace, job, folder)
            await repos._run("", _BORROW, commit)
            yield repos

    async def has(self, commit: str) -> bool:
        """Whether the commit is here without a fetch."""
        return bool(await self._run("source", 'git rev-parse -q --verify "$1^{commit}" || true', commit))

    async def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether the history of `newer` holds `older`."""
        script = 'if git merge-base --is-ancestor "$1" "$2" 2>/dev/null; then echo yes; fi'
        return bool(await self._run("source", script, older, newer))

    async def fetch(self, remote: Remote, branch: str) -> str:
        """Fetch a branch, and return its commit."""
        script = 'git fetch -q --no-tags "$1" "refs/heads/$2"; git rev-parse FETCH_HEAD'
        return (await self._run("source", script, remote.url, branch, grant=remote.grant)).decode().strip()

    async def push(self, remote: Remote, commit: str, branch: str, replaces: str, base: str) -> None:
        """Push a commit and its LFS objects, if the remote's branch is at `replaces`, or is absent if that is empty."""
        grant = replace(remote.grant, pushes=(RefUpdate(remote.repo, f"refs/heads/{branch}", commit),))
        base_commit = await self.fetch(remote, base)
        await self._run("source", _PUSH, remote.url, commit, branch, replaces, base_commit, base, grant=grant)

    async def log(self, base: str, commit: str) -> bytes:
        """The branch's own commits, with their patches."""
        return await self._run("source", 'git log --patch -U0 --cc --format=%B "$1..$2"', base, commit)

    async def copy_verified_objects(self, base: str, commit: str) -> str:
        """Copy both commits to `proof`. Returns where they fork; empty if they share no history."""
        return (await self._run("source", _COPY_VERIFIED, base, commit)).decode().strip()

    async def git(self, *arguments: str) -> bytes:
        """Run git on the checked copies."""
        return await self._run("proof", 'git -c core.quotePath=false "$@"', *arguments)

    async def modes(self, commit: str) -> dict[str, str]:
        """Every file of a commit, with its mode."""
        entries = _entries(await self.git("ls-tree", "-rz", commit))
        return {entry.partition("\t")[2]: entry[:6] for entry in entries}

    async def holding(self, patterns: Sequence[str], commit: str, paths: Sequence[str]) -> list[str]:
        """Those of a commit's `paths` that have a line for each pattern."""
        found = await self._run("proof", _GREP, *(f"-e{pattern}" for pattern in patterns), commit, stdin=_listed(paths))
        return [entry.partition(":")[2] for entry in _entries(found)]

    async def changes(self, old: str, new: str) -> list[Changed]:
        """The files that differ. A move is a deletion and an addition."""
        fields = _entries(await self.git("diff-tree", "-r", "-z", "--no-renames", old, new))
        return [Changed(path, *facts[1:].split()[:4]) for facts, path in zip(fields[::2], fields[1::2], strict=True)]

    async def clean_copy(
        self, commit: str, *, merge: str = "", tests: Sequence[str] = (), tests_from: str = ""
    ) -> Path:
        """A new checkout. Each of `tests` is taken from the commit `tests_from`, or left out if that lacks it."""
        self._copies += 1
        name = f"copy{self._copies}"
        said = await self._run("proof", _COPY, name, commit, merge, tests_from, stdin=_listed(tests))
        if said.endswith(b"!"):
            raise ConflictError(said[:-1].decode(errors="replace").strip())
        return self._folder / name

    async def reports(self, copy: Path) -> list[bytes]:
        """The test reports that a run wrote, in its copy or in the folder for them."""
        return (await self._run("proof", _REPORTS, copy.name)).split(b"\0")[:-1]

    async def contents(self, changes: Sequence[Changed]) -> dict[str, FileChange]:
        """Both versions of each changed file."""
        sides = [side for one in changes for side in ((one.old_mode, one.old_blob), (one.new_mode, one.new_blob))]
        names = [name for mode, name in sides if int(mode) and mode != SUBMODULE]
        printed = io.BytesIO(await self._run("proof", _BLOBS, stdin="\n".join(names).encode()) if names else b"")
        blobs = {name: printed.read(int(printed.readline()) + 1)[:-1] for name in names}

        def version(mode: str, name: str) -> Version | None:
            if mode == SUBMODULE:
                return Version(FILE, f"Subproject commit {name}\n".encode())
            return Version(mode, blobs[name]) if int(mode) else None

        return {
            one.path: FileChange(version(one.old_mode, one.old_blob), version(one.new_mode, one.new_blob))
            for one in changes
        }

    async def _run(
        self, repo: str, script: str, *arguments: str, grant: Grant | None = None, stdin: bytes = b""
    ) -> bytes:
        job = replace(
            self.job,
            command=f"cd {_SCRATCH}/{repo}\n{script}" if repo else script,
            grant=grant or Grant(),
            env=_CLEAN_GIT,
            stdin=stdin,
            mounts=(*self.job.mounts, Mount(self._folder, _SCRATCH, writable=True)),
        )
        return await self.workspace.script(job, *arguments)


def _listed(paths: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def _entries(listed: bytes) -> list[str]:
    """From output in which a NUL ends each."""
    return os.fsdecode(listed).split("\0")[:-1]
