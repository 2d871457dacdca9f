"""`shmobster serve`."""

from shmobster.cli.options import HomeOption, load_settings


def serve(home: HomeOption = None) -> None:
    """Connect to Slack and answer mentions."""
    import anyio

    from shmobster.doors.slack import serve as slack

    async def run() -> None:
        await slack.serve(load_settings(home), anyio.Event())

    anyio.run(run)
