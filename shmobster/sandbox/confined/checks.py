"""Faults in a policy that stop no command, but leave it weaker or less useful than it reads."""

import os

from shmobster.sandbox.files.paths import enclosing_repository, read_regular, real, within
from shmobster.settings.policy import Policy


def directory_problems(policy: Policy) -> list[str]:
    """What about the channel's directory will trouble commands, each with its fix."""
    problems = []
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
    elif top := enclosing_repository(directory):
        problems.append(
            f"`cwd` is one folder of the repository at {top}, whose history commands cannot see, so git will fail. "
            "Set `cwd` to the top of a clone; `git sparse-checkout` can narrow that to this folder."
        )
    return problems
