"""Reads a rule file. An operator's is checked, and a fault in it is named with its line."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from shmobster.errors import SettingsError
from shmobster.shell.classification import Installs
from shmobster.shell.rules.checks import CHECKS
from shmobster.shell.rules.rule import Rule, Spec

# Every scalar stays text, so that `yes`, `true` and `0` are what they look like.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SCOPE_TAGS = frozenset({"network", "inventory", "sandbox", "host-view", "open-files", "secret"})
_PARSING_TAGS = frozenset({"ordered", "whole-words", "abbreviates", "helps", "cobra", "ignores-case"})
_KIND_TAGS = frozenset(
    {"interpreter", "shell", "test-runner", "downloader", "runs-code", "remote", "server", "fetches-missing"}
    | {"runs-input", "moves-files", "transparent", "incidental", "never-routine", "open-ended", "environment"}
    | {"daemon", "resolver", "probe", "database", "loads-project", "names-only", "fetches-files", "shows-copies"}
)
_TEXTS = frozenset(
    {"flags", "leading", "writes", "runs", "reveals", "needs", "operands", "operand", "matches", "effect", "does", "is"}
    | {"reads", "changes", "secrets", "groups", "online", "version", "targets", "port", "check", "wraps", "env"}
    | {"takes", "help", "launches", "default", "ecosystem", "installs", "locks", "manifests", "inline", "chdir"}
    | {"examples", "counterexamples"}
)
_CONTAINERS = {"values": dict, "prints": dict, "commands": dict, "forms": list, "aims": dict}
_CHOICES = {
    "effect": {"read", "change", "run"},
    "is": _SCOPE_TAGS | _PARSING_TAGS | _KIND_TAGS,
    "check": set(CHECKS),
    "installs": set(map(str, Installs)),
}
_PRINTS = ("numbers", "names", "paths", "lines", "first-words")
_TARGET_KINDS = ("operands", "first", "urls")
_KIND_NAMES = {str: "text", dict: "a mapping", list: "a list"}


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
            _check_shape(specs[key.value])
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


def read_shipped(path: Path) -> dict[str, Any]:
    """Reads one of the project's own files, which its tests have checked."""
    return dict(yaml.load(path.read_bytes(), _LOADER))


def _check_shape(spec: object) -> None:
    """Raises ValueError unless the YAML has the keys and kinds of value that a rule has."""
    if not isinstance(spec, dict):
        raise ValueError("a rule is a mapping, such as `reads: status, list`")
    for key, value in spec.items():
        _choose(key, _TEXTS | _CONTAINERS.keys(), "key")
        kind = _CONTAINERS.get(key, str)
        if not isinstance(value, kind):
            raise ValueError(f"`{key}` must be {_KIND_NAMES[kind]}")
        for word in value.split() if key in _CHOICES else ():
            _choose(word, _CHOICES[key], f"value of `{key}`")
        if key in ("effect", "check", "installs") and len(value.split()) != 1:
            raise ValueError(f"`{key}` takes one word")
        if key in ("operands", "wraps", "launches") and not value.isdecimal():
            raise ValueError(f"`{key}` must be a number")
        if key in ("values", "prints") and not all(isinstance(pattern, str) for pattern in value.values()):
            raise ValueError(f"each entry of `{key}` must be a regular expression")
        if key == "aims" and not all(isinstance(sources, str) for sources in value.values()):
            raise ValueError("each entry of `aims` must be text, such as `namespace: -n --namespace`")
    for name in spec.get("prints", ()):
        _choose(name, set(_PRINTS), "key of `prints`")
    for word in spec.get("targets", "").split():
        if not word.startswith("-"):
            _choose(word, set(_TARGET_KINDS), "value of `targets`")
    for child in [*spec.get("forms", ()), *spec.get("commands", {}).values()]:
        _check_shape(child or {})


def _choose(word: str, choices: set[str] | frozenset[str], what: str) -> None:
    if word not in choices:
        close = get_close_matches(word, choices, n=1)
        fix = f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(sorted(choices))}"
        raise ValueError(f"`{word}` is not a {what}; {fix}")
