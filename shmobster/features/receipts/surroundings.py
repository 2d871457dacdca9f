"""What a clean copy needs around it: the project's installed dependencies, and its own code ahead of them."""

import posixpath
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from shmobster.call import Call
from shmobster.core.setups import Setups
from shmobster.features.receipts.git import ScratchRepos
from shmobster.grant import Grant
from shmobster.sandbox.files.paths import within
from shmobster.sandbox.job import WORKSPACE, Job

MAX_OUTPUT_CHARACTERS = 1_000_000


def job_for_tests(job: Job, dependencies: Collection[str], files: Collection[str]) -> Job:
    """`files` are the base's. A dependency folder that is committed comes from the commit."""
    folders = [*dependencies]
    if "node_modules" in dependencies:
        folders += [f"{posixpath.dirname(path)}/node_modules" for path in files if path.endswith("/package.json")]
    installed = [
        folder for folder in dict.fromkeys(folders) if (job.policy.cwd / folder).is_dir() and not job.policy.setup
    ]
    kept = tuple(folder for folder in installed if not any(within(path, folder) for path in files))
    root = None if "PYTHONPATH" in job.policy.env else _import_root(files)
    return replace(
        job,
        grant=Grant(writable=True, git_config=True),  # of the copy, which is thrown away
        kept=kept,
        env={"PYTHONPATH": root, **job.env} if root else job.env,
        output_limit=MAX_OUTPUT_CHARACTERS,
    )


async def with_setup(call: Call, setups: Setups, repos: ScratchRepos, base: str, job: Job) -> Job:
    """The job, with what `setup` makes of the base's code and the lock files of the job's own copy."""
    assert job.workspace_override
    copy = replace(job, grant=Grant(), kept=(), env={})
    at_base = replace(copy, workspace_override=await repos.clean_copy(base))
    built = await setups.result(call, at_base, trusted=True, inputs=copy)
    layers = await setups.furnish(call, built, copy, job.workspace_override.with_suffix(".changes"))
    return replace(job, kept=(), layers=layers)


def in_copy(job: Job, command: str, copy: Path) -> Job:
    """A dependency folder that is a link to a mounted one is the same link in the copy."""
    mounted = {path.resolve() for path in (*job.policy.mounts, *(mount.source for mount in job.mounts))}
    top = job.policy.cwd.resolve()
    links = {name: target for name in job.kept if (target := (top / name).resolve()) != top / name}
    for name, target in links.items():
        link = copy.resolve() / name
        if any(map(target.is_relative_to, mounted)) and link.resolve() == link and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
    return replace(
        job, command=command, workspace_override=copy, kept=tuple(name for name in job.kept if name not in links)
    )


def _import_root(files: Collection[str]) -> str | None:
    """Where a Python project's own code is. An installed copy of it, or another checkout, must not be tested."""
    packaged = any(name in files for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    for prefix in ("src/", ""):
        paths = [path.removeprefix(prefix) for path in files if path.startswith(prefix) and path.endswith(".py")]
        packages = {posixpath.dirname(path) for path in paths if path.partition("/")[2] == "__init__.py"}
        modules = packages | {path.removesuffix(".py") for path in paths if "/" not in path}
        if modules and "__init__" not in modules and (packaged or (prefix and packages)):
            return None if modules & sys.stdlib_module_names else posixpath.normpath(f"{WORKSPACE}/{prefix}")
    return None
