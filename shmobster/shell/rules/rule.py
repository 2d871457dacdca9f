"""A rule, built from its YAML. docs/classifier.md describes the format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase, translate
from functools import cached_property
from itertools import product
from typing import Any

from shmobster.shell.classification import Installs, Traits
from shmobster.shell.rules.flags import Flags, parse_entries

Spec = dict[str, Any]


class Role(Enum):
    """What a flag does, by the key that lists it."""

    HARMLESS = "flags"
    UNPROVEN = "takes"
    WRITES = "writes"
    RUNS = "runs"
    REVEALS = "reveals"


@dataclass(frozen=True)
class FlagTable:
    """The flags of a program or a subcommand, and what each does."""

    spec: str
    parser: Flags
    is_open: bool  # flags that are not listed are harmless
    roles: dict[str, Role]  # of those that are not harmless
    values: dict[str, re.Pattern[str]]

    @property
    def is_harmless(self) -> bool:
        return self.is_open and not self.values and all(role is Role.REVEALS for role in self.roles.values())


class Rule:
    """What is known of a program or a subcommand. Its tables are built when first used, to keep start-up short."""

    def __init__(self, spec: Spec, parent: "Rule | None" = None) -> None:
        self.spec = spec
        self._parent = parent
        self.tags: frozenset[str] = frozenset(self.words("is")) | (parent.tags if parent else frozenset())
        self.has_subcommands = not spec.keys().isdisjoint(("commands", "reads", "changes", "secrets"))
        self.effect: str = spec.get("effect", "" if self.has_subcommands else "read")
        self.targets: list[str] = [word.rstrip("=") for word in self.inherited("targets").split()]
        self.needs = parse_entries(spec.get("needs", ""))

    def words(self, key: str) -> list[str]:
        """The words of one of this rule's own keys."""
        return str(self.spec.get(key, "")).split()

    def inherited(self, key: str) -> str:
        """The text of a key, from this rule or the nearest one above it."""
        return str(self.spec.get(key, self._parent.inherited(key) if self._parent else ""))

    @cached_property
    def traits(self) -> Traits:
        """What the rule tells the rest of the bot about the program."""
        locks, manifests, inline, chdir = (
            tuple(self.inherited(key).split()) for key in ("locks", "manifests", "inline", "chdir")
        )
        installs = Installs(self.spec["installs"]) if "installs" in self.spec else None
        tags = self.tags | {"runs-code"} if self.effect == "run" else self.tags
        aims = dict(self._parent.traits.aims if self._parent else ())
        aims |= {noun: tuple(sources.split()) for noun, sources in self.spec.get("aims", {}).items()}
        return Traits(tags, self.inherited("ecosystem"), installs, locks, manifests, inline, chdir, tuple(aims.items()))

    @cached_property
    def flags(self) -> FlagTable:
        return self._table(self.words("flags"))

    @cached_property
    def leading_flags(self) -> FlagTable:
        """Those that may stand before a subcommand. Beside `any`, they are the `leading` ones alone."""
        if "leading" not in self.spec:
            return self.flags
        shared = [] if "any" in self.words("flags") else self.words("flags")
        return self._table(shared + self.words("leading"))

    @cached_property
    def patterns(self) -> dict[str, re.Pattern[str]]:
        sources = {key: self.spec[key] for key in ("operand", "matches") if key in self.spec}
        return {key: re.compile(source, re.DOTALL) for key, source in (sources | self.spec.get("prints", {})).items()}

    @cached_property
    def forms(self) -> list["Rule"]:
        return [Rule(spec, self) for spec in self.spec.get("forms", ())]

    def is_group(self, word: str) -> bool:
        """Whether this word may stand before a subcommand."""
        names, patterns = self._groups
        return word in names or any(fnmatchcase(word, pattern) for pattern in patterns)

    def find(self, path: str) -> "Rule | None":
        """The rule for a subcommand. A name in full wins over a pattern, and an earlier pattern over a later one."""
        exact, patterns = self._subcommands
        path = path.lower() if "ignores-case" in self.tags else path
        return exact.get(path) or next((rule for pattern, rule in patterns if pattern.match(path)), None)

    def validate(self) -> None:
        """Builds every table now. Raises ValueError, naming the fault."""
        try:
            _ = self.leading_flags, self.flags, self.patterns
        except re.error as error:
            raise ValueError(f"{error.pattern!r} is not a regular expression: {error}") from error
        for rule in [*self.forms, *(rule for _, rule in self._children())]:
            rule.validate()

    @cached_property
    def _groups(self) -> tuple[frozenset[str], list[str]]:
        groups = self.words("groups")
        return frozenset(groups), [group for group in groups if "*" in group]

    @cached_property
    def _subcommands(self) -> tuple[dict[str, "Rule"], list[tuple[re.Pattern[str], "Rule"]]]:
        exact: dict[str, Rule] = {}
        patterns = []
        for listed, rule in self._children():
            globs = []
            for path in _paths(listed):
                if "*" in path:  # the lookahead keeps each `*` inside one word
                    globs.append(rf"(?=\S+(?: \S+){{{path.count(' ')}}}\Z){translate(path)}")
                else:
                    exact.setdefault(path, rule)
            if globs:
                patterns.append((re.compile("|".join(globs)), rule))
        return exact, patterns

    def _children(self) -> Iterator[tuple[str, "Rule"]]:
        for listed, spec in self.spec.get("commands", {}).items():
            yield listed, Rule(spec or {}, self)
        for key, spec in (("changes", {"effect": "change"}), ("secrets", {"is": "secret"}), ("reads", {})):
            if key in self.spec:
                yield self.spec[key], Rule(spec, self)

    def _table(self, harmless: list[str]) -> FlagTable:
        base = self._parent.flags if self._parent else None
        roles, values = (dict(base.roles), dict(base.values)) if base else ({}, {})
        own = [word for word in harmless if word != "any"] + self.words("needs")
        own += [word for word in self.words("targets") + self.words("port") if word.startswith("-")]
        roles |= dict.fromkeys(parse_entries(self.spec.get("takes", "")), Role.UNPROVEN)
        for name in parse_entries(" ".join(own)):
            roles.pop(name, None)
            values.pop(name, None)
        own = self.words("takes") + own
        for role in (Role.WRITES, Role.RUNS, Role.REVEALS):
            own += self.words(role.value)
            roles |= dict.fromkeys(parse_entries(self.spec.get(role.value, "")), role)
        for entries, pattern in self.spec.get("values", {}).items():
            own.append(entries)
            values |= dict.fromkeys(parse_entries(entries), re.compile(pattern, re.DOTALL))
        is_open = "any" in harmless or bool(base and base.is_open and not self.needs)
        spec = " ".join([base.spec, *own] if base else own)
        parser = Flags(spec, whole_words="whole-words" in self.tags, abbreviates="abbreviates" in self.tags)
        return FlagTable(spec, parser, is_open, roles, values)


def _paths(listed: str) -> Iterator[str]:
    """`pr list|view, status` is `pr list`, `pr view` and `status`."""
    for entry in listed.split(","):
        if entry.strip():
            yield from map(" ".join, product(*(word.split("|") for word in entry.split())))
