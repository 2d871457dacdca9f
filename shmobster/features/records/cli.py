"""`shmobster backup` and `shmobster restore`."""

from pathlib import Path
from typing import Annotated

import typer

from shmobster.settings.home import Home
from shmobster.settings.options import HomeOption


def backup(file: Annotated[Path, typer.Argument(help="The file to make.")], home: HomeOption = None) -> None:
    """Copy the store to one file, and check the copy. The bot may be running."""
    from shmobster.features.records.backups import back_up

    head = back_up(Home.find(home), file)
    typer.echo(f"Wrote {file}. Its ledger's head: {head or 'none'}")


def restore(
    file: Annotated[Path | None, typer.Argument(help="A file that `shmobster backup` made.")] = None,
    empty: Annotated[bool, typer.Option("--empty", help="Start again with no records.")] = False,
    home: HomeOption = None,
) -> None:
    """Put a backup in place of the store. Stop the bot first. Cards that were open in the backup become void."""
    from shmobster.features.records import backups

    if empty == (file is not None):
        raise typer.BadParameter("give a backup's file, or --empty")
    done = backups.restore(Home.find(home), file)
    typer.echo(f"Restored. Open requests closed: {done.closed:,}. The store that was there is in {done.old_store}.")
    for draft in done.drafts:
        typer.echo(f"These records do not know one draft, so its thread has none now. Its files: {draft / 'work'}")
