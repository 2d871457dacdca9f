import pytest

from tests.support.team import Team


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def team(tmp_path):
    async with Team.open(tmp_path) as opened:
        yield opened
