"""Walks a parsed command as the shell would run it, and finds every program that it starts."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from os.path import commonprefix
from typing import NamedTuple

from shmobster.shell.classification import Effect, Invocation, Position, Span, Word
from shmobster.shell.evaluation.calls import examine, judge_remote
from shmobster.shell.evaluation.state import ShellState
from shmobster.shell.rules.book import RuleBook
from shmobster.shell.rules.reasons import worst_of
from shmobster.shell.rules.use import NO_INPUT, RuleState, Shape, ShellScript, Started, Value, shown
from shmobster.shell.steps import enter
from shmobster.shell.syntax.parser import MAX_BYTES, ShellParser
from shmobster.shell.syntax.tree import Compound, OverLimitError, Script, Simple
from shmobster.shell.syntax.words import MAX_DEPTH

MAX_CALLS = 2000
_MOST_WALKS = 4
_FEEDERS_KEPT = 16


class _Context(NamedTuple):
    """What surrounds the command that is being walked."""

    wrappers: tuple[str, ...] = ()
    env: tuple[tuple[str, Word], ...] = ()
    within: Position | None = ()  # the words that hold its script; None if that stands nowhere as it is
    directory: str = "."
    fed_by: tuple[Invocation, ...] = ()
    given: tuple[Invocation, ...] = ()
    writes: tuple[Word, ...] = ()
    is_interrupted: bool = False


@dataclass
class _Budget:
    """The work that is left, so that nesting cannot multiply it."""

    calls: int = MAX_CALLS
    characters: int = MAX_BYTES


def walk_whole(
    parser: ShellParser,
    book: RuleBook,
    go: "Callable[[Walk], object]",
    context: _Context = _Context(),  # noqa: B008  (a tuple)
    budget: _Budget | None = None,
) -> "Walk":
    """Walks as often as it takes to learn which of the variables can be trusted."""
    distrusted: dict[str, Value] = {}
    for _ in range(_MOST_WALKS):
        go(walk := Walk(parser, book, distrusted, context, budget or _Budget()))
        if not (more := walk.state.variables.wrongly_trusted()):
            walk.state.finish()
            return walk
        distrusted = distrusted | more
    walk.state.give_up("the command's variables depend on each other in a way that is not understood")
    return walk


class Walk:
    """One pass over a script, in one shell."""

    def __init__(
        self, parser: ShellParser, book: RuleBook, distrusted: dict[str, Value], context: _Context, budget: _Budget
    ) -> None:
        self._parser, self._book, self._context, self._budget = parser, book, context, budget
        self._input = NO_INPUT  # what a command reads if nothing is piped or redirected to it
        self.state = ShellState(book.environment, self._substituted, distrusted)
        self.calls: list[Invocation] = []
        self.loops: list[tuple[str, tuple[Word, ...]]] = []
        self.in_background = False

    @property
    def worst(self) -> tuple[Effect, str]:
        """The effect of all that was walked, and its reason."""
        return worst_of(self.calls, self.state.effect, self.state.reason)

    def script(self, script: Script) -> Value:
        """Walks each command in turn, and returns what is known of all that they print."""
        variables = self.state.variables
        printed, piped, before = Shape.NUMBERS, Value(), ";"
        chain_is_open, fed_by, pipeline = False, self._context.fed_by, 0
        for statement in script:
            pipeline = pipeline if before == "|" else len(self.calls)
            earlier = self.calls[max(pipeline, len(self.calls) - _FEEDERS_KEPT) :]
            self._context = self._context._replace(fed_by=tuple(earlier) or fed_by)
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
                self.in_background = True
            before = ";" if statement.then == "&" else statement.then
        self._context = self._context._replace(fed_by=fed_by)
        return Value(printed)

    def _substituted(self, script: Script) -> Value:
        outer, self._context = self._context, self._context._replace(given=(), writes=())
        printed = self.script(script)
        self._context = outer
        return printed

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
        words = self._placed(command, [state.expand(word)[0] for word in command.words])
        substituted = tuple(self.calls[known_calls:][-_FEEDERS_KEPT:])
        env = tuple([state.assign(item, for_one_call=bool(words)) for item in command.assignments])
        for item in command.declared:
            state.declare(item, words)
        before_redirects, known_outputs = len(self.calls), len(state.outputs)
        given = state.redirect(command.redirects)
        if not words:
            return Value()
        if words[0].literal and state.is_function(words[0].text) and not env:
            return Value()
        if given or (stdin.text and len(self.calls) > known_calls):  # a substitution could have taken part of it
            stdin = given or Value()
        if given and words[-1].text == "exec":
            state.doubt("`exec` changes the input of every later command")
        outer = self._context
        self._context = outer._replace(
            fed_by=tuple(self.calls[before_redirects:][-_FEEDERS_KEPT:]) or outer.fed_by,
            given=substituted,
            writes=tuple(state.outputs[known_outputs:]) or outer.writes,
            is_interrupted=command.is_interrupted,
        )
        printed = self._start(Started(words, env, stdin))
        self._context = outer._replace(directory=self._context.directory)
        return Value() if any(redirect.operator in (">&", "<&") for redirect in command.redirects) else printed

    def _placed(self, command: Simple, words: list[Word]) -> tuple[Word, ...]:
        if (within := self._context.within) is None or not command.spans:
            return tuple(words)
        spans = command.spans
        return tuple([replace(w, position=(*within, Span(*span))) for w, span in zip(words, spans, strict=True)])

    def _compound(self, compound: Compound) -> None:
        state, outer = self.state, self._context
        words = [state.expand(word) for word in compound.words]
        state.redirect(compound.redirects)
        with state.variables.branch():
            if compound.loop_variable:
                self.loops.append((compound.loop_variable, tuple(word for word, _ in words)))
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
        if compound.is_subshell or compound.function:
            self._context = outer
        if compound.function:
            state.define(compound.function, is_program=self._book.find(compound.function) is not None)

    def _start(self, started: Started) -> Value:
        self._budget.calls -= 1
        if self._budget.calls < 0:
            raise OverLimitError(f"the command starts more than {MAX_CALLS:,} programs")
        if len(self._context.wrappers) > MAX_DEPTH:
            raise OverLimitError(f"the command is nested more than {MAX_DEPTH} deep")
        use, outer = examine(started, self._book), self._context
        inside = outer._replace(wrappers=(*outer.wrappers, use.program), env=outer.env + started.env)
        launched = self._launch(use, inside)
        self.calls.append(self._invocation(started, use, launched))
        for name in use.sets:
            self.state.set(name, Value())
        self.state.arrays.update(use.arrays)
        self._context = inside
        for inner in use.starts:
            self._run(inner)
        self._context = outer
        if use.program in ("cd", "pushd"):
            path = use.arguments.operand(0) or "~"
            self._context = outer._replace(directory=enter(outer.directory, "$OLDPWD" if path == "-" else path)[:4096])
        return use.stdout

    def _run(self, inner: Started | ShellScript) -> None:
        if isinstance(inner, Started):
            for name, _ in inner.env:
                self.state.variables.set(name, Value())
            self._start(inner)
            return
        source, outer = inner.source, self._context
        self._budget.characters -= len(source.text)
        if self._budget.characters < 0:
            raise OverLimitError(f"the scripts inside the command add up to more than {MAX_BYTES // 1024} KiB")
        depth = len(outer.wrappers)
        script, problem = self._parser.parse_tolerantly(source.text.encode(), depth=depth, posix=inner.posix)
        if problem or not source.literal:
            self.state.give_up(problem or f"the script {shown(source.text)} is only known at run time")
        is_placed = source.position and source.literal and not source.lead
        within = (*source.position[:-1], source.position[-1]._replace(script=source.text)) if is_placed else None
        self._context = outer._replace(within=within)
        with self.state.variables.branch(new_shell=True):
            self.script(script)
        self._context = outer

    def _launch(self, use: RuleState, inside: _Context) -> tuple[Invocation, ...]:
        """Walks what the call runs in another environment, apart from this shell."""
        if (launches := use.launches) is None:
            return ()
        is_remote = "remote" in use.tags

        def go(walk: Walk) -> None:
            walk._input = NO_INPUT if use.stdin == NO_INPUT else Value()
            walk._run(launches)

        context = inside._replace(env=(), directory=".") if is_remote else inside
        context = context if is_remote else context._replace(env=self.state.exported + inside.env)
        walk = walk_whole(self._parser, self._book, go, context, self._budget)
        if is_remote:
            judge_remote(use, walk.calls, walk.state, walk.worst)
        return tuple(walk.calls)

    def _invocation(self, started: Started, use: RuleState, launched: tuple[Invocation, ...]) -> Invocation:
        context, (first, last) = self._context, (started.words[0].position, started.words[-1].position)
        is_whole = first and last and not context.is_interrupted
        return Invocation(
            use.program,
            started.words[1:],
            self.state.exported + context.env + started.env,
            use.effect,
            f"{shown(' '.join((use.program, *use.subcommand)))} {use.reason}",
            context.wrappers,
            network="network" in use.tags or bool(use.targets),
            targets=tuple(use.targets),
            reveals_secrets="secret" in use.tags,
            inventory="inventory" in use.tags,
            describes_sandbox="sandbox" in use.tags,
            subcommand=use.subcommand,
            is_wrapper=bool(use.starts),
            traits=use.traits if use.tags <= use.traits.tags else replace(use.traits, tags=use.traits.tags | use.tags),
            arguments=use.arguments,
            head=started.words[0],
            position=(*first[:-1], Span(first[-1].start, last[-1].end)) if is_whole else (),
            directory=context.directory,
            writes=context.writes,
            launched=launched,
            fed_by=context.fed_by,
            given=context.given,
        )


def _all_plain(words: Iterable[Word]) -> bool:
    return {word.literal and bool(re.fullmatch(r"[\w./:=@,+-]+", word.text)) for word in words} == {True}
