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
    # What is known of a word that is not literal:
    prefix: str = ""  # every word that it becomes starts with this
    single: bool = False  # it becomes exactly one word
    dashless: bool = False  # no word that it becomes starts with a dash
    sample: str = ""  # if only numbers are expanded in it, the word with 1 for each

    @property
    def start(self) -> str:
        return self.text if self.literal else self.prefix

    @property
    def is_one_word(self) -> bool:
        return self.literal or self.single

    @property
    def may_be_flag(self) -> bool:
        if self.start:
            return self.start[0] == "-" and self.text != "-"
        return not (self.literal or self.dashless)

    def after(self, count: int) -> "Word":
        """The word without its first characters, which must be part of `start`."""
        return Word(self.text[count:], self.literal, self.prefix[count:], self.single)


@dataclass(frozen=True)
class Invocation:
    """One program that the command would start, wherever it stands: in a pipe, a substitution or a wrapper."""

    program: str  # `/usr/bin/git` is `git`; any other path stays as written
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
    subcommand: tuple[str, ...] = ()  # as far as its rule knows: ("pr", "view")
    is_wrapper: bool = False  # what it starts follows as calls of their own; `effect` is the wrapper's alone


@dataclass(frozen=True)
class Classification:
    effect: Effect
    reason: str
    calls: tuple[Invocation, ...] = ()
    understood: bool = True  # False: the syntax was not accepted, so `calls` may be incomplete
    shell_effect: Effect = Effect.READ  # of the shell's own work: redirects and assignments
    variables: frozenset[str] = frozenset()  # every variable that it expands
    redirects: tuple[Word, ...] = ()  # the files that the shell itself opens
    over_limit: bool = False  # too long or too deep to be read at all; `reason` names the limit
