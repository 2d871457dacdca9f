"""Real git against a server that wants the channel's token."""

import pytest

from tests.support.git_server import TOKEN, GitServer, git
from tests.support.team import RED


@pytest.fixture
async def server(team):
    (team.root / "served").mkdir()
    async with GitServer.open(team.root / "served") as opened:
        team.config["github"] = {"url": opened.url, "api_url": f"{opened.url}/api/v3"}
        team.policies[RED] |= {"github_repos": ["acme/red"], "credentials": {"GH_TOKEN": TOKEN}}
        yield opened


async def test_a_team_clones_reads_and_pushes_its_own_repo_and_no_other(team, server):
    bare = server.create("acme/red")
    server.create("acme/blue")
    await team.start()
    await team.click((await team.park("git clone git@github.com:acme/red.git"))[1])
    job, thread = await team.ask("cd red && git ls-remote | cut -f2")
    assert "refs/heads/main" in job.seen
    assert not team.cards(thread)
    await team.click((await team.park("cd red && git commit --allow-empty -m Pushed && git push"))[1])
    assert git(bare, "log", "-1", "--format=%s") == "Pushed"
    _, thread = await team.ask(f"git clone {server.url}/acme/blue.git")
    assert not team.cards(thread)
    assert not [path for path in server.requests if "blue" in path]


async def test_an_allowed_push_gets_the_token_and_the_repos_hooks_do_not(team, server):
    bare = server.create("acme/red")
    git(team.red, "clone", "-q", str(bare), ".")
    git(team.red, "remote", "set-url", "origin", f"{server.url}/acme/red.git")
    git(team.red, "commit", "--allow-empty", "-m", "Pushed")
    git(team.red, "config", "credential.helper", "!env > seen-by-helper")
    hook = team.red / ".git/hooks/pre-push"
    hook.write_text("#!/bin/sh\nenv > seen-by-hook\n")
    hook.chmod(0o755)
    team.policies[RED]["allow"] = ["git push *"]
    await team.start()
    await team.ask("git push origin main")
    assert git(bare, "log", "-1", "--format=%s") == "Pushed"
    assert not list(team.red.glob("seen-*"))
