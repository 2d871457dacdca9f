"""The `shmobster` command. Each subcommand imports what it needs when it runs, so that all of them start fast."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from shmobster.errors import ShmobsterError, first_cause
from shmobster.features import FEATURES

# Each subcommand, with the module that has a function of its name.
_OF_FEATURES = {"vet": "vetting", "verify": "receipts", "backup": "records", "restore": "records", "login": "mcp"}
COMMANDS = {
    name: f"cli.{name}" for name in ("serve", "chat", "init", "doctor", "ledger", "classify", "redact", "erase")
} | {name: f"features.{feature}.cli" for name, feature in _OF_FEATURES.items() if feature in FEATURES}


def main() -> None:
    # Imports make many objects and no garbage, so the default threshold spends a good part of each start collecting.
    gc.set_threshold(50_000, 20, 100)
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        app.command(name)(getattr(import_module(f"shmobster.{COMMANDS[name]}"), name))
    try:
        app(prog_name="shmobster")
    except SystemExit as ended:
        _leave(ended.code)
    except (ShmobsterError, ExceptionGroup) as raised:
        if not isinstance(error := first_cause(raised), ShmobsterError):
            raise
        _leave(f"shmobster: {error}")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"shmobster {version('shmobster')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A gated command-runner for Slack: reads run at once, changes wait for approval."""


def _leave(code: int | str | None) -> None:
    """Skip the interpreter's teardown, which aborts if a thread is still loading LiteLLM."""
    if isinstance(code, str):
        print(code, file=sys.stderr)
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.stderr.flush()
    os._exit(1 if isinstance(code, str) else code or 0)
