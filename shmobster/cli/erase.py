"""`shmobster erase`."""

from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from shmobster.errors import StoreError
from shmobster.settings.fields import UserId
from shmobster.settings.options import HomeOption, load_settings


def erase(
    person: Annotated[str, typer.Argument(help="A member's id, such as U012ABCDEF.")], home: HomeOption = None
) -> None:
    """Erase one person's notes, and the transcripts that hold their messages. The ledger stays."""
    from contextlib import closing

    import anyio

    from shmobster.app import assemble_unconnected
    from shmobster.core.erasing import erase_person
    from shmobster.store.database import Store

    try:
        person = TypeAdapter(UserId).validate_python(person)
    except ValidationError:
        raise typer.BadParameter(f"{person!r} is not a member's id. One looks like U012ABCDEF") from None
    settings = load_settings(home)
    if not settings.home.store_file.exists():
        raise StoreError(f"There is no store at {settings.home.store_file}: no bot has run in this home yet.")

    async def run() -> tuple[int, list[str]]:
        with closing(Store(settings.home.store_file, settings.redactor)) as store:
            async with assemble_unconnected(settings, store) as bot:
                return await erase_person(store, bot.services.features, person)

    threads, kept = anyio.run(run)
    typer.echo("\n".join([f"Erased the notes of {person}, and the transcripts of {threads:,} threads.", *kept]))
