"""Classifies a command's text as a read, a change or unknown."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.shell.classification import Classification, Effect
from shmobster.shell.evaluation.walk import Walk, worst_of
from shmobster.shell.rules.book import RuleBook
from shmobster.shell.rules.rule import Spec
from shmobster.shell.rules.use import Value
from shmobster.shell.syntax.parser import ShellParser
from shmobster.shell.syntax.tree import NotUnderstoodError, OverLimitError

_MOST_WALKS = 4


class Classifier:
    def __init__(self, extra_rule_files: Sequence[Path] = ()) -> None:
        """Raises SettingsError if a file is not a rule file, or if one of its examples does not hold."""
        self._parser = ShellParser()
        self._book = RuleBook(extra_rule_files)
        for place, _, spec in self._book.extra:
            for problem in self.failed_examples(spec):
                raise SettingsError(f"{place}: {problem}")

    def classify(self, command: str) -> Classification:
        try:
            walk = self._walk(command.encode())
        except UnicodeEncodeError:
            return Classification(Effect.UNKNOWN, "the command is not valid Unicode", understood=False)
        except NotUnderstoodError as error:
            return Classification(Effect.UNKNOWN, str(error), understood=False)
        except OverLimitError as error:
            return Classification(Effect.UNKNOWN, str(error), understood=False, over_limit=True)
        except RecursionError:
            return Classification(Effect.UNKNOWN, "the command is nested too deeply", understood=False, over_limit=True)
        state = walk.state
        effect, reason = worst_of(walk)
        return Classification(
            effect,
            reason,
            tuple(walk.calls),
            walk.understood,
            shell_effect=state.effect,
            variables=frozenset(state.expanded),
            redirects=tuple(state.opened),
        )

    def failed_examples(self, spec: Spec) -> Iterator[str]:
        for command in filter(str.strip, spec.get("examples", "").splitlines()):
            if (reading := self.classify(command)).effect is not Effect.READ:
                yield f"the example `{command}` is not a read: {reading.reason}"
        for command in filter(str.strip, spec.get("counterexamples", "").splitlines()):
            if self.classify(command).effect is Effect.READ:
                yield f"the counterexample `{command}` is taken for a read; narrow the rule"

    def _walk(self, source: bytes) -> Walk:
        script = self._parser.parse(source)
        distrusted: dict[str, Value] = {}
        for _ in range(_MOST_WALKS):
            walk = Walk(self._parser, self._book, distrusted)
            walk.script(script)
            if not (more := walk.state.variables.wrongly_trusted()):
                walk.state.finish()
                return walk
            distrusted = distrusted | more
        raise NotUnderstoodError("the command's variables depend on each other in a way that is not understood")
