"""`shmobster doctor`."""

import typer

from shmobster.errors import SettingsError
from shmobster.settings.options import HomeOption, load_settings


def doctor(home: HomeOption = None) -> None:
    """Check the settings, the sandbox, each policy, Slack and each vendor. Each failure names its fix."""
    try:
        settings = load_settings(home)
    except SettingsError as error:
        _show("Settings", str(error).splitlines())
        raise typer.Exit(1) from None
    _show("Settings", settings.problems)

    import logging

    import anyio

    from shmobster.cli.checkup import checkup

    logging.disable()  # every failure is reported below, redacted

    async def count_problems() -> int:
        count = len(settings.problems)
        async for subject, problems in checkup(settings):
            _show(subject, settings.redactor.tree(problems))
            count += len(problems)
        return count

    if count := anyio.run(count_problems):
        typer.echo(f"\n{count} to fix.")
        raise typer.Exit(1)
    typer.echo("\nAll is well.")


def _show(subject: str, problems: list[str]) -> None:
    mark = typer.style("FAIL", fg="red", bold=True) if problems else typer.style("ok  ", fg="green")
    typer.echo("\n".join([f"{mark} {subject}", *(f"       {problem}" for problem in problems)]))
