from pathlib import Path

import yaml

from shmobster.doors.slack.checkup import check_slack
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from tests.support.team import APP_TOKEN, BLUE, BOT_TOKEN, HELPER, MEMBER, OWNER, RED

MANIFEST = Path(__file__).parents[2] / "config/slack-manifest.yaml"
SCOPES = yaml.safe_load(MANIFEST.read_text())["oauth_config"]["scopes"]["bot"]


async def check(slack, *channels, **keys):
    policies = [Policy(id=channel, cwd=Path(), **keys) for channel in channels]
    return await check_slack(Config(slack=slack.settings, trusted_users=[OWNER]), policies, MANIFEST)


async def test_a_sound_app_has_no_problems(slack):
    slack.scopes = ",".join([*SCOPES, "assistant:write"])
    found = await check(slack, RED, "terminal")
    assert found.problems == found.notes == []
    assert slack.count("conversations.info") == 1 and not slack.writes


async def test_an_app_without_the_optional_scopes_is_sound_and_is_told_what_they_add(slack):
    slack.scopes = ",".join(set(SCOPES) - {"usergroups:read"})
    found = await check(slack, RED)
    groups, status = found.notes
    assert not found.problems and "user groups in `approvers`" in groups and "stop button" in status


async def test_each_bad_token_is_named(slack):
    slack.bad_tokens = {BOT_TOKEN, APP_TOKEN}
    app, bot = (await check(slack, RED)).problems
    assert "connections:write" in app and "OAuth & Permissions" in bot


async def test_missing_scopes_and_channels_come_with_their_fix(slack):
    slack.scopes, slack.not_joined = ",".join(set(SCOPES) - {"files:read"}), {BLUE}
    scopes, channel = (await check(slack, RED, BLUE)).problems
    assert "scopes files:read." in scopes and "reinstall" in scopes
    assert BLUE in channel and "/invite @bot" in channel


async def test_each_id_in_the_settings_is_checked(slack):
    slack.users = {OWNER: {"deleted": True}, HELPER: {"is_restricted": True}}
    slack.groups, slack.not_joined = {"SONCALL001": [MEMBER]}, {BLUE}
    approvers = [HELPER, "UBOT000002", "SONCALL001", "SMISTYPED1"]
    found = await check(slack, RED, approvers=approvers, askers=["members", "B012ALERTS"], read_channels=[BLUE])
    gone, bot, group, channel = found.problems
    assert f"{OWNER}, in `trusted_users`" in gone and "deactivated" in gone
    assert "bots never approve" in bot
    assert "SMISTYPED1, in `approvers`: Slack knows no such user group" in group
    assert f"{BLUE}, in `read_channels`" in channel
    assert [HELPER in note and "guest" in note for note in found.notes] == [True]


async def test_a_name_in_place_of_an_id_is_pointed_out(slack):
    found = await check(slack, "ops", read_channels=["general"], alerts=[{"from": MEMBER}])
    name, person = found.problems
    assert "general, in `read_channels`, is not a Slack channel's id" in name
    assert "only an app's posts are alerts" in person
    assert ["`shmobster chat` uses the policy of ops" in note for note in found.notes] == [True]
