"""`shmobster login`."""

from typing import Annotated

import typer

from shmobster.errors import SettingsError
from shmobster.settings.options import HomeOption, load_settings


def login(
    server: Annotated[str, typer.Argument(help="A name under `mcp_servers` in the config.")],
    forget: Annotated[bool, typer.Option("--forget", help="Delete the stored login.")] = False,
    home: HomeOption = None,
) -> None:
    """Log in to an MCP server with OAuth. The bot may be running, and the browser may be on another machine."""
    import logging
    import shutil

    import anyio

    from shmobster.features.mcp.oauth import login_folder
    from shmobster.features.mcp.terminal_login import log_in

    settings = load_settings(home)
    logging.disable()  # a failure is reported below, redacted
    if (found := settings.config.mcp_servers.get(server)) is None:
        names = ", ".join(settings.config.mcp_servers) or "none"
        raise SettingsError(f"The config's `mcp_servers` has no {server}. It has: {names}.")
    if forget:
        if (folder := login_folder(settings.home, server)).exists():
            shutil.rmtree(folder)
        typer.echo(f"No login to {server} is stored now. To revoke one, use the service's own settings.")
        return
    if not found.url or found.token:
        raise SettingsError(f"{server} has a `{'token' if found.token else 'command'}`, so it takes no login.")
    count = anyio.run(log_in, server, found, settings)
    typer.echo(f"Logged in to {server}, which has {count}.")
