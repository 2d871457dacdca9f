"""The verifier's git work, all of it in the sandbox.

The proposer can write the channel's repository, so it is asked for names and objects only. All else happens in fresh
repositories, where its config, hooks, attributes, grafts and replace refs have no say.
"""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from shmobster.core.drafts import LIVE
from shmobster.errors import ActionError
from shmobster.grant import Grant, RefUpdate
from shmobster.sandbox.job import Job, Mount
from shmobster.sandbox.workspace import Workspace
from shmobster.store.scratch import scratch_folder

_SCRATCH = "/verify"
_CLEAN_GIT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_NO_REPLACE_OBJECTS": "1"}
# Always diffed as text: one NUL in a comment would otherwise hide the whole change as binary.
_SOURCE_SUFFIXES = "py js mjs cjs jsx ts tsx sh bash rb pl php lua c h cc cpp java kt cs go rs sql"

_RESOLVE = """
git rev-parse --git-dir >/dev/null
for name; do git rev-parse -q --verify --end-of-options "$name^{commit}" && exit; done; true
"""
_BORROW = f"""
objects=$(git rev-parse --path-format=absolute --git-path objects)
format=$(git rev-parse --show-object-format)
for repo in source proof; do git init -q --template= --object-format="$format" {_SCRATCH}/$repo; done
mkdir {_SCRATCH}/proof/.git/info
printf '*.%s diff\\n' {_SOURCE_SUFFIXES} > {_SCRATCH}/proof/.git/info/attributes
cd {_SCRATCH}/source
echo "$objects" > .git/objects/info/alternates
[[ ! -d {LIVE}/objects ]] || echo {LIVE}/objects >> .git/objects/info/alternates
[[ ! -f $objects/../shallow ]] || cp "$objects/../shallow" .git/shallow
git config core.alternateRefsCommand true
git config core.commitGraph false
git config pack.useBitmaps false
git config maintenance.auto false
git update-ref refs/heads/proposal "$1"
"""
# index-pack hashes every object again, so a forged one cannot pass under a real one's name.
_COPY_VERIFIED = """
forks=$(git merge-base --all "$1" "$2") || exit 0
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
if [[ $tests_from ]]; then change=(checkout -q "$tests_from"); else change=(rm -qf --ignore-unmatch); fi
xargs -0r git --literal-pathspecs "${change[@]}" --
"""


class ConflictError(ActionError):
    """The branch and its base cannot be merged."""


@dataclass(frozen=True)
class Changed:
    path: str
    old_mode: str
    new_mode: str

    @property
    def added(self) -> bool:
        return not int(self.old_mode)

    @property
    def deleted(self) -> bool:
        return not int(self.new_mode)


@dataclass(frozen=True)
class Remote:
    url: str
    grant: Grant
    repo: str  # owner/name


async def resolve(workspace: Workspace, job: Job, *names: str) -> str:
    """The commit of the first of these names that the channel's repository has. Empty if it has none."""
    return (await workspace.script(replace(job, command=_RESOLVE, env=_CLEAN_GIT), *names)).decode().strip()


class ScratchRepos:
    """A scratch folder. `source` borrows the channel's objects, and `proof` holds checked copies of those in use."""

    def __init__(self, workspace: Workspace, job: Job, folder: Path) -> None:
        self.workspace, self.job, self._folder = workspace, job, folder
        self._copies = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: Workspace, job: Job, commit: str) -> AsyncIterator["ScratchRepos"]:
        async with scratch_folder("verify") as folder:
            repos = cls(workspace, job, folder)
            await repos._run("", _BORROW, commit)
            yield repos

    async def remote_heads(self, remote: Remote, *branches: str) -> list[str]:
        refs = [f"refs/heads/{branch}" for branch in branches]
        listed = await self._run("source", 'git ls-remote "$@"', remote.url, *refs, grant=remote.grant)
        commits = {ref: commit for commit, ref in map(str.split, listed.decode(errors="replace").splitlines())}
        return [commits.get(ref, "") for ref in refs]

    async def fetch(self, remote: Remote, branch: str) -> str:
        script = 'git fetch -q --no-tags "$1" "refs/heads/$2"; git rev-parse FETCH_HEAD'
        return (await self._run("source", script, remote.url, branch, grant=remote.grant)).decode().strip()

    async def push(self, remote: Remote, commit: str, branch: str, replaces: str) -> None:
        """Only if the remote's branch is still at `replaces`, or, if that is empty, does not exist."""
        script = 'git push -q --force-with-lease="refs/heads/$3:$4" "$1" "$2:refs/heads/$3"'
        grant = replace(remote.grant, pushes=(RefUpdate(remote.repo, f"refs/heads/{branch}", commit),))
        await self._run("source", script, remote.url, commit, branch, replaces, grant=grant)

    async def subject(self, commit: str) -> str:
        return (await self._run("source", 'git log -1 --format=%s "$1"', commit)).decode(errors="replace").strip()

    async def log(self, base: str, commit: str) -> bytes:
        """The branch's own commits, with their patches."""
        return await self._run("source", 'git log --patch -U0 --format=%B "$1..$2"', base, commit)

    async def copy_verified_objects(self, base: str, commit: str) -> str:
        """Copy both commits to `proof`. Returns where they fork; empty if they share no history."""
        return (await self._run("source", _COPY_VERIFIED, base, commit)).decode().strip()

    async def git(self, *arguments: str) -> bytes:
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
        """A move is a deletion and an addition."""
        fields = _entries(await self.git("diff-tree", "-r", "-z", "--no-renames", old, new))
        return [Changed(path, *facts[1:].split()[:2]) for facts, path in zip(fields[::2], fields[1::2], strict=True)]

    async def clean_copy(
        self, commit: str, *, merge: str = "", tests: Sequence[str] = (), tests_from: str = ""
    ) -> Path:
        """A new checkout. The `tests` are taken from the commit `tests_from`, or with none are left out."""
        self._copies += 1
        name = f"copy{self._copies}"
        said = await self._run("proof", _COPY, name, commit, merge, tests_from, stdin=_listed(tests))
        if said.endswith(b"!"):
            raise ConflictError(said[:-1].decode(errors="replace").strip())
        return self._folder / name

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
