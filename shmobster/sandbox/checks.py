"""Faults in a policy that stop no command, but leave it weaker or less useful than it reads."""

import os

from shmobster.sandbox.files.paths import read_regular, real, within
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


def policy_problems(config: Config, policy: Policy) -> list[str]:
    problems = [f"`mounts` names {path}, which does not exist." for path in policy.mounts if not path.exists()]
    if config.sandbox == "none":
        unenforced = [f"`{name}`" for name in ("exclude", "hosts") if getattr(policy, name)]
        if unenforced:
            problems.append(f"With `sandbox: none`, nothing enforces {' or '.join(unenforced)}.")
        if not policy.cwd.is_dir():
            problems.append(f"`cwd` names {policy.cwd}, which is not a directory.")
        return problems
    directory = real(policy.cwd)
    if os.geteuid() == 0 and policy.cwd.is_dir() and policy.cwd.stat().st_uid != 0:
        problems.append(
            f"`cwd` names {policy.cwd}, which belongs to another account. Commands have none of root's privileges, so "
            "they may be unable to read or change it. Run shmobster as the directory's owner."
        )
    if pointer := read_regular(f"{directory}/.git", 4096):
        repository = real(os.path.join(directory, os.fsdecode(pointer).removeprefix("gitdir:").strip()))
        if not any(within(repository, real(path)) for path in (policy.cwd, *policy.mounts)):
            problems.append(
                f"`cwd` is a worktree or submodule of {repository}, which commands cannot see, so git will fail. "
                "Give the channel a clone of its own."
            )
    return problems
