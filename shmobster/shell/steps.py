"""Each call of a command, with the directories that it may run in."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from shmobster.shell.classification import Classification, Invocation, Word

MAX_DIRECTORIES = 32
_LONGEST_PATH = 4096
_SURE_CDS = re.compile(r"\s*+(?:cd [\w./~@+\"' -]++&&\s*+)+")
BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")
_MAY_GO_ON_AFTER_FAILURE = re.compile(rf"[;\n]|\|\||{BACKGROUND.pattern}")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_HEREDOC = re.compile(r"""((?<!<)<<-? *+['"\\]?(\w++)[^\n]*+).*?(?:^\t*+\2\b|\Z)""", re.DOTALL | re.MULTILINE)
_SIMPLE = re.compile(rf"(?:{_QUOTED.pattern}|\$\{{?\w+\}}?|[^;&|\n()`{{}}<>'\"\\])++", re.DOTALL)
_KEYWORDS = re.compile(r"\s*((if|then|elif|else|while|until|do|!)\s+)*")
_MAX_PIECES = 500


@dataclass(frozen=True)
class Step:
    call: Invocation
    directories: tuple[str, ...]  # relative to where the command starts, or to `~`
    lost: bool  # it may also run somewhere that the text does not tell
    env: Mapping[str, Word]  # the policy's variables, and the command's own on top

    @property
    def name(self) -> str:
        return posixpath.basename(self.call.program)

    @property
    def words(self) -> list[str]:
        return [word.text for word in self.call.args]


def best_reading(command: str, classify: Callable[[str], Classification]) -> Classification:
    """Where the syntax was not accepted, the calls are found piece by piece, so that odd syntax escapes no check."""
    reading = classify(command)
    if reading.understood or reading.over_limit:
        return reading
    pieces = _SIMPLE.findall(_HEREDOC.sub(r"\1", command.replace("\\\n", "")))
    pieces = [text for piece in pieces if (text := _KEYWORDS.sub("", piece, count=1).strip())]
    if len(pieces) > _MAX_PIECES:
        why = f"the command has more than {_MAX_PIECES} parts, and {reading.reason}. Split it up"
        return replace(reading, reason=why, over_limit=True)
    plain = (_QUOTED.sub(_without_substitution, piece) for piece in pieces)
    return replace(reading, calls=tuple(call for piece in plain for call in classify(piece).calls))


def steps_of(command: str, reading: Classification, policy_env: Mapping[str, str]) -> list[Step]:
    """A `cd` can fail or end with its subshell, so the directory before it stays possible unless `&&` rules it out."""
    sure = _sure_cds(command)
    base = {name: Word(value) for name, value in policy_env.items()}
    directories: tuple[str, ...] = (".",)
    lost, steps = False, []
    for index, call in enumerate(reading.calls):
        steps.append(Step(call, directories, lost, base | dict(call.env)))
        if call.program not in ("cd", "pushd"):
            continue
        operands = [word for word in call.args if word.text not in ("--", "-L")]
        if len(operands) != 1 or not operands[0].literal or "CDPATH" in steps[-1].env:
            lost = True
        elif operands[0].text != "-":
            entered = [_enter(start, operands[0].text) for start in directories]
            kept = () if index < sure and operands[0].text else directories
            directories = tuple(dict.fromkeys((*reversed(entered), *kept)))
            if len(directories) > MAX_DIRECTORIES or max(map(len, entered)) > _LONGEST_PATH:
                lost, directories = True, steps[-1].directories
    return steps


def directories_of(steps: Iterable[Step]) -> list[str]:
    return list(dict.fromkeys(directory for step in steps for directory in step.directories))


def has_background_job(command: str) -> bool:
    return "&" in command and bool(BACKGROUND.search(_QUOTED.sub("", _HEREDOC.sub(r"\1", command))))


def _without_substitution(quoted: re.Match[str]) -> str:
    """A substitution in double quotes may be what was not understood. A plain variable stands in for it."""
    return '"$_"' if re.match(r'".*?(\$[({]|`)', quoted[0], re.DOTALL) else quoted[0]


def _enter(start: str, path: str) -> str:
    joined = path if path.startswith("~") else posixpath.join(start, path)
    return joined if joined.startswith("~") else posixpath.normpath(joined)


def _sure_cds(command: str) -> int:
    """How many `cd`s open a command in which nothing runs if they fail."""
    opening = _SURE_CDS.match(command)
    if not opening or "<<" in command or "#" in _QUOTED.sub("", command) or "$'" in command:
        return 0
    return 0 if _MAY_GO_ON_AFTER_FAILURE.search(_QUOTED.sub("", command.strip())) else opening[0].count("&&")
