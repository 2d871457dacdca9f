"""Prepares a job's sandbox so that git does there what it does outside, or stops and says why."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator

import anyio.to_thread

from shmobster.sandbox.files.etc import CHECKOUT_WRAPPER
from shmobster.sandbox.files.layout import Bind
from shmobster.sandbox.files.paths import read_regular, real, repositories_above, within
from shmobster.sandbox.git.account import (
    ATTRIBUTES,
    IGNORE,
    JOB_CONFIG,
    MASK_FILTER,
    MASK_TEXT,
    MASKED,
    PROTECTED,
    filters_in,
    required,
)
from shmobster.sandbox.git.config import harmless, read_settings, render
from shmobster.sandbox.git.controls import GitSnapshot
from shmobster.sandbox.git.secret_diffs import unmasked_patterns
from shmobster.sandbox.job import WORKSPACE
from shmobster.sandbox.plan import Plan

_USUAL_GIT, _REAL_GIT = "/usr/bin/git", "/run/git/git"


async def guard_git(plan: Plan) -> None:
    """Protect hooks and config from a job with no card, and worktrees and filters from any job."""
    job, layout = plan.job, plan.layout
    if not job.grant.writable and not job.distrusts_files:
        _keep_outside_worktrees(plan, [f"{plan.directory.path}/.git"])
        return
    protects = job.grant.writable and not job.grant.git_config

    def survey() -> GitSnapshot:
        found = plan.directory.repositories.survey()
        if protects and not job.workspace_override:
            found.make_hook_folders()
        if job.distrusts_files:
            files = filter(os.path.isfile, map(real, found.configs))
            layout.replaced |= {path: render(harmless(read_settings(path))) for path in files}
        _keep_outside_worktrees(plan, found.git_folders)
        return found

    found = await anyio.to_thread.run_sync(survey)
    if protects or job.distrusts_files:
        layout.hidden.update(found.unreadable)
    if job.grant.writable:
        own = filters_in(tuple(found.filters)).items()
        plan.add_to_etc(JOB_CONFIG, render(tuple(one for name, given in own for one in required(name, given))))
    if protects:
        plan.survey = found
        layout.frozen.update(
            real(path) for path in found.controls if not (path.endswith("/.git") and os.path.isdir(path))
        )
        layout.pinned.update(found.git_folders)


def tell_git(plan: Plan, mask: bytes) -> None:
    """Once the layout is complete, tell git which paths it must pass over, filter or leave unchanged."""
    top, writable = plan.directory.path, plan.job.grant.writable
    masks = [one for one in plan.masks if _is_in_work_tree(one.path, top)]
    # Or `git add -A` would fail on them. A read stores nothing, so there an untracked secret file still shows.
    ignored = [path for path in plan.layout.hidden if within(path, top)]
    ignored += [one.path for one in masks if writable and not one.is_tracked]
    plan.add_to_etc(IGNORE, _lines(f"{_pattern(path, top)}\n" for path in sorted(ignored)))
    filtered = [one for one in masks if writable or one.blob]
    plan.add_to_etc(ATTRIBUTES, _attribute((_pattern(one.path, top) for one in filtered), f"filter={MASK_FILTER}"))
    plan.add_to_etc(ATTRIBUTES, _attribute(unmasked_patterns(plan.job.policy.unmask), "!diff"))
    plan.add_to_etc(MASKED, _lines(f"{one.blob}\0{_inside(one.path, top)}\0" for one in filtered))
    fixed = [
        *(one.path for one in masks if one.is_tracked),
        *(p for p in plan.layout.frozen if _is_in_work_tree(p, top)),
    ]
    if writable and (fixed or plan.masks):
        plan.add_to_etc(PROTECTED, _lines(f"{_inside(path, top)}\0" for path in sorted(fixed)))
        plan.add_to_etc(MASK_TEXT, mask if plan.masks else b"")
        _wrap_git(plan)


def _wrap_git(plan: Plan) -> None:
    """Put the wrapper first on the PATH, and also in the place where programs find git without a PATH."""
    plan.put_on_path(CHECKOUT_WRAPPER)
    etc = next(bind.source for bind in plan.layout.binds if bind.target == "/etc")
    wrapper = f"{etc}{CHECKOUT_WRAPPER.removeprefix('/etc')}/git"
    if real(_USUAL_GIT) == _USUAL_GIT and os.path.isfile(_USUAL_GIT) and os.path.isfile(wrapper):
        plan.layout.binds += [Bind(_USUAL_GIT, _REAL_GIT, trusted=True), Bind(wrapper, _USUAL_GIT, trusted=True)]


def _keep_outside_worktrees(plan: Plan, git_folders: Iterable[str]) -> None:
    """Git takes a worktree that it cannot see for deleted, and prunes its index and HEAD. So a link marks its place."""
    top, layout = plan.directory.path, plan.layout
    for record in (record for folder in git_folders for record in _worktree_records(folder)):
        pointer = os.fsdecode(read_regular(f"{record}/gitdir", 4096) or b"").rstrip("\n")
        outside = real(os.path.join(record, pointer))
        if within(outside, top) or os.path.basename(outside) != ".git":
            continue
        # Only a worktree that points back counts: a command can write the record, but nothing outside.
        back = os.fsdecode(read_regular(outside, 4096) or b"").rstrip("\n").removeprefix("gitdir: ")
        if back and real(os.path.join(os.path.dirname(outside), back)) == record:
            if layout.is_free(place := os.path.normpath(os.path.join(_inside(record, top), pointer))):
                layout.links[place] = "/dev/null"
            else:
                layout.frozen.add(record)


def _worktree_records(git_folder: str) -> Iterator[str]:
    with contextlib.suppress(OSError):
        yield from (f"{git_folder}/worktrees/{name}" for name in sorted(os.listdir(f"{git_folder}/worktrees")))


def _is_in_work_tree(path: str, top: str) -> bool:
    return within(path, top) and ".git" not in path[len(top) :].split("/")


def _inside(path: str, top: str) -> str:
    return WORKSPACE + path.removeprefix(top)


def _pattern(path: str, top: str) -> str:
    """The pattern for exactly this path, in the repository that holds it."""
    return re.sub(r"[*?\[\\ ]", r"\\\g<0>", path.removeprefix(next(repositories_above(path, top), top)))


def _attribute(patterns: Iterable[str], attribute: str) -> bytes:
    quoted = (re.sub(r'["\\]', r"\\\g<0>", pattern).replace("\n", r"\n") for pattern in patterns)
    return _lines(f'"{pattern}" {attribute}\n' for pattern in quoted)


def _lines(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(lines))
