"""What the classifier finds in a command's text alone."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple


class Effect(IntEnum):
    """What running something does. Ordered, so that a command's effect is the `max` of its parts'."""

    READ = 0
    UNKNOWN = 1
    MUTATE = 2


class Span(NamedTuple):
    """A stretch of a script, in bytes."""

    start: int
    end: int
    script: str = ""  # if the stretch is a word that holds a script, as after `sh -c`: that script


Position = tuple[Span, ...]  # the words that hold it, outermost first, and then its own span; empty if it is not known


@dataclass(frozen=True)
class Word:
    """One argument, with what is known of it before the shell expands it."""

    text: str  # quotes removed; where not literal, with the expansion as it was written
    literal: bool = True  # False: the shell decides its value at run time
    # What is known of a word that is not literal:
    prefix: str = ""  # every word that it becomes starts with this
    single: bool = False  # it becomes exactly one word
    dashless: bool = False  # no word that it becomes starts with a dash
    sample: str = ""  # if only numbers are expanded in it, the word with 1 for each
    # Where it was written:
    position: Position = field(default=(), compare=False)
    lead: str = field(default="", compare=False)  # for the value in `--flag=value`, what stands before it there

    @property
    def start(self) -> str:
        return self.text if self.literal else self.prefix

    @property
    def is_one_word(self) -> bool:
        return self.literal or self.single

    @property
    def is_substituted(self) -> bool:
        """Whether a variable or another command's output goes into it. A glob alone does not count."""
        return not self.literal and bool(re.search(r"[$`{]|[<>]\(", self.text))

    @property
    def may_be_flag(self) -> bool:
        if self.start:
            return self.start[0] == "-" and self.text != "-"
        return not (self.literal or self.dashless)

    def after(self, count: int) -> "Word":
        """The word without its first characters, which must be part of `start`."""
        lead = self.lead + self.text[:count]
        return Word(
            self.text[count:], self.literal, self.prefix[count:], self.single, position=self.position, lead=lead
        )


class Option(NamedTuple):
    """A flag that a program is given."""

    name: str  # in full, with its dashes
    value: Word | None = None
    known: bool = True


@dataclass
class Arguments:
    """A program's words, split into options and operands."""

    options: list[Option] = field(default_factory=list)
    operands: list[Word] = field(default_factory=list)
    unsure: list[Word] = field(default_factory=list)  # words that the shell could turn into any flag

    def has(self, *names: str) -> bool:
        """Whether any of these flags is given."""
        return any(option.name in names for option in self.options)

    def values(self, *names: str) -> list[Word]:
        """The values of these flags, in order."""
        return [option.value for option in self.options if option.name in names and option.value is not None]

    def texts(self, *names: str) -> list[str]:
        """The same, as text."""
        return [value.text for value in self.values(*names)]

    def last(self, *names: str, default: str = "") -> str:
        """The value that counts where a later flag overrides an earlier one."""
        return [default, *self.texts(*names)][-1]

    def operand(self, index: int) -> str:
        """An operand's text. Empty if there are too few."""
        return self.operands[index].text if index < len(self.operands) else ""


class Installs(StrEnum):
    """What a package manager's subcommand brings in."""

    PACKAGES = "packages"  # those that its operands name
    PACKAGES_OR_PROJECT = "packages-or-project"  # the same; with none named, the project's
    PROJECT = "project"  # the project's dependencies, as its lock file has them
    UPGRADES = "upgrades"  # the project's dependencies, whatever its lock file says
    REQUIREMENTS = "requirements"  # what the files that its operands name ask for
    TOOL = "tool"  # the package that its first operand names, which it then runs
    MISSING_TOOL = "missing-tool"  # the same, unless the project has that program
    INITIALIZER = "initializer"  # `create-NAME`, which it then runs


@dataclass(frozen=True)
class Traits:
    """What a program's rule says of it, beside which uses only read. docs/classifier.md describes each key."""

    tags: frozenset[str] = frozenset()
    ecosystem: str = ""
    installs: Installs | None = None
    locks: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    inline: tuple[str, ...] = ()
    chdir: tuple[str, ...] = ()
    aims: tuple[tuple[str, tuple[str, ...]], ...] = ()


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
    traits: Traits = field(default_factory=Traits)
    arguments: Arguments = field(default_factory=Arguments, compare=False)  # as its rule reads them
    head: Word = field(default=Word(""), compare=False)  # the word that names it
    position: Position = field(default=(), compare=False)  # of all its words, unless a redirect stands among them
    directory: str = "."  # where it runs if every `cd` before it succeeds
    writes: tuple[Word, ...] = ()  # the files that its output is redirected to
    # What it runs elsewhere: on a host, in a container or in a project's environment. `effect` covers these.
    launched: "tuple[Invocation, ...]" = field(default=(), compare=False, repr=False)
    # The calls whose output is its input, and those whose output is substituted into its words:
    fed_by: "tuple[Invocation, ...]" = field(default=(), compare=False, repr=False)
    given: "tuple[Invocation, ...]" = field(default=(), compare=False, repr=False)

    @property
    def name(self) -> str:
        """The program, without its folder."""
        return posixpath.basename(self.program)

    @property
    def label(self) -> str:
        """The program and its subcommand."""
        return " ".join((self.name, *self.subcommand))

    def is_(self, *tags: str) -> bool:
        """Whether its rule gives it any of these tags."""
        return not self.traits.tags.isdisjoint(tags)

    @property
    def runs_code(self) -> bool:
        """Whether it runs code that is not in the command's text, or may."""
        if self.effect is Effect.READ or self.is_("remote"):
            return False
        is_installer = bool(self.traits.ecosystem)
        return is_installer or "/" in self.program or self.is_("runs-code", "interpreter", "unknown")

    @property
    def script(self) -> str | None:
        """The file that an interpreter runs: empty for its input, None if this is no interpreter or is given code."""
        if not self.is_("interpreter") or self.arguments.has(*self.traits.inline):
            return None
        reads_input = self.is_("shell") and self.arguments.has("-s")
        return "" if reads_input or self.arguments.operand(0) in ("-", "/dev/stdin") else self.arguments.operand(0)


def with_launched(calls: Iterable[Invocation], *, remote: bool = True) -> Iterator[Invocation]:
    """Each call, followed by those that it launches. With `remote` off, only by those that run in the sandbox."""
    for call in calls:
        yield call
        if remote or not call.is_("remote"):
            yield from with_launched(call.launched, remote=remote)


@dataclass(frozen=True)
class Classification:
    """What a whole command does, and why."""

    effect: Effect
    reason: str
    calls: tuple[Invocation, ...] = ()
    understood: bool = True  # False: the syntax was not accepted, so `calls` is a best guess
    shell_effect: Effect = Effect.READ  # of the shell's own work: redirects and assignments
    variables: frozenset[str] = frozenset()  # every variable that it expands
    redirects: tuple[Word, ...] = ()  # the files that the shell itself opens
    over_limit: bool = False  # too long or too deep to be read at all; `reason` names the limit
    inputs: tuple[Word, ...] = ()  # those of `redirects` that it opens with `<`
    loops: tuple[tuple[str, tuple[Word, ...]], ...] = ()  # each `for` loop's variable and words
    in_background: bool = False  # it starts something with `&`
    sure_cds: int = 0  # how many `cd`s open it, if nothing runs after one of them fails
