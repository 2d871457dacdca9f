"""The one reading of a command, which the gate and every feature share."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from shmobster.shell.classification import Classification, Invocation, Position, Span, with_launched
from shmobster.shell.classify import Classifier
from shmobster.shell.steps import Step, steps_of


@dataclass(frozen=True)
class Analysis:
    """A command, what it does, and each program that it starts."""

    command: str
    classification: Classification
    steps: list[Step]

    @property
    def all_calls(self) -> list[Invocation]:
        """The calls of `steps`, each followed by what it launches, as `uv run` and `docker exec` do."""
        return list(with_launched(self.classification.calls))


def analyse(command: str) -> Analysis:
    """Reads shell text that no channel is about to run, such as a line of a README, by the shipped rules.

    For a channel's command, use `Gate.analyse`, which also knows the operator's rules and the policy's variables.
    """
    classification = _shipped().classify(command)
    return Analysis(command, classification, steps_of(classification, {}))


def programs_with(key: str, *words: str) -> list[str]:
    """The programs whose shipped rule has one of these words under the key. A `*` stands for a version."""
    return _shipped().book.programs_with(key, words)


def rewrite(command: str, edits: Mapping[Position, str]) -> str:
    """Puts shell text in the given places. A script inside a word, as after `sh -c`, is quoted again."""
    source = command.encode(errors="replace")
    by_span: dict[Span, dict[Position, str]] = defaultdict(dict)
    for position, text in edits.items():
        by_span[position[0]][position[1:]] = text
    pieces, done = [], 0
    for span, inside in sorted(by_span.items()):
        if span.start >= done:
            new = inside[()] if () in inside else shlex.quote(rewrite(span.script, inside))
            pieces += [source[done : span.start].decode(), new]
            done = span.end
    return "".join([*pieces, source[done:].decode()])


@cache
def _shipped() -> Classifier:
    return Classifier()
