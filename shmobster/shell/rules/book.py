"""Loads the shipped rules and the operator's."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from shmobster.shell.rules.environment import Environment
from shmobster.shell.rules.rule import Rule, Spec
from shmobster.shell.rules.rule_file import read_rule_file, read_shipped

SHIPPED = Path(__file__).parent / "programs"
_ENVIRONMENT = Path(__file__).parent / "environment.yaml"
_GUESSED = frozenset({"interpreter", "test-runner", "downloader"})


class RuleBook:
    """Every rule, by the name of its program."""

    def __init__(self, extra_files: Sequence[Path] = ()) -> None:
        self.extra = [rule for path in extra_files for rule in read_rule_file(path)]
        self._rules: dict[str, Rule] = {}

    def find(self, program: str) -> Rule | None:
        """The program's rule. `python3.12` finds the rule for `python*`."""
        if program not in self._rules:
            name = program if program in self._specs else re.sub(r"(?<=[a-z])-?\d[\d.]*$", "*", program)
            if name not in self._specs:
                return None
            self._rules[program] = Rule(self._specs[name])
        return self._rules[program]

    def guess(self, written: str) -> Rule | None:
        """The rule of the interpreter or tool that `.venv/bin/pip`, `pnpm@9` or `$PYTHON` probably is."""
        name = re.split(r"[/\\]", written)[-1]
        variable = re.fullmatch(r"\$[{(]?([A-Za-z]+)\w*[})]?", name)
        rule = self.find(variable[1].lower() if variable else re.sub(r"\.(exe|cmd)$|@.*", "", name))
        return rule if rule and (rule.traits.ecosystem or rule.traits.manifests or rule.tags & _GUESSED) else None

    def programs_with(self, key: str, words: Sequence[str]) -> list[str]:
        """The programs whose rule has one of these words under the key."""
        return [name for name, spec in self._specs.items() if set(words).intersection(spec.get(key, "").split())]

    @cached_property
    def environment(self) -> Environment:
        """Which variables a read may set."""
        return Environment(read_shipped(_ENVIRONMENT))

    @cached_property
    def _specs(self) -> dict[str, Spec]:
        entries = [entry for path in sorted(SHIPPED.glob("*.yaml")) for entry in read_shipped(path).items()]
        entries += [(names, spec) for _, names, spec in self.extra]
        return {name: spec for names, spec in entries for name in names.split()}
