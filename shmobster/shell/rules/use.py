"""One use of a program, while its rule is being applied."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from shmobster.shell.classification import Arguments, Effect, Traits, Word
from shmobster.text import clipped

XARGS_INPUT = "{input}"  # stands for the words that xargs adds
RUNS_UNREAD_CODE = "runs code that the gate cannot read"


class Shape(IntEnum):
    """What is known of text that exists only at run time. Ordered from most known to least."""

    NUMBERS = 0
    NAMES = 1  # no word in it starts with a dash
    PATHS = 2  # no line in it starts with a dash
    ANY = 3


class Value(NamedTuple):
    """What a variable holds, or what flows down a pipe."""

    shape: Shape = Shape.ANY
    text: str | None = None  # all of it, if that is known
    prefix: str = ""
    one_word: bool = False  # not empty, and with nothing in it to split or to glob
    written: str = ""  # of a heredoc with expansions: its text as it stands in the command


NO_INPUT = Value(text="")


class Started(NamedTuple):
    """A command that a wrapper starts."""

    words: tuple[Word, ...]
    env: tuple[tuple[str, Word], ...] = ()
    stdin: Value = Value()


class ShellScript(NamedTuple):
    """Shell text that a program runs."""

    source: Word  # if it is not literal, what the script does is only guessed at
    posix: bool = False


class NotProvenError(Exception):
    """Says why a use is not a read. The reason follows the program's name: "writes a file with `-o`"."""

    def __init__(self, reason: str, effect: Effect = Effect.UNKNOWN) -> None:
        super().__init__(reason)
        self.effect = effect


@dataclass
class RuleState:
    """One call, and what its rule has found so far."""

    program: str
    words: tuple[Word, ...]  # those after the subcommand, once that is found
    stdin: Value
    arguments: Arguments = field(default_factory=Arguments)
    subcommand: tuple[str, ...] = ()
    effect: Effect = Effect.READ
    reason: str = "only reads"
    tags: frozenset[str] = frozenset()
    targets: list[Word] = field(default_factory=list)
    starts: list[Started | ShellScript] = field(default_factory=list)
    launches: Started | ShellScript | None = None  # somewhere else than in this shell's environment
    traits: Traits = field(default_factory=Traits)
    sets: list[str] = field(default_factory=list)  # shell variables
    arrays: list[str] = field(default_factory=list)  # those of `sets` that become arrays
    stdout: Value = field(default_factory=Value)

    def doubt(self, error: NotProvenError) -> None:
        """Notes why the call is no read, unless something worse is known."""
        if error.effect > self.effect:
            self.effect, self.reason = error.effect, str(error)

    def input_text(self, what: str) -> str:
        """All of the call's input. Raises NotProvenError if that is not known."""
        if not self.stdin.text:
            raise NotProvenError(f"takes {what} from input that the gate cannot see")
        return self.stdin.text


def shown(text: str) -> str:
    """A piece of a command, cut to fit in a one-line reason."""
    line = " ".join(text[:200].replace("`", "'").split())
    return f"`{clipped(line, 60)}`"


def literal(word: Word, what: str) -> str:
    """The word's text. Raises NotProvenError if the shell decides it."""
    if not word.literal:
        raise NotProvenError(f"is given {what} that is only known at run time: {shown(word.text)}")
    return word.text


def could_be_flag(word: Word) -> NotProvenError:
    """The error for a word that the shell could turn into a flag."""
    hint = " (start the pattern with ./)" if word.text[:1] in "*?[" else ""
    hint = " (end the command with --)" if word.text == XARGS_INPUT else hint
    return NotProvenError(f"is given {shown(word.text)}, which could turn out to be a flag{hint}")


def host_and_port(host: Word, port: Word) -> Word:
    """Joins the two as `host:port`."""
    return Word(f"{host.text}:{port.text}", host.literal and port.literal)
