"""The shell syntax that the gate accepts."""

from dataclasses import dataclass, field
from typing import NamedTuple


class NotUnderstoodError(Exception):
    """The text is not bash, or not a part of bash that the gate reads."""


class OverLimitError(Exception):
    """The text is too long or too deep to be read."""


class Text(NamedTuple):
    """Characters that stand for themselves, unless they are an unquoted glob."""

    text: str
    quoted: bool


class Parameter(NamedTuple):
    """`$name`, or one of the forms of `${name}`."""

    source: str
    quoted: bool
    name: str
    form: str = ""  # "" for its plain value, "length", "[]" for an element, else the operator
    inner: "tuple[Part, ...]" = ()  # what else is expanded inside the braces
    many: bool = False  # `$@` and `${a[@]}`: a word for each element, even in quotes


class Substitution(NamedTuple):
    """A command whose output becomes part of a word."""

    source: str
    quoted: bool
    script: "Script"
    as_path: bool = False  # `<(…)` and `>(…)`


class Arithmetic(NamedTuple):
    """An expression that the shell calculates."""

    source: str
    quoted: bool
    inner: "tuple[Part, ...]"


Part = Text | Parameter | Substitution | Arithmetic
Parts = tuple[Part, ...]  # one word, as written


class Assignment(NamedTuple):
    """`name=value`, or `name=(values)`."""

    name: str
    values: tuple[Parts, ...]
    is_array: bool = False
    appends: bool = False


@dataclass
class Redirect:
    """A file, a heredoc or another stream, put on a descriptor."""

    descriptor: str
    operator: str
    target: Parts  # of a heredoc, its body


@dataclass
class Simple:
    """A program and its words."""

    assignments: list[Assignment] = field(default_factory=list)
    words: list[Parts] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    declared: list[Assignment] = field(default_factory=list)  # after `export`, `local` and their kin
    spans: list[tuple[int, int]] = field(default_factory=list)  # of `words`, in bytes; empty if that is not known
    is_interrupted: bool = False  # a redirect stands among its words


@dataclass
class Compound:
    """A loop, a branch, a group, a test or a function. Each body may run any number of times, or not at all."""

    words: list[Parts] = field(default_factory=list)
    bodies: "list[Script]" = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    loop_variable: str | None = None  # takes each of `words` in turn
    function: str | None = None
    is_subshell: bool = False


@dataclass
class Statement:
    """A command, and how it is joined to the next."""

    command: Simple | Compound
    then: str = ";"  # the operator that follows it
    is_negated: bool = False  # by `!`


Script = list[Statement]
