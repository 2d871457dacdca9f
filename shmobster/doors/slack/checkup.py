"""What `shmobster doctor` asks of Slack."""

from collections.abc import Iterable
from pathlib import Path

import anyio
import yaml

from shmobster.doors.slack.api import Api, RefusedError, open_api
from shmobster.errors import DoorError
from shmobster.settings.config import Slack

_SECONDS = 15
_AT_ONCE = 8


async def check_slack(slack: Slack, manifest: Path, channels: Iterable[str] = ()) -> list[str]:
    """Each problem with the tokens, the scopes or the bot's place in `channels`, with its fix. It posts nothing."""
    problems: list[str] = []
    async with open_api(slack) as api:
        for check in (api.socket_url, lambda: _check_scopes(api, manifest)):
            try:
                with anyio.fail_after(_SECONDS):
                    await check()
            except DoorError as error:
                problems.append(str(error))
            except TimeoutError:
                problems.append(f"Slack did not answer in {_SECONDS} s. Check the network and `slack.api_url`.")
        if api.is_identified:
            problems += await _absences(api, [channel for channel in channels if channel[:1] in "CGD"])
    return list(dict.fromkeys(problems))


async def _check_scopes(api: Api, manifest: Path) -> None:
    headers = {name.lower(): value for name, value in (await api.identify()).headers.items()}
    if "x-oauth-scopes" not in headers:
        return
    granted = {scope.strip() for scope in headers["x-oauth-scopes"].split(",")}
    needed = yaml.safe_load(manifest.read_bytes())["oauth_config"]["scopes"]["bot"]
    if missing := [scope for scope in needed if scope not in granted]:
        raise DoorError(
            f"The Slack app lacks the scopes {', '.join(missing)}. "
            f"Paste {manifest} into its App Manifest page, then reinstall the app."
        )


async def _absences(api: Api, channels: list[str]) -> list[str]:
    problems: dict[str, str] = {}
    turn = anyio.Semaphore(_AT_ONCE)

    async def check(channel: str) -> None:
        try:
            async with turn:
                found = (await api.call("conversations.info", {"channel": channel}, timeout=90))["channel"]
        except DoorError as error:
            unknown = isinstance(error, RefusedError) and error.code == "channel_not_found"
            advice = "Slack shows the bot no such channel. Check the id; if it is private, /invite the bot there."
            problems[channel] = f"Channel {channel}: {advice if unknown else error}"
            return
        if found.get("is_archived"):
            problems[channel] = f"Channel {channel} is archived. Unarchive it, or remove its policy file."
        elif not found.get("is_member") and not found.get("is_im"):
            name = (await api.me()).name
            problems[channel] = f"The bot is not in #{found.get('name')} ({channel}). Type `/invite @{name}` there."

    async with anyio.create_task_group() as checks:
        for channel in channels:
            checks.start_soon(check, channel)
    return [problems[channel] for channel in channels if channel in problems]
