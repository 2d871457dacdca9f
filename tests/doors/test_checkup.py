from pathlib import Path

import yaml

from shmobster.doors.slack.checkup import check_slack
from tests.support.team import APP_TOKEN, BLUE, BOT_TOKEN, RED

MANIFEST = Path(__file__).parents[2] / "config/slack-manifest.yaml"
SCOPES = yaml.safe_load(MANIFEST.read_text())["oauth_config"]["scopes"]["bot"]


async def test_a_sound_app_has_no_problems(slack):
    slack.scopes = ",".join(SCOPES)
    assert await check_slack(slack.settings, MANIFEST, [RED, "terminal"]) == []
    assert slack.count("conversations.info") == 1 and not slack.writes


async def test_each_bad_token_is_named(slack):
    slack.bad_tokens = {BOT_TOKEN, APP_TOKEN}
    app, bot = await check_slack(slack.settings, MANIFEST, [RED])
    assert "connections:write" in app and "OAuth & Permissions" in bot


async def test_missing_scopes_and_channels_come_with_their_fix(slack):
    slack.scopes, slack.not_joined = ",".join(set(SCOPES) - {"files:read"}), {BLUE}
    scopes, channel = await check_slack(slack.settings, MANIFEST, [RED, BLUE])
    assert "scopes files:read." in scopes and "reinstall" in scopes
    assert BLUE in channel and "/invite @bot" in channel
