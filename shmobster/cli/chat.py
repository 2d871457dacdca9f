"""`shmobster chat`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from shmobster.errors import SettingsError
from shmobster.settings.options import HomeOption, load_settings

if TYPE_CHECKING:
    from shmobster.conversation.incoming import Place
    from shmobster.core.drafts import Drafts

ChannelOption = Annotated[str, typer.Option(metavar="ID", help="The channel whose policy applies.")]
ContinueOption = Annotated[bool, typer.Option("--continue", help="Go on in the latest thread that has a draft.")]


def chat(home: HomeOption = None, channel: ChannelOption = "terminal", go_on: ContinueOption = False) -> None:
    """Talk to the bot at this terminal, or pipe lines to it. You are trusted here."""
    if not re.fullmatch(r"(switch:)?[A-Za-z0-9_-]{1,100}", channel):
        raise typer.BadParameter("give the `id` from a file in channels/", param_hint="--channel")

    import anyio

    from shmobster.app import open_bots
    from shmobster.cli.logs import log_to_file
    from shmobster.core.bot.reception import Reception
    from shmobster.doors.terminal import chat as terminal
    from shmobster.doors.terminal.session import new_thread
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
                place = _last_with_a_draft(bot.services.drafts, channel) if go_on else new_thread(channel)
                if place is None:
                    raise SettingsError("No earlier chat in this channel has a draft. Leave out --continue.")
                status = await terminal.talk(Reception(bot), door, settings, place)
                if any(draft.place == place for draft in bot.services.drafts.of_this_door()):
                    typer.echo("This thread's draft is kept. To go back to it, add --continue next time.", err=True)
                return status

    raise typer.Exit(anyio.run(run))


def _last_with_a_draft(drafts: "Drafts", channel: str) -> "Place | None":
    own = [draft for draft in drafts.of_this_door() if draft.place.channel == channel]
    return max(own, key=lambda draft: draft.used_at).place if own else None
