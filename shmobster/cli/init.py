"""`shmobster init`."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import quote

import typer
from pydantic import TypeAdapter, ValidationError

from shmobster.conversation.incoming import door_of
from shmobster.errors import SettingsError
from shmobster.settings.fields import ChannelId, UserId
from shmobster.settings.generated import write_templates
from shmobster.settings.home import Home, shipped
from shmobster.settings.keys import load_keys
from shmobster.settings.options import HomeOption
from shmobster.settings.projects import recognise
from shmobster.settings.template import (
    SLACK_VARIABLES,
    SWITCH_VARIABLES,
    ConfigText,
    add_channel,
    fill_config,
)
from shmobster.settings.usual_vendors import USUAL_VENDORS

Answer = TypeVar("Answer")


def init(
    home: HomeOption = None,
    trust: Annotated[list[str] | None, typer.Option(help="The id of a person who may approve. Repeatable.")] = None,
    channel: Annotated[str, typer.Option(help="Add a policy for this channel id.")] = "",
    cwd: Annotated[Path | None, typer.Option(help="That channel's directory.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Ask nothing, and print only what changed.")] = False,
) -> None:
    """Make a home, and walk through connecting Slack. Running it again fills in blanks and refreshes unedited files."""
    place = Home.find(home)
    if bool(channel) != bool(cwd):
        raise SettingsError("--channel and --cwd go together.")
    try:
        for news in write_templates(place):
            typer.echo(news)
        load_keys(place)
        unconnected = all(map(ConfigText(place.config_file).is_blank, ("slack", "switch")))
        has_keys = any(all(map(os.environ.get, names)) for names in (SLACK_VARIABLES, SWITCH_VARIABLES))
        if not quiet and unconnected and not has_keys:
            typer.echo(_slack_steps(place))
        if not quiet and sys.stdin.isatty() and not (trust or channel):
            trust, channel, cwd = _interview(place)
        for news in fill_config(place, os.environ, [_checked_id(user, "member") for user in trust or ()]):
            typer.echo(news)
        if cwd:
            path = add_channel(place, _checked_id(channel, "channel"), _directory(cwd))
            invite = "!invite-agent" if door_of(channel) == "switch" else "/invite"
            typer.echo(f"Wrote {path}. Invite the bot to that channel with {invite} @shmobster.")
            if project := recognise(_directory(cwd)):
                typer.echo(f"For this {project.kind} project it proposes `mode: draft` and a `setup`. Read it over.")
    except OSError as error:
        raise SettingsError(f"{error.filename or place.root}: {error.strerror}.") from error
    if not quiet:
        typer.echo(_next_steps(place, added_channel=bool(cwd)))


def _interview(home: Home) -> tuple[list[str], str, Path | None]:
    def members(answer: str) -> list[str]:
        return [_checked_id(user, "member") for user in answer.replace(",", " ").split()]

    typer.echo("\nPress Enter to skip a question.")
    users = None
    if ConfigText(home.config_file).is_blank("trusted_users"):
        users = _ask("Member ids of those who may approve (profile, Copy member ID)", members)
    channel = _ask("A channel's id (channel details, foot of About)", lambda answer: _checked_id(answer, "channel"))
    cwd = _ask("The directory that it works in", _directory) if channel else None
    return users or [], channel or "", cwd


def _ask(question: str, read: Callable[[str], Answer]) -> Answer | None:
    """Ask until the answer can be used. None if it is skipped."""
    while answer := typer.prompt(question, default="", show_default=False).strip():
        try:
            return read(answer)
        except SettingsError as error:
            typer.echo(error)
    return None


def _directory(given: str | Path) -> Path:
    path = Path(os.path.expanduser(given)).resolve()  # noqa: PTH111 (pathlib's raises for an unknown user)
    if not path.is_dir():
        raise SettingsError(f"{path} is not a directory.")
    return path


def _checked_id(text: str, kind: str) -> str:
    with suppress(ValidationError):
        checked: str = TypeAdapter(UserId if kind == "member" else ChannelId).validate_python(text)
        if checked.isupper() or door_of(checked) == "switch":
            return checked
    example = "U012ABCDEF" if kind == "member" else "C012ABCDEF"
    raise SettingsError(f"{text!r} is not a Slack {kind} id. One looks like {example}.")


def _slack_steps(home: Home) -> str:
    manifest = (shipped("config") / "slack-manifest.yaml").read_text("utf-8")
    link = "https://api.slack.com/apps?new_app=1"
    if sys.stdout.isatty():
        link = f"\x1b]8;;{link}&manifest_yaml={quote(manifest)}\x1b\\{link}\x1b]8;;\x1b\\"
    return f"""
To connect Slack:
  1. Open {link}, choose "From a manifest", and paste
     {home.root / "config" / "slack-manifest.yaml"}
  2. Under Basic Information, App-Level Tokens, make one with the scope connections:write.
  3. Under Install App, install it and copy the Bot User OAuth Token.
  4. Put both in {home.keys_file}:
       SLACK_APP_TOKEN=xapp-...
       SLACK_BOT_TOKEN=xoxb-...
  5. Run `shmobster init` again.
For Discord, Teams or Mattermost, put SWITCH_URL and SWITCH_KEY there instead: see docs/switch.md."""


def _next_steps(home: Home, *, added_channel: bool) -> str:
    config = ConfigText(home.config_file)
    steps = []
    if config.is_blank("waterfall"):
        keys = f"one of {', '.join(USUAL_VENDORS)} in {home.keys_file}"
        steps.append(f"Add a model: put {keys}, or start Ollama, and run `shmobster init` again.")
    if config.is_blank("trusted_users"):
        steps.append("Say who may approve: shmobster init --trust U012ABCDEF")
    if not added_channel:
        steps.append("Give a channel a directory: shmobster init --channel C012ABCDEF --cwd ~/src/project")
    steps.append("Check it all with `shmobster doctor`. Then `shmobster serve`, or `shmobster chat` to try it here.")
    return "\nNext:\n" + "\n".join(f"  - {step}" for step in steps)
