"""The verifier with no bot around it, as CI runs it."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from shmobster.errors import ActionError
from shmobster.features.receipts.git import ScratchRepos, resolve
from shmobster.features.receipts.receipt import Receipt
from shmobster.features.receipts.verifier import Claim, Verifier
from shmobster.redaction import Redactor
from shmobster.sandbox.job import WORKSPACE, Job, Mount
from shmobster.sandbox.sandbox import Sandbox
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy

_PACKAGES = re.compile(r"/.*/(site|dist)-packages/?")


async def verify_alone(policy: Policy, base: str, branch: str, repro: str, env: Mapping[str, str]) -> Receipt:
    """Verify `branch` against `base`, which are any revisions, with the programs that the caller's shell finds."""
    verify = policy.verify
    assert verify is not None
    folder, (top, stores) = policy.cwd.resolve(), _repository(policy.cwd)
    own = [path.parent for place in {top, folder} for path in place.glob("*/pyvenv.cfg")]
    dependencies = dict.fromkeys([*verify.dependencies, *(str(path.relative_to(top)) for path in own)])
    verify = verify.model_copy(update={"dependencies": tuple(dependencies)})
    policy = policy.model_copy(update={"cwd": top})
    outside = {*stores, *_installed([top / name for name in dependencies], f"{repro} {verify.suite}")}
    mounts = [Mount(path, str(path)) for path in sorted(outside) if not path.is_relative_to(top)]
    path = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute())
    start = str(WORKSPACE / folder.relative_to(top))
    job = Job("", Config(), policy, directory=start, env={"PATH": path, **env}, mounts=tuple(mounts), fresh_home=True)
    redactor = Redactor()
    async with Sandbox(None, redactor).open() as sandbox:
        workspace = Workspace(sandbox)
        commits = {
            name: await resolve(workspace, job, f"refs/heads/{name}", name, f"origin/{name}") for name in (base, branch)
        }
        if missing := [name for name, commit in commits.items() if not commit]:
            raise ActionError(f"{top} has no branch or commit {missing[0]!r}")
        claim = Claim(branch, commits[branch], base, commits[base], repro)
        async with ScratchRepos.open(workspace, job, claim.commit) as repos:
            return await Verifier(claim, verify, repos, redactor, lambda _: None).prove()


def _repository(folder: Path) -> tuple[Path, list[Path]]:
    """Its top, and the folders that hold its objects. A linked worktree or a shared clone has those elsewhere."""
    common, bare = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir", "--is-bare-repository")
    top = common if bare == "true" else _git(folder, "rev-parse", "--show-toplevel")[0]
    counts = (line.partition(": ") for line in _git(folder, "-c", "core.quotePath=false", "count-objects", "-v"))
    return Path(top), [Path(common), *(Path(value) for name, _, value in counts if name == "alternate")]


def _git(folder: Path, *arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    except FileNotFoundError as error:
        raise ActionError("git is not installed") from error
    if done.returncode:
        raise ActionError(f"{folder} is not a git checkout: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).splitlines()


def _installed(dependencies: list[Path], commands: str) -> Iterator[Path]:
    """Where the project's dependency folders lead, and the virtualenvs on the caller's PATH or in the commands."""
    linked = [folder.resolve() for folder in dependencies]
    yield from (folder for folder in linked if folder.name == "node_modules" and folder.is_dir())
    named = (Path(word).parent for word in re.findall(r"(?<![\w.])/[^\s'\";&|]+", commands))
    for venv in (*linked, *(programs.parent for programs in (*map(Path, os.get_exec_path()), *named))):
        if venv.is_absolute() and os.access(venv / "pyvenv.cfg", os.R_OK):
            yield venv
            # One virtualenv can borrow the packages of another.
            for file in filter(os.path.isfile, venv.glob("lib/*/site-packages/*.pth")):
                lines = os.fsdecode(file.read_bytes()).splitlines()
                yield from (Path(line) for line in lines if _PACKAGES.fullmatch(line) and Path(line).is_dir())
