"""Explains what a command met because its files are not quite the machine's."""

import os
import re
import shlex
from collections.abc import Iterator

from shmobster.redaction.secret_files import MASK
from shmobster.sandbox.confined.host_view import view_hints
from shmobster.sandbox.files.paths import enclosing_repository, real, within, within_any
from shmobster.sandbox.job import HOME, WORKSPACE, Job, Result
from shmobster.sandbox.plan import Plan

_LAST_WORDS = 3000  # characters, which say why a command failed
_MISSING = re.compile(
    r"""(?m)(?:(?:^|[\s'"‘`])(?=\S{1,302}(?: for reading:| \(|:) ?No such file)|No such file or directory: ['"])"""
    r"""(/[^\s'"’`:]{1,300})"""
)
_REFUSED = re.compile(r"(?i)\bE?40[13]\b|authenticat|unauthorized|access denied|invalid.{0,20}(?:key|token|password)")
_CANNOT_WRITE = re.compile("Device or resource busy|Read-only file system")
_MET_A_MOUNT = re.compile("(?i)resource busy|EBUSY|cross-device link|EXDEV|Failed to delete")
_ASKED = re.compile(r"(?i)(?:proceed|continue|overwrite|sure)[^\n?]{0,80}\?\s{0,3}[(\[]y(?:es)?(?:/n|\))")
_HALF_APPLIED = re.compile(r"unable to (?:unlink|create).{0,300}(?:Device or resource busy|Read-only file system)")


def file_hints(plan: Plan, result: Result) -> Iterator[str]:
    """Notes for a job's result."""
    job, ending = plan.job, result.output[-_LAST_WORDS:]
    if job.own_script:
        return
    if "\ufffd" in result.output:
        yield "Each \ufffd in the output may stand for bytes that are not UTF-8. `iconv -f ENCODING` can decode them."
    if "not a git repository" in result.output.lower() and enclosing_repository(real(job.policy.cwd)):
        yield (
            "This channel's `cwd` is one folder of a larger repository, whose history is out of its sight, so git "
            "does not work here. The operator can set `cwd` to the top of a clone."
        )
    if job.grant.writable and _HALF_APPLIED.search(ending):
        yield "Git could not write a protected file, so its work may be half done. Look at `git status` first."
    if job.grant.writable and _ASKED.search(ending):
        yield "It asked a question, and commands have no keyboard, so it may have done nothing. Try its `--yes`."
    if result.exit_code and "No usable sandbox" in ending:
        yield "A browser cannot make a sandbox of its own inside this one. Start it with `--no-sandbox`."
    yield from _masks(plan, result, ending)
    if job.own_folders and job.grant.writable and _MET_A_MOUNT.search(ending):
        yield from _shared_folders(job, ending)
    if job.grant.host_view:
        yield from view_hints(plan, result.output)
    if "No such file" in ending:  # a pipe hides the failure, and a log may only be quoting one
        yield from _missing(plan, [one for one in _MISSING.findall(ending) if result.exit_code or one in job.command])


def _masks(plan: Plan, result: Result, ending: str) -> Iterator[str]:
    if not plan.masks:
        return
    names = sorted({os.path.basename(one.path) for one in plan.masks})
    met = result.exit_code and (_REFUSED.search(ending) or _CANNOT_WRITE.search(ending))
    if MASK.search(result.output) or (met and (plan.job.grant.network or any(name in ending for name in names))):
        yield (
            f"Without a card, secret files ({', '.join(names[:5])}) have their values masked and cannot be changed. "
            "An approved command gets the real ones. If a file holds no secret, list it in the policy's `unmask`."
        )


def _shared_folders(job: Job, ending: str) -> Iterator[str]:
    paths = (os.path.relpath(one.target, WORKSPACE) for one in job.layers if within(one.target, WORKSPACE))
    if path := next((path for path in paths if os.path.basename(path) in ending), None):
        name = shlex.quote(path)
        yield (
            f"{path} is a mount in this draft, so a program cannot remove it or rename a folder in it. Run "
            f"`rm -rf {name}` by itself, or `mv {name} /tmp/kept; mv /tmp/kept {name}` to keep it. Then try again."
        )


def _missing(plan: Plan, paths: list[str]) -> Iterator[str]:
    shown = {WORKSPACE, HOME, "/proc", "/dev", *(bind.target for bind in plan.layout.binds if bind.target != "/etc")}
    outside = [path for path in paths if not within_any(path, shown | plan.layout.links.keys())]
    if any(within(path, "/tmp") for path in outside):
        yield "/tmp starts empty for each command, and is not the machine's. Keep files in /workspace or $HOME."
    elif outside:
        yield f"{outside[0]} is not in this sandbox. If it is on the machine, the policy's `mounts` can show it."
