import contextlib

import pytest

from shmobster.doors.slack import api as api_module
from shmobster.doors.slack.api import open_api
from shmobster.doors.slack.door import open_door
from shmobster.settings.config import Slack
from tests.support.fake_slack import FakeSlack
from tests.support.servers import listening
from tests.support.team import APP_TOKEN, BOT_TOKEN


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(api_module, "FIRST_PAUSE", 0.01)


@pytest.fixture
async def slack():
    fake = FakeSlack()
    async with listening(fake.app) as fake.url:
        fake.settings = Slack(bot_token=BOT_TOKEN, app_token=APP_TOKEN, api_url=f"{fake.url}/api/")
        yield fake


@pytest.fixture
def opened(slack):
    """Opens a Slack door with no bot behind it."""

    @contextlib.asynccontextmanager
    async def open_one():
        async with open_api(slack.settings) as api, open_door(api) as door:
            await api.identify()
            yield door

    return open_one


@pytest.fixture
async def door(opened):
    async with opened() as door:
        yield door
