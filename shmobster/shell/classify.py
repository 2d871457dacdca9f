"""Classifies a command's text as a read, a change or unknown."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.shell.classification import Classification, Effect
from shmobster.shell.evaluation.walk import walk_whole
from shmobster.shell.rules.book import RuleBook
from shmobster.shell.rules.rule import Spec
from shmobster.shell.syntax.commands import bare_text
from shmobster.shell.syntax.parser import ShellParser
from shmobster.shell.syntax.tree import OverLimitError, Script, Simple, Statement, Text


class Classifier:
    """Reads commands by the shipped rules and the operator's."""

    def __init__(self, extra_rule_files: Sequence[Path] = ()) -> None:
        """Raises SettingsError if a file is not a rule file, or if one of its examples does not hold."""
        self._parser = ShellParser()
        self.book = RuleBook(extra_rule_files)
        for place, _, spec in self.book.extra:
            for problem in self.failed_examples(spec):
                raise SettingsError(f"{place}: {problem}")

    def classify(self, command: str) -> Classification:
        """What the command would do. Where its syntax is not accepted it is unknown, and its calls are a best guess."""
        try:
            script, problem = self._parser.parse_tolerantly(command.encode())
            walk = walk_whole(self._parser, self.book, lambda walk: walk.script(script))
        except UnicodeEncodeError:
            return Classification(Effect.UNKNOWN, "the command is not valid Unicode", understood=False)
        except OverLimitError as error:
            return Classification(Effect.UNKNOWN, str(error), understood=False, over_limit=True)
        except RecursionError:
            return Classification(Effect.UNKNOWN, "the command is nested too deeply", understood=False, over_limit=True)
        state = walk.state
        effect, reason = (Effect.UNKNOWN, problem) if problem else walk.worst
        understood = state.understood and not problem
        return Classification(
            effect,
            reason,
            tuple(walk.calls),
            understood,
            shell_effect=state.effect,
            variables=frozenset(state.expanded),
            redirects=tuple(state.opened),
            inputs=tuple(state.inputs),
            loops=tuple(walk.loops),
            in_background=walk.in_background,
            sure_cds=_sure_cds(script) if understood else 0,
        )

    def failed_examples(self, spec: Spec) -> Iterator[str]:
        """What is wrong with each of a rule's examples and counterexamples that does not hold."""
        for command in filter(str.strip, spec.get("examples", "").splitlines()):
            if (reading := self.classify(command)).effect is not Effect.READ:
                yield f"the example `{command}` is not a read: {reading.reason}"
        for command in filter(str.strip, spec.get("counterexamples", "").splitlines()):
            if self.classify(command).effect is Effect.READ:
                yield f"the counterexample `{command}` is taken for a read; narrow the rule"


def _sure_cds(script: Script) -> int:
    """How many `cd`s open a command in which nothing runs if they fail."""
    if any(statement.then not in ("&&", "|") for statement in script[:-1]) or (script and script[-1].then == "&"):
        return 0
    return len(list(takewhile(_is_plain_cd, script)))


def _is_plain_cd(statement: Statement) -> bool:
    command = statement.command
    if statement.then != "&&" or statement.is_negated or not isinstance(command, Simple) or not command.words:
        return False
    is_plain = all(isinstance(part, Text) for word in command.words for part in word)
    return is_plain and bare_text(command.words[0]) == "cd" and not (command.assignments or command.redirects)
