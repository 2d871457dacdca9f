"""A second opinion from the operator's own clone of voitta-yolt. It can park a command, and never release one."""

import importlib
import logging
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NoReturn

log = logging.getLogger(__name__)
_MODULES = ("rule_classifier", "grammar_classifier")


class Yolt:
    """Asks the operator's clone of voitta-yolt about a command."""

    def __init__(self, clone: Path) -> None:
        self._clone = clone

    def objection(self, command: str) -> str | None:
        """Why the command must wait. A clone that cannot answer objects to everything."""
        if isinstance(self._classify, str):
            return "the second opinion (`yolt` in the config) could not be loaded; the operator's log has the cause"
        try:
            decision, reason = self._classify(command)
        except (Exception, SystemExit):
            log.exception("voitta-yolt failed on a command")
            return "the second opinion (`yolt` in the config) failed on this command; the operator's log has the cause"
        return f"voitta-yolt calls it unsafe ({reason})" if decision == "unsafe" else None

    def problem(self) -> str | None:
        """Why the clone cannot be used, for the operator."""
        return self._classify if isinstance(self._classify, str) else None

    @cached_property
    def _classify(self) -> Callable[[str], tuple[str, str]] | str:
        try:
            return self._load()
        except (Exception, SystemExit) as error:
            problem = (
                f"voitta-yolt cannot be loaded from {self._clone} ({type(error).__name__}: {error}), so every command "
                "waits for approval. Point `yolt` at a working clone, or remove the setting."
            )
            log.error("%s", problem)
            return problem

    def _load(self) -> Callable[[str], tuple[str, str]]:
        # Its modules import each other by bare name, so they are importable only while they load.
        hooks = str(self._clone / "hooks")
        sys.path.insert(0, hooks)
        try:
            importlib.invalidate_caches()
            rule_module, grammar_module = [importlib.import_module(name) for name in _MODULES]
        finally:
            sys.path.remove(hooks)
            for name in _MODULES:
                sys.modules.pop(name, None)
        rules = rule_module.load_shell_rules(rules_dir=self._clone / "rules")
        classify = grammar_module.classify_command
        # It opens scripts that a command names, which here would be outside the sandbox.
        vars(rule_module)["open"] = _no_files
        return lambda command: classify(command, rules)


def _no_files(*_args: object, **_options: object) -> NoReturn:
    raise PermissionError("files are read only in the sandbox")
