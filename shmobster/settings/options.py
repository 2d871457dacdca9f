"""What the subcommands that need a home share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from shmobster.settings.live import LiveSettings

HomeOption = Annotated[Path | None, typer.Option(help="The home. Default: $SHMOBSTER_HOME, else ~/.shmobster.")]


def load_settings(home: Path | None) -> "LiveSettings":
    from shmobster.redaction import Redactor
    from shmobster.settings.home import Home
    from shmobster.settings.live import LiveSettings

    return LiveSettings(Home.find(home), Redactor())
