import socket

import pytest
from aiohttp import web

from tests.agent.test_steering import results, tool
from tests.support.servers import listening
from tests.support.team import HELPER, RED

PAGE = "<title>Guide</title><script>var unseen</script><p>Prune the <b>quince</b> in winter.</p><pre>a\n  b</pre>"


@pytest.fixture
async def site(team):
    """Serves as a web server and as a company's proxy, and notes what it is asked for."""
    hits = []

    async def serve(request):
        hits.append(str(request.url))
        if to := {"/moved": "/guide", "/away": "http://other.example.test/guide"}.get(request.path):
            raise web.HTTPFound(to)
        return web.Response(text=PAGE, content_type="text/html")

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    team.policies[RED] |= {"tools": ["web"], "mode": "read-only", "approvers": [HELPER]}
    async with listening(app) as url:
        yield url, hits


def names_lead_to(monkeypatch, address):
    """Answer look-ups of made-up names, so that none leaves this machine."""
    usual = socket.getaddrinfo

    def look_up(host, *rest, **more):
        if not str(host).endswith(".test"):
            return usual(host, *rest, **more)
        if address is None:
            raise socket.gaierror
        return usual(address, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


async def test_a_pasted_link_is_read_once_when_a_trusted_user_approves(team, site, monkeypatch):
    proxy, hits = site
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names_lead_to(monkeypatch, None)
    await team.start()
    url = "http://docs.example.test/moved"
    job, card = await team.park(tool("read_link", url=url), text=f"see ({url}).")
    await team.click(card, user=HELPER)
    assert url in card.text and not hits
    await team.click(card)
    await team.click(card)
    assert hits == [url, "http://docs.example.test/guide"]
    assert r"Guide\nPrune the quince in winter.\na\n  b" in job.seen and "unseen" not in job.seen

    unpasted = [tool("read_link", url=other) for other in (f"{url}?data=secret", "http://docs.example.test")]
    job, _ = await team.ask(*unpasted, thread=card.thread)
    assert all("nobody has pasted" in result for result in results(job)[-2:])
    away = "http://docs.example.test/away"
    job, card = await team.park(tool("read_link", url=away), text=away)
    await team.click(card)
    assert "another site" in job.seen and hits[-1] == away


async def test_no_link_leads_to_a_private_address_and_the_tool_is_optional(team, site, monkeypatch):
    url, hits = site
    monkeypatch.setenv("no_proxy", "*")
    names_lead_to(monkeypatch, "127.0.0.1")
    await team.start()
    job, thread = await team.ask(tool("read_link", url=url), text=url)
    assert "not a public host" in job.seen and not team.cards(thread)
    named = url.replace("127.0.0.1", "inside.example.test")
    job, card = await team.park(tool("read_link", url=named), text=named)
    await team.click(card)
    assert "not a public host" in job.seen and not hits
    team.policies[RED]["tools"] = []
    team.save()
    job, _ = await team.ask(tool("read_link", url=named), thread=card.thread)
    assert "There is no tool" in results(job)[-1]


async def test_a_link_to_another_repo_gets_no_card_and_no_redirect_leads_to_one(team):
    hits = []

    async def serve(request):
        hits.append(request.path)
        raise web.HTTPFound("/acme/vault")

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with listening(app) as url:
        team.config["github"] = {"url": url}
        team.policies[RED] |= {"tools": ["web"], "github_repos": ["acme/shop"]}
        await team.start()
        links = [f"{url}/{path}" for path in ("acme/vault", "raw/acme/vault/main/a", "api/v3/repos/acme/vault")]
        job, _ = await team.ask(*(tool("read_link", url=link) for link in links), text=" ".join(links))
        assert ["acme/vault is not in" in result for result in results(job)] == [True] * 3
        job, card = await team.park(tool("read_link", url=f"{url}/acme/shop"), text=f"{url}/acme/shop")
        await team.click(card)
    assert hits == ["/acme/shop"] and "acme/vault is not in" in job.seen
