"""Each call of a command, with the directories that it may run in."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from shmobster.shell.classification import Classification, Invocation, Word

MAX_DIRECTORIES = 32
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Step:
    """One call, in its surroundings."""

    call: Invocation
    directories: tuple[str, ...]  # relative to where the command starts, or to `~`
    lost: bool  # it may also run somewhere that the text does not tell
    env: Mapping[str, Word]  # the policy's variables, and the command's own on top

    @property
    def name(self) -> str:
        return self.call.name

    @property
    def words(self) -> list[str]:
        return [word.text for word in self.call.args]


def steps_of(classification: Classification, policy_env: Mapping[str, str]) -> list[Step]:
    """Follows the command's `cd`s.

    A `cd` can fail or end with its subshell, so the directory before it stays possible unless `&&` rules it out.
    """
    base = {name: Word(value) for name, value in policy_env.items()}
    directories: tuple[str, ...] = (".",)
    lost, steps = False, []
    for index, call in enumerate(classification.calls):
        steps.append(Step(call, directories, lost, base | dict(call.env)))
        if call.program not in ("cd", "pushd"):
            continue
        operands = [word for word in call.args if word.text not in ("--", "-L")]
        if len(operands) != 1 or not operands[0].literal or "CDPATH" in steps[-1].env:
            lost = True
        elif operands[0].text != "-":
            entered = [enter(start, operands[0].text) for start in directories]
            kept = () if index < classification.sure_cds and operands[0].text else directories
            directories = tuple(dict.fromkeys((*reversed(entered), *kept)))
            if len(directories) > MAX_DIRECTORIES or max(map(len, entered)) > _LONGEST_PATH:
                lost, directories = True, steps[-1].directories
    return steps


def directories_of(steps: Iterable[Step]) -> list[str]:
    """Every directory that any of these steps may run in."""
    return list(dict.fromkeys(directory for step in steps for directory in step.directories))


def enter(start: str, path: str) -> str:
    """Where `cd PATH` leads from `start`."""
    joined = path if path.startswith("~") else posixpath.join(start, path)
    return joined if joined.startswith("~") else posixpath.normpath(joined)
