"""Which variables a read may set. The lists are in `environment.yaml`."""

import re
from typing import Any

from shmobster.shell.classification import Word


class Environment:
    """What is known of variables by their names."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self._harmless = {name: pattern for names, pattern in spec["harmless"].items() for name in names.split()}
        self._guarded = re.compile("|".join(spec["guarded"].split()))
        self._settings = re.compile("|".join(spec["settings"].split()))

    def may_export(self, name: str, value: Word) -> bool:
        """Whether a read stays a read with this variable in its environment."""
        if pattern := self._harmless.get(name):
            return pattern == ".*" or (value.literal and bool(re.fullmatch(pattern, value.text)))
        return name.islower() and not self.steers_programs(name)

    def steers_programs(self, name: str) -> bool:
        """Whether the shell reads the variable, or it may be exported already, so that setting it has an effect."""
        return name in self._harmless or bool(self._guarded.fullmatch(name))

    def holds_a_name(self, name: str) -> bool:
        """Whether the variable, where the command does not set it, is a setting that holds no flag."""
        return bool(self._settings.fullmatch(name))
