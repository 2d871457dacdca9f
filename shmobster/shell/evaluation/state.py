"""The shell's own work in a command: expansions, assignments, redirects and functions."""

import re
from collections.abc import Callable

from shmobster.shell.classification import Effect, Word
from shmobster.shell.evaluation.expansion import expand
from shmobster.shell.evaluation.variables import Variables
from shmobster.shell.rules.environment import Environment
from shmobster.shell.rules.use import NO_INPUT, Shape, Value, shown
from shmobster.shell.syntax.tree import (
    Arithmetic,
    Assignment,
    NotUnderstoodError,
    Parameter,
    Parts,
    Redirect,
    Script,
    Substitution,
    Text,
)

_STREAMS = frozenset({"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"})
_NAME = re.compile(r"(?<![\w#])[A-Za-z_]\w*")
_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")


class ShellState:
    """What the shell itself has done so far, and the worst effect of that."""

    def __init__(
        self, environment: Environment, walk_script: Callable[[Script], Value], distrusted: dict[str, Value]
    ) -> None:
        self._environment = environment
        self._walk_script = walk_script
        self._functions: set[str] = set()
        self.arrays: set[str] = set()
        self._declared: set[str] = set()
        self.variables = Variables(environment.holds_a_name, distrusted)
        self.effect = Effect.READ
        self.reason = ""
        self.expanded: set[str] = set()
        self.understood = True
        self.opened: list[Word] = []
        self.inputs: list[Word] = []
        self.outputs: list[Word] = []  # the files that standard output is sent to
        self.exported: tuple[tuple[str, Word], ...] = ()

    def doubt(self, reason: str, effect: Effect = Effect.UNKNOWN) -> None:
        """Notes why the shell's own work is no read, unless something worse is known."""
        if effect > self.effect:
            self.effect, self.reason = effect, reason

    def give_up(self, reason: str) -> None:
        """Notes that a part of the command is only guessed at."""
        self.understood = False
        self.doubt(reason)

    def finish(self) -> None:
        """Makes the checks that need the whole command."""
        for name in self.variables.unsafe_in_arithmetic():
            self.doubt(f"arithmetic on {shown('$' + name)}, which is not known to be a number, could run code")
        for name in sorted(self.arrays & self._declared):
            self.doubt(f"declaring the array {shown(name)} from text could run code")

    def expand(self, parts: Parts, *, splits: bool = True) -> tuple[Word, Shape]:
        """What is known of a word. The commands that are substituted into it are walked on the way."""
        try:
            return expand(parts, self._resolve, splits=splits)
        except NotUnderstoodError as error:
            self.give_up(str(error))
            return Word("".join(part[0] for part in parts), literal=False), Shape.ANY

    def set(self, name: str, value: Value, *, exports: bool = False) -> None:
        """Gives a variable a value."""
        self.variables.set(name, value)
        if exports or self._environment.steers_programs(name):
            word = Word(f"${name}", literal=False) if value.text is None else Word(value.text)
            self.exported = (*(pair for pair in self.exported if pair[0] != name), (name, word))
            if not self._environment.may_export(name, word):
                self.doubt(f"setting {shown(name)} could change what later commands do")

    def assign(self, item: Assignment, *, for_one_call: bool = False, exports: bool = False) -> tuple[str, Word]:
        """Carries out an assignment, and returns its name and value."""
        values = [self.expand(value, splits=item.is_array) for value in item.values]
        shape = max((shape for _, shape in values), default=Shape.NUMBERS)
        if item.is_array:
            self.arrays.add(item.name)
        if item.is_array or item.appends:
            word = Word(f"${item.name}", literal=False)
            value = Value(Shape.ANY if item.appends and shape is not Shape.NUMBERS else shape)
        else:
            word = values[0][0]
            value = Value(shape, word.text if word.literal else None, word.start)
        if item.appends:
            self.variables.set(item.name, value)  # twice over, since what it adds to is not known
        if for_one_call:
            with self.variables.branch():
                self.variables.set(item.name, value)
        else:
            self.set(item.name, value, exports=exports)
        return item.name, word

    def declare(self, item: Assignment, words: tuple[Word, ...]) -> None:
        """Carries out an assignment that follows `export`, `local` or their kin."""
        keyword, *flags = words
        if any("a" in flag.text for flag in flags):
            self.arrays.add(item.name)
        if keyword.text == "export":
            self.assign(item, exports=True)
        else:  # it can fail, as `local` does outside a function, and leave the variable as it was
            with self.variables.branch():
                self.assign(item)
        if not item.is_array:
            self._declared.add(item.name)

    def define(self, name: str, *, is_program: bool) -> None:
        """Notes a function."""
        if is_program or name in self._functions or name == "command_not_found_handle":
            self.doubt(f"the function {shown(name)} replaces a command of that name")
        self._functions.add(name)
        self.variables.set(f"{name}()", Value(Shape.NAMES))

    def is_function(self, name: str) -> bool:
        """Whether a function of this name is surely defined here."""
        return name in self._functions and self.variables.get(f"{name}()").shape is Shape.NAMES

    def redirect(self, redirects: list[Redirect]) -> Value | None:
        """Carries out redirects. Returns the command's input, if the redirects give it one."""
        stdin = None
        for redirect in redirects:
            operator, descriptor = redirect.operator, redirect.descriptor
            target, _ = self.expand(redirect.target, splits=not operator.startswith("<<"))
            is_input = operator.startswith("<")
            if is_input and descriptor in ("1", "2"):  # /dev/stdout would then name the file
                self.doubt("an output stream is opened on a file")
            if descriptor == "0" or (is_input and not descriptor):
                stdin = _input_from(operator, target)
            if operator.startswith("<<") or (target.literal and target.text in _STREAMS):
                continue
            if operator in (">&", "<&") and target.literal and re.fullmatch(r"\d+|-", target.text):
                if operator == ">&" and target.text not in ("1", "2", "-"):
                    self.doubt(f"output is sent to descriptor {target.text}")
            elif not _is_process_substitution(redirect.target):
                self.opened.append(target)
                if is_input or descriptor in ("", "1"):
                    (self.inputs if is_input else self.outputs).append(target)
                if operator != "<":
                    self.doubt(f"`{descriptor}{operator}` writes to {shown(target.text)}", Effect.MUTATE)
                elif re.search(r"/dev/(tcp|udp)", target.text):
                    self.doubt(f"{shown(target.text)} opens a connection")
        return stdin

    def _resolve(self, part: Parameter | Substitution | Arithmetic) -> Value:
        if isinstance(part, Arithmetic):
            self._calculate(part)
            return Value(Shape.NUMBERS, one_word=True)
        if isinstance(part, Substitution):
            with self.variables.branch():
                printed = self._walk_script(part.script)
            return Value(Shape.NAMES, None, "/dev/fd/") if part.as_path else printed
        self.expanded.add(part.name)
        _, inner_shape = self.expand(part.inner, splits=False) if part.inner else (None, Shape.NUMBERS)
        if part.form == "length":
            return Value(Shape.NUMBERS)
        value = self.variables.get(part.name)
        if part.form in ("[]", ":-", "-"):
            return Value(max(value.shape, inner_shape))
        if part.form in ("%", "%%"):  # what is left is the start of the value
            return Value(value.shape)
        return Value() if part.form else value

    def _calculate(self, arithmetic: Arithmetic) -> None:
        text = " ".join(part.text for part in arithmetic.inner if isinstance(part, Text))
        if re.search(r"[][$`]", text):
            self.doubt(f"arithmetic on {shown(text)} could run code")
        assigns = _ASSIGNS.search(text)
        for name in _NAME.findall(text):
            self.expanded.add(name)
            self.variables.use_as_number(name)
            if assigns:
                self.set(name, Value(Shape.NUMBERS))
        for part in arithmetic.inner:
            if isinstance(part, Parameter) and not part.form:
                self.expanded.add(part.name)
                self.variables.use_as_number(part.name)
            elif not isinstance(part, Text) and self._resolve(part).shape is not Shape.NUMBERS:
                self.doubt(f"arithmetic on {shown(part.source)}, which is not known to be a number, could run code")
        if len(arithmetic.inner) > 1 and arithmetic.source.startswith("-") and _NAME.search(text):
            self.doubt("arithmetic on a computed name could run code")


def _input_from(operator: str, target: Word) -> Value:
    if operator.startswith("<<"):
        return Value(text=target.text) if target.literal else Value(written=target.text)
    return NO_INPUT if target == Word("/dev/null") else Value()


def _is_process_substitution(word: Parts) -> bool:
    return len(word) == 1 and isinstance(word[0], Substitution) and word[0].as_path
