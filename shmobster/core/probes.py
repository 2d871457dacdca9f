"""Finds out what the gate asks. Each probe runs in a read-only sandbox, so it sees just what the command would."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio

from shmobster.errors import ActionError
from shmobster.gate.facts import NO_FACTS, Checkout, Facts, GitLocation, Questions
from shmobster.sandbox.git.config import listed_settings
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace

MAX_SCRIPTS = 2000
_SECONDS = 60
_END = "\0\n\0"  # closes each answer; no entry within one is a bare newline

# Reading config starts no hook, filter or helper, whatever the repository says.
_CHECKOUT = r"""
say() { "$@" 2>/dev/null || true; printf '\0\n\0'; }
checkout() (
  set -- "${@/#\~/$HOME}"
  if cd -- "$1" 2>/dev/null; then shift; else git() { :; }; fi
  say git "$@" config -lz
  say git "$@" config -lz --local --no-includes
  say git "$@" symbolic-ref -q --short HEAD
  top=$(git "$@" rev-parse --show-toplevel 2>/dev/null) || true
  if [[ -n $top && -f $top/.gitmodules ]]; then say git config -lz -f "$top/.gitmodules"; else say :; fi
)
"""
_REAL_PATHS = r"""mapfile -d '' paths; ((!${#paths[@]})) || realpath -mz -- "${paths[@]}" || true"""
# For each name: where it and its glob's matches lead, and what they hold. A FIFO or a device is never opened.
_FINGERPRINTS = r"""
mapfile -d '' names; shopt -s nullglob; IFS=
for name in "${names[@]}"; do
  name=${name/#\~\//$HOME/}; files=()
  for file in "$name" $name; do if [[ -f $file ]]; then files+=("$file"); fi; done
  if ((${#files[@]})); then realpath -z -- "${files[@]}"; sha256sum -z -- "${files[@]}" 2>&1 || true; fi
  printf '\0\n\0'
done
"""


@dataclass(frozen=True)
class Pin:
    """A file that a card is bound to."""

    path: str
    digest: str  # empty if there is no such file


async def find_facts(questions: Questions, workspace: Workspace, place: Job) -> Facts:
    """Answers the gate's questions. `place` is any read's job in the channel; its command is not run."""
    if not questions:
        return NO_FACTS
    lines = [f"checkout {shlex.join([spot.directory, *spot.options])} </dev/null" for spot in questions.spots]
    *answers, paths = await ask("\n".join([_CHECKOUT, *lines, _REAL_PATHS]), questions.paths, workspace, place)
    if len(answers) != 4 * len(questions.spots):
        raise ActionError("the repository's remotes could not be read")
    checkouts: dict[GitLocation, Checkout] = {}
    for index, spot in enumerate(questions.spots):
        config, own, branch, modules = answers[4 * index : 4 * index + 4]
        urls = tuple(url for key, url in listed_settings(modules) if key.endswith(".url"))
        checkouts[spot] = Checkout(listed_settings(config), urls, branch.strip(), listed_settings(own))
    real = paths.split("\0")[:-1]
    # If one could not be resolved, none is vouched for.
    return Facts(checkouts, dict(zip(questions.paths, real, strict=True)) if len(real) == len(questions.paths) else {})


async def pin(paths: Sequence[str], workspace: Workspace, place: Job) -> tuple[Pin, ...]:
    """The state of each file now."""
    if len(paths) > MAX_SCRIPTS:
        raise ActionError(f"the command names more than {MAX_SCRIPTS:,} possible scripts. Split it up")
    answers = (await ask(_FINGERPRINTS, paths, workspace, place))[:-1] if paths else []
    digests = [hashlib.sha256(answer.encode()).hexdigest()[:40] if answer else "" for answer in answers]
    return tuple(Pin(path, digest) for path, digest in zip(paths, digests, strict=True))


async def ask(script: str, names: Sequence[str], workspace: Workspace, place: Job, *arguments: str) -> list[str]:
    """Runs a probe with these names on its input, and returns its answers."""
    stdin = "".join(f"{name}\0" for name in names).encode(errors="replace")
    with anyio.move_on_after(_SECONDS):
        printed = await workspace.script(replace(place, command=script, stdin=stdin), *arguments)
        return printed.decode(errors="backslashreplace").split(_END)
    raise ActionError(f"the files and remotes that the command names could not be read in {_SECONDS} s")
