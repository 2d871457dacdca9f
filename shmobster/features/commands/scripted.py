"""Finds the git calls in the shell scripts that a command runs, so that its card can show their pushes."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from shmobster.core.probes import ask
from shmobster.gate.commands import MAX_BYTES
from shmobster.gate.refs import changing_git_calls
from shmobster.gate.scope.git import GitCall
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Invocation
from shmobster.shell.steps import Step, enter

Analyse = Callable[[str], Awaitable[Analysis]]

_MOST_SCRIPTS = 8
_OTHER_LANGUAGE = re.compile(r"#!(?!.*\b(ba|da|k|z)?sh\b)")
_TEXTS = rf"""
mapfile -d '' names
for name in "${{names[@]}}"; do
  if [[ -f $name ]] && grep -qIw git -- "$name"; then head -c {MAX_BYTES + 1} -- "$name"; fi 2>/dev/null
  printf '\0\n\0'
done
"""


@dataclass(frozen=True)
class PlannedCall:
    """A call of git that may change something."""

    git: GitCall
    script: str = ""  # the file that it is written in, if not in the command itself


async def planned_calls(
    commands: Sequence[Analysis], analyse: Analyse, workspace: Workspace, place: Job
) -> list[list[PlannedCall]]:
    """Each command's calls, in order. Scripts are followed one level down, and only if something pushes."""
    named = dict.fromkeys(filter(None, (_script_of(step.call) for one in commands for step in one.steps)))
    paths = list(named)[:_MOST_SCRIPTS] if may_push(place) else []
    texts = dict(zip(paths, await ask(_TEXTS, paths, workspace, place), strict=False)) if paths else {}
    if not any("push" in text for text in (*texts.values(), *(one.command for one in commands))):
        texts = {}
    scripts = {path: await analyse(text) for path, text in texts.items() if text and not _OTHER_LANGUAGE.match(text)}

    def calls_of(step: Step) -> list[PlannedCall]:
        if script := scripts.get(path := _script_of(step.call)):
            inner = [_started_in(step.call.directory, one) for one in script.steps]
            return [PlannedCall(git, path) for git in changing_git_calls(inner)]
        return [PlannedCall(git) for git in changing_git_calls([step])]

    return [[call for step in one.steps for call in calls_of(step)] for one in commands]


def may_push(place: Job) -> bool:
    """Whether the proxy lets this channel's approved commands push to GitHub, and can hold them to their cards."""
    policy = place.policy
    return place.config.confined and bool(policy.github_repos) and not (policy.verify and policy.verify.required)


def _script_of(call: Invocation) -> str:
    name = call.script if call.is_("shell") else call.program if "/" in call.program else ""
    return posixpath.normpath(posixpath.join(call.directory, name)) if name else ""


def _started_in(directory: str, step: Step) -> Step:
    # After `cd "$(dirname "$0")"` and the like, a script is nearly always still in the same repository.
    inner = directory if step.lost else enter(directory, step.call.directory)
    return replace(step, call=replace(step.call, directory=inner))
