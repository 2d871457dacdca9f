"""What `shmobster doctor` asks of Slack."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import yaml

from shmobster.doors.slack.api import Api, RefusedError, open_api
from shmobster.doors.slack.people import is_outside
from shmobster.doors.slack.wire import is_channel, is_group, is_user
from shmobster.errors import DoorError
from shmobster.settings.config import Config
from shmobster.settings.fields import is_a_name
from shmobster.settings.policy import Policy

_SECONDS = 15
_LOOKUP_SECONDS = 90
_AT_ONCE = 8
_REFUSALS = {
    "channel_not_found": "Slack shows the bot no such channel. Check the id; if it is private, /invite the bot there.",
    "user_not_found": 'Slack knows no such person. A profile\'s menu has "Copy member ID".',
    "no_such_subteam": 'Slack knows no such user group. A group\'s menu has "Copy group ID".',
}
# The bot works without these.
_OPTIONAL_SCOPES = {
    "usergroups:read": "user groups in `approvers` and `askers`. Update the app from {manifest}, and reinstall it",
    "assistant:write": 'Slack\'s own status and stop button. See "Status and stop button" in docs/slack.md',
}


@dataclass
class Findings:
    """Each problem with its fix, and what is merely worth knowing."""

    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


async def check_slack(config: Config, policies: Iterable[Policy], manifest: Path) -> Findings:
    """Check the tokens, the scopes, and each id in the settings. It posts nothing."""
    assert config.slack is not None
    found = Findings()
    async with open_api(config.slack) as api:
        for check in (api.socket_url, lambda: _check_scopes(api, manifest, found)):
            try:
                with anyio.fail_after(_SECONDS):
                    await check()
            except DoorError as error:
                found.problems.append(str(error))
            except TimeoutError:
                found.problems.append(f"Slack did not answer in {_SECONDS} s. Check the network and `slack.api_url`.")
        ids = _ids_in(config, policies)
        _check_names(ids, found)
        if api.is_identified:
            await _check_ids(api, ids, found)
    return Findings(list(dict.fromkeys(found.problems)), found.notes)


async def _check_scopes(api: Api, manifest: Path, found: Findings) -> None:
    headers = {name.lower(): value for name, value in (await api.identify()).headers.items()}
    if "x-oauth-scopes" not in headers:
        return
    granted = {scope.strip() for scope in headers["x-oauth-scopes"].split(",")}
    for scope, gain in _OPTIONAL_SCOPES.items():
        if scope not in granted:
            found.notes.append(f"The scope {scope} would add {gain.format(manifest=manifest)}.")
    listed = yaml.safe_load(manifest.read_bytes())["oauth_config"]["scopes"]["bot"]
    if missing := [scope for scope in listed if scope not in granted and scope not in _OPTIONAL_SCOPES]:
        found.problems.append(
            f"The Slack app lacks the scopes {', '.join(missing)}. "
            f"Paste {manifest} into its App Manifest page, then reinstall the app."
        )


def _ids_in(config: Config, policies: Iterable[Policy]) -> dict[str, list[str]]:
    """Each id in the settings, with the keys that name it."""
    named = [(user, "trusted_users") for user in config.trusted_users]
    named += [(config.operator_channel, "operator_channel")] if config.operator_channel else []
    for policy in policies:
        named.append((policy.id, "id"))
        named += [(one, key) for key in ("approvers", "askers", "read_channels") for one in getattr(policy, key)]
        named += [(alert.source, "alerts") for alert in policy.alerts]
    keys: dict[str, list[str]] = {}
    for one, key in dict.fromkeys(named):
        keys.setdefault(one, []).append(key)
    return keys


def _check_names(keys: Mapping[str, list[str]], found: Findings) -> None:
    """Find each channel that is given by something other than its id, which no event from Slack would match."""
    fix = "is not a Slack channel's id. That is at the foot of the channel's About tab"
    for one in keys:
        if is_a_name(one):
            if "read_channels" in keys[one]:
                found.problems.append(f"{one}, in `read_channels`, {fix}.")
            if "operator_channel" in keys[one] and not is_user(one):
                found.problems.append(f"{one}, in `operator_channel`, {fix}.")
            if "id" in keys[one] and one != "terminal":
                found.notes.append(f"Only `shmobster chat` uses the policy of {one}, which {fix}.")


async def _check_ids(api: Api, keys: Mapping[str, list[str]], found: Findings) -> None:
    turn = anyio.Semaphore(_AT_ONCE)
    results = {one: Findings() for one in keys}

    async def check(one: str, look_up: Callable[[Api, str, list[str]], Awaitable[Findings]]) -> None:
        try:
            async with turn:
                results[one] = await look_up(api, one, keys[one])
        except RefusedError as error:
            results[one].problems.append(_REFUSALS.get(error.code, str(error)))
        except DoorError as error:
            results[one].problems.append(str(error))

    async with anyio.create_task_group() as checks:
        for is_kind, look_up in ((is_channel, _channel), (is_group, _group), (is_user, _user)):
            for one in filter(is_kind, keys):
                checks.start_soon(check, one, look_up)
    for one, result in results.items():
        subject = f"{one}, in {' and '.join(f'`{key}`' for key in keys[one])}"
        found.problems += [f"{subject}: {problem}" for problem in result.problems]
        found.notes += [f"{subject}: {note}" for note in result.notes]


async def _channel(api: Api, channel: str, _keys: list[str]) -> Findings:
    found = (await api.call("conversations.info", {"channel": channel}, timeout=_LOOKUP_SECONDS))["channel"]
    if found.get("is_archived"):
        return Findings(["This channel is archived. Unarchive it, or take it out of the settings."])
    if not found.get("is_member") and not found.get("is_im"):
        return Findings([f"The bot is not in #{found.get('name')}. Type `/invite @{(await api.me()).name}` there."])
    return Findings()


async def _group(api: Api, group: str, _keys: list[str]) -> Findings:
    found = await api.call("usergroups.users.list", {"usergroup": group}, timeout=_LOOKUP_SECONDS)
    return Findings(notes=[] if found.get("users") else ["This user group has no members now."])


async def _user(api: Api, user: str, keys: list[str]) -> Findings:
    found = (await api.call("users.info", {"user": user}, timeout=_LOOKUP_SECONDS))["user"]
    approves = "trusted_users" in keys or "approvers" in keys
    if found.get("deleted"):
        return Findings(["This account is deactivated. Take it out of the settings."])
    if approves and found.get("is_bot"):
        return Findings(["This is a bot, and bots never approve. Name a person."])
    if "alerts" in keys and not found.get("is_bot"):
        return Findings(["This is a person, and only an app's posts are alerts. Name the app's bot."])
    if approves and is_outside(found, await api.me()):
        return Findings(notes=["This person can approve, and is a guest or from another company."])
    return Findings()
