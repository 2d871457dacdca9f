"""Walks a parsed command as the shell would run it, and finds every program that it starts."""

import re
from collections.abc import Iterable
from os.path import commonprefix
from typing import NamedTuple

from shmobster.shell.classification import Effect, Invocation, Word
from shmobster.shell.evaluation.state import ShellState
from shmobster.shell.rules.apply import apply_rule
from shmobster.shell.rules.book import RuleBook
from shmobster.shell.rules.use import NO_INPUT, NotProvenError, RuleState, Shape, ShellScript, Started, Value, shown
from shmobster.shell.syntax.parser import ShellParser
from shmobster.shell.syntax.tree import Compound, NotUnderstoodError, OverLimitError, Script, Simple
from shmobster.shell.syntax.words import MAX_DEPTH

MAX_CALLS = 2000
_READERS_NAMED = 6
_SYSTEM_PATH = re.compile(r"(?:/usr(?:/local)?)?/s?bin/([^/]+)")


class _Context(NamedTuple):
    wrappers: tuple[str, ...] = ()
    env: tuple[tuple[str, Word], ...] = ()


class Walk:
    def __init__(self, parser: ShellParser, book: RuleBook, distrusted: dict[str, Value]) -> None:
        self._parser = parser
        self._book = book
        self._context = _Context()
        self._input = NO_INPUT  # what a command reads if nothing is piped or redirected to it
        self.state = ShellState(book.environment, self.script, distrusted)
        self.calls: list[Invocation] = []
        self.understood = True

    def script(self, script: Script) -> Value:
        """Walks each command in turn, and returns what is known of all that they print."""
        variables = self.state.variables
        printed, piped, before = Shape.NUMBERS, Value(), ";"
        chain_is_open = False
        for statement in script:
            # In `a && b && c`, what b sets is there for c, but perhaps not for what follows the chain.
            if before in ("&&", "||") and not chain_is_open:
                variables.open_branch()
                chain_is_open = True
            if "|" in (before, statement.then) or before == "||" or statement.then == "&":
                with variables.branch():
                    piped = self._command(statement.command, piped if before == "|" else None)
            else:
                piped = self._command(statement.command, None)
            if statement.then != "|":
                printed = max(printed, piped.shape)
            if chain_is_open and statement.then not in ("&&", "|"):
                variables.close_branch()
                chain_is_open = False
            if statement.then == "&":  # the whole chain ran in a subshell, its first command too
                variables.forget_branch()
            before = ";" if statement.then == "&" else statement.then
        return Value(printed)

    def _command(self, command: Simple | Compound, piped: Value | None) -> Value:
        outer, printed = self._input, Value()
        if piped or any(redirect.operator.startswith("<") for redirect in command.redirects):
            self._input = Value()  # whatever runs inside shares that input, and may get any part of it
        if isinstance(command, Simple):
            printed = self._simple(command, piped or outer)
        else:
            self._input = Value() if command.function else self._input
            self._compound(command)
        self._input = outer
        return printed

    def _simple(self, command: Simple, stdin: Value) -> Value:
        state, known_calls = self.state, len(self.calls)
        words = tuple(map(state.word, command.words))
        env = tuple([state.assign(item, for_one_call=bool(words)) for item in command.assignments])
        for item in command.declared:
            state.declare(item, words)
        given = state.redirect(command.redirects)
        if not words:
            return Value()
        if words[0].literal and state.is_function(words[0].text) and not env:
            return Value()
        if given or (stdin.text and len(self.calls) > known_calls):  # a substitution could have taken part of it
            stdin = given or Value()
        if given and words[-1].text == "exec":
            state.doubt("`exec` changes the input of every later command")
        printed = self._start(Started(words, env, stdin))
        return Value() if any(redirect.operator in (">&", "<&") for redirect in command.redirects) else printed

    def _compound(self, compound: Compound) -> None:
        state = self.state
        words = [state.expand(word) for word in compound.words]
        state.redirect(compound.redirects)
        with state.variables.branch():
            if compound.loop_variable:
                shape = max((shape for _, shape in words), default=Shape.ANY)
                if any(word.may_be_flag for word, _ in words):
                    shape = Shape.ANY
                prefix = commonprefix([word.start for word, _ in words])  # noqa: RUF071  (text, not paths)
                state.set(
                    compound.loop_variable, Value(shape, None, prefix, one_word=_all_plain(word for word, _ in words))
                )
            for body in compound.bodies:
                with state.variables.branch():
                    self.script(body)
        if compound.function:
            state.define(compound.function, is_program=self._book.find(compound.function) is not None)

    def _start(self, started: Started) -> Value:
        if len(self.calls) >= MAX_CALLS:
            raise OverLimitError(f"the command starts more than {MAX_CALLS:,} programs")
        if len(self._context.wrappers) > MAX_DEPTH:
            raise OverLimitError(f"the command is nested more than {MAX_DEPTH} deep")
        use = self._examine(started)
        env = self._context.env + started.env
        self.calls.append(
            Invocation(
                use.program,
                started.words[1:],
                self.state.exported + env,
                use.effect,
                f"{shown(' '.join((use.program, *use.subcommand)))} {use.reason}",
                self._context.wrappers,
                network="network" in use.tags or bool(use.targets),
                targets=tuple(use.targets),
                reveals_secrets="secret" in use.tags,
                inventory="inventory" in use.tags,
                describes_sandbox="sandbox" in use.tags,
                subcommand=use.subcommand,
                is_wrapper=bool(use.starts),
            )
        )
        for name in use.sets:
            self.state.set(name, Value())
        self.state.arrays.update(use.arrays)
        outer, self._context = self._context, _Context((*self._context.wrappers, use.program), env)
        for inner in use.starts:
            if isinstance(inner, ShellScript):
                self._inner_script(inner)
                continue
            for name, _ in inner.env:
                self.state.variables.set(name, Value())
            self._start(inner)
        self._context = outer
        return use.stdout

    def _examine(self, started: Started) -> RuleState:
        name = started.words[0]
        system = _SYSTEM_PATH.fullmatch(name.text) if name.literal else None
        use = RuleState(system[1] if system else name.text, started.words[1:], started.stdin)
        rule = self._book.find(use.program) if name.literal else None
        if rule:
            apply_rule(rule, use)
        elif not name.literal:
            use.doubt(NotProvenError("names a program that is only known at run time"))
        elif "/" in use.program:
            use.doubt(NotProvenError("is a program given by its path, which could do anything"))
        else:
            use.doubt(NotProvenError("is not a program that the gate knows"))
        for variable, value in started.env:
            if not (self._book.environment.may_export(variable, value) or (rule and variable in rule.words("env"))):
                use.doubt(NotProvenError(f"is run with {shown(variable)} set, which could change what it does"))
        return use

    def _inner_script(self, inner: ShellScript) -> None:
        self.state.spend(len(inner.text))
        try:
            script = self._parser.parse(inner.text.encode(), depth=len(self._context.wrappers), posix=inner.posix)
        except NotUnderstoodError as error:
            self.understood = False
            self.state.doubt(str(error))
            return
        with self.state.variables.branch(new_shell=True):
            self.script(script)


def _all_plain(words: Iterable[Word]) -> bool:
    return {word.literal and bool(re.fullmatch(r"[\w./:=@,+-]+", word.text)) for word in words} == {True}


def worst_of(walk: Walk) -> tuple[Effect, str]:
    """The command's effect, with the reason of the first part that has it."""
    findings = [(call.effect, call.reason) for call in walk.calls] + [(walk.state.effect, walk.state.reason)]
    effect, reason = max(findings, key=lambda finding: finding[0])
    if effect is not Effect.READ:
        return effect, reason
    readers = list(dict.fromkeys(" ".join((c.program, *c.subcommand)) for c in walk.calls if not c.is_wrapper))
    if len(readers) > 1:
        others = " and others" if len(readers) > _READERS_NAMED else ""
        return effect, f"{', '.join(map(shown, readers[:_READERS_NAMED]))}{others} only read"
    return effect, next((call.reason for call in walk.calls if not call.is_wrapper), "nothing is changed")
