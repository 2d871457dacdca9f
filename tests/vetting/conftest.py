import pytest

from tests.support.servers import listening
from tests.vetting.registry import Registry


@pytest.fixture
async def registry(team):
    served = Registry()
    async with listening(served.app) as served.url:
        team.config["registries"] = served.config
        yield served
        await team.kill()
