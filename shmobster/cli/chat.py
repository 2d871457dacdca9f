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

    from shmobster.app import open_bots
    from shmobster.cli.logs import log_to_file
    from shmobster.core.bot.reception import Reception
    from shmobster.doors.terminal import chat as terminal
    from shmobster.settings.fields import slack_spelling
    from shmobster.store.claim import claim_store

    settings, channel = load_settings(home), slack_spelling(channel)
    for problem in settings.problems:
        typer.echo(problem, err=True)
    log_to_file(settings)

    async def run() -> int:
        door = terminal.new_door(settings)
        with claim_store(settings, door.name) as store:
            async with open_bots(settings, store, [door]) as (bot,):
                if settings.config.waterfall and terminal.is_typed():
                    bot.services.tasks.start_soon(bot.services.waterfall.warm)
                return await terminal.talk(Reception(bot), door, settings, channel)

    raise typer.Exit(anyio.run(run))
