"""The verifier with no bot around it, as CI runs it."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from shmobster.errors import ActionError
from shmobster.receipts.git import Bench, resolve
from shmobster.receipts.receipt import Receipt
from shmobster.receipts.verifier import Claim, Verifier
from shmobster.redactor import Redactor
from shmobster.sandbox.job import Job, Mount
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


async def verify_alone(policy: Policy, base: str, branch: str, repro: str, env: Mapping[str, str]) -> Receipt:
    """`base` and `branch` are any revisions. Commands find the programs that the caller's shell would."""
    verify = policy.verify
    assert verify is not None
    top, objects = _repository(policy.cwd)
    policy = policy.model_copy(update={"cwd": top})
    outside = {objects, *_virtualenvs(f"{repro} {verify.suite}")}
    mounts = [Mount(path, str(path)) for path in sorted(outside) if not path.is_relative_to(top)]
    path = os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute())
    job = Job("", Config(), policy, env={"PATH": path, **env}, mounts=tuple(mounts), fresh_home=True)
    redactor = Redactor()
    async with Sandbox(None, redactor).open() as sandbox:
        commits = {
            name: await resolve(sandbox, job, f"refs/heads/{name}", name, f"origin/{name}") for name in (base, branch)
        }
        if missing := [name for name, commit in commits.items() if not commit]:
            raise ActionError(f"{top} has no branch or commit {missing[0]!r}")
        claim = Claim(branch, commits[branch], base, commits[base], repro)
        async with Bench.open(sandbox, job, claim.commit) as bench:
            return await Verifier(claim, verify, bench, redactor, lambda _: None).prove()


def _repository(folder: Path) -> tuple[Path, Path]:
    """Its top, and its git folder, which for a linked worktree lies elsewhere."""
    command = ["git", "-C", str(folder), "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]
    try:
        done = subprocess.run(command, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise ActionError("git is not installed") from error
    if done.returncode:
        raise ActionError(f"{folder} is not a git checkout: {os.fsdecode(done.stderr).strip()}")
    top, objects = os.fsdecode(done.stdout).splitlines()
    return Path(top), Path(objects)


def _virtualenvs(commands: str) -> Iterator[Path]:
    """Those on the caller's PATH, and those whose programs the commands name."""
    named = (Path(word).parent for word in re.findall(r"(?<![\w.])/[^\s'\";&|]+", commands))
    for programs in (*map(Path, os.get_exec_path()), *named):
        if programs.is_absolute() and os.access(programs.parent / "pyvenv.cfg", os.R_OK):
            yield programs.parent
