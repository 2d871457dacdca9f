"""The `shmobster` command. Each subcommand imports what it needs when it runs, so that all of them start fast."""

import sys
from importlib import import_module

import typer

from shmobster.errors import ShmobsterError, first_cause

COMMANDS = ("serve", "chat", "init", "doctor", "ledger", "classify", "vet", "redact", "verify")


def main() -> None:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="A gated command-runner for Slack: reads run at once, changes wait for approval.")(lambda: None)
    for name in [name for name in COMMANDS if [name] == sys.argv[1:2]] or COMMANDS:
        app.command(name)(getattr(import_module(f"shmobster.cli.{name}"), name))
    try:
        app(prog_name="shmobster")
    except* ShmobsterError as errors:
        sys.exit(f"shmobster: {first_cause(errors)}")
