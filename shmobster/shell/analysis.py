"""The one reading of a command, which the gate and every feature share."""

from dataclasses import dataclass

from shmobster.shell.classification import Classification
from shmobster.shell.steps import Step


@dataclass(frozen=True)
class Analysis:
    """A command, what it does, and each program that it starts."""

    command: str
    classification: Classification
    steps: list[Step]
