"""Loads the shipped rules and the operator's."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from shmobster.errors import SettingsError
from shmobster.gate.reading import Word
from shmobster.gate.rules.rule import Rule, Spec, check_shape

SHIPPED = Path(__file__).parent / "programs"
_ENVIRONMENT = Path(__file__).parent / "environment.yaml"
# Every scalar stays text, so that `yes`, `true` and `0` are what they look like.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class RuleBook:
    def __init__(self, extra_files: Sequence[Path] = ()) -> None:
        self.extra = [(place, names, spec) for path in extra_files for place, names, spec in read_rule_file(path)]
        self._rules: dict[str, Rule] = {}

    def find(self, program: str) -> Rule | None:
        if program not in self._rules:
            name = program if program in self._specs else re.sub(r"(?<=[a-z])-?\d[\d.]*$", "*", program)
            if name not in self._specs:
                return None
            self._rules[program] = Rule(self._specs[name])
        return self._rules[program]

    @cached_property
    def environment(self) -> "Environment":
        return Environment(_load(_ENVIRONMENT))

    @cached_property
    def _specs(self) -> dict[str, Spec]:
        entries = [entry for path in sorted(SHIPPED.glob("*.yaml")) for entry in _load(path).items()]
        entries += [(names, spec) for _, names, spec in self.extra]
        return {name: spec for names, spec in entries for name in names.split()}


class Environment:
    """Which variables a read may set."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self._harmless = {name: pattern for names, pattern in spec["harmless"].items() for name in names.split()}
        self._guarded = re.compile("|".join(spec["guarded"].split()))
        self._settings = re.compile("|".join(spec["settings"].split()))

    def may_export(self, name: str, value: Word) -> bool:
        if pattern := self._harmless.get(name):
            return pattern == ".*" or (value.literal and bool(re.fullmatch(pattern, value.text)))
        return name.islower() and not self.steers_programs(name)

    def steers_programs(self, name: str) -> bool:
        """Whether the shell reads the variable, or it may be exported already, so that setting it has an effect."""
        return name in self._harmless or bool(self._guarded.fullmatch(name))

    def holds_a_name(self, name: str) -> bool:
        """Whether the variable, where the command does not set it, is a setting that holds no flag."""
        return bool(self._settings.fullmatch(name))


def read_rule_file(path: Path) -> Iterator[tuple[str, str, Spec]]:
    """Yields each rule, checked, as its place in the file, its programs' names and its YAML."""
    try:
        content = path.read_bytes()
        root, specs = yaml.compose(content, _LOADER), yaml.load(content, _LOADER)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}; fix the path under `rules`") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or error
        raise SettingsError(f"{path}{f':{mark.line + 1}' if mark else ''}: this is not YAML: {problem}") from error
    if root is None or not specs:
        return
    if not isinstance(specs, dict):
        raise SettingsError(f"{path}:1: a rule file maps each program's name to its rule")
    _refuse_repeated_keys(path, [rule for _, rule in root.value])
    seen: set[str] = set()
    for key, _ in root.value:
        place = f"{path}:{key.start_mark.line + 1}"
        try:
            if twice := seen.intersection(key.value.split()):
                raise ValueError(f"`{min(twice)}` already has a rule in this file; join the two")
            seen.update(key.value.split())
            check_shape(specs[key.value])
            Rule(specs[key.value]).validate()
        except ValueError as error:
            raise SettingsError(f"{place}: in the rule for {key.value}: {error}") from error
        yield place, key.value, specs[key.value]


def _refuse_repeated_keys(path: Path, nodes: list[yaml.Node]) -> None:
    """YAML keeps the last of two equal keys, which could silently drop a `writes`."""
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            _refuse_repeated_keys(path, node.value)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, _ in node.value:
                if key.value in seen:
                    raise SettingsError(f"{path}:{key.start_mark.line + 1}: `{key.value}` is given twice; join the two")
                seen.add(key.value)
            _refuse_repeated_keys(path, [value for _, value in node.value])


def _load(path: Path) -> dict[str, Any]:
    return dict(yaml.load(path.read_bytes(), _LOADER))
