import pytest

from tests.support.mcp_servers import BareTracker
from tests.support.team import RED

TOKEN = "plum-pudding-tracker-key"


@pytest.fixture(autouse=True)
def patient_first_turn(monkeypatch):
    """However busy the machine is, a first turn gets the definitions."""
    monkeypatch.setattr("shmobster.features.mcp.catalogue.FIRST_WAIT_SECONDS", 300)


@pytest.fixture
async def tracker(team):
    async with BareTracker.open() as opened:
        team.config["mcp_servers"] = {"tracker": {"url": opened.url, "token": TOKEN}}
        team.policies[RED]["mcp"] = {"tracker": {"reads": ["list_issues"], "changes": ["close_issue"]}}
        yield opened


def offered(job):
    tools = (tool["function"] for tool in job.requests[0]["tools"])
    return {tool["name"]: tool for tool in tools if "__" in tool["name"]}


def last_result(job):
    return [message["content"] for message in job.requests[-1]["messages"] if message["role"] == "tool"][-1]
