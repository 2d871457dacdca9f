"""What the classifier finds in a command's text alone."""

from dataclasses import dataclass
from enum import IntEnum


class Effect(IntEnum):
    """Ordered, so that a command's effect is the `max` of its parts'."""

    READ = 0
    UNKNOWN = 1
    MUTATE = 2


@dataclass(frozen=True)
class Word:
    text: str  # quotes removed; where not literal, with the expansion as it was written
    literal: bool = True  # False: the shell decides its value at run time


@dataclass(frozen=True)
class Call:
    """One program that the command would start, wherever it stands: in a pipe, a substitution or a wrapper."""

    program: str
    args: tuple[Word, ...] = ()
    env: tuple[tuple[str, Word], ...] = ()  # assignments that apply to it
    effect: Effect = Effect.UNKNOWN
    reason: str = ""
    wrappers: tuple[str, ...] = ()  # programs that start it, outermost first: timeout, xargs, sudo, bash
    network: bool = False  # known to need the network
    targets: tuple[Word, ...] = ()  # the URLs or host[:port]s that it names
    reveals_secrets: bool = False  # a read that prints a secret, such as `gh auth token`
    inventory: bool = False  # describes the machine: OS, hardware, accounts, processes, installed programs
    describes_sandbox: bool = False  # `ps`, `ss`, `df`: the answer is about the sandbox


@dataclass(frozen=True)
class Reading:
    effect: Effect
    reason: str
    calls: tuple[Call, ...] = ()
    understood: bool = True  # False: the syntax was not accepted, so `calls` may be incomplete
    shell_effect: Effect = Effect.READ  # of the shell's own work: redirects and assignments
    variables: frozenset[str] = frozenset()  # every variable that it expands
