"""`shmobster chat`."""

import re
from typing import Annotated

import typer

from shmobster.settings.options import HomeOption, load_settings

ChannelOption = Annotated[str, typer.Option(metavar="ID", help="The channel whose policy applies.")]


def chat(home: HomeOption = None, channel: ChannelOption = "terminal") -> None:
    """Talk to the bot at this terminal, or pipe lines to it. You are trusted here."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", channel):
        raise typer.BadParameter("give the `id` from a file in channels/", param_hint="--channel")

    import anyio

    from shmobster.app import open_bot
    from shmobster.cli.logs import log_to_file
    from shmobster.doors.terminal import chat as terminal
    from shmobster.settings.fields import slack_spelling

    settings, channel = load_settings(home), slack_spelling(channel)
    for problem in settings.problems:
        typer.echo(problem, err=True)
    log_to_file(settings)
    raise typer.Exit(anyio.run(terminal.chat, settings, channel, open_bot))
