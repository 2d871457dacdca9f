"""From a card to the wire: only the refs and commits that it showed reach GitHub."""

import subprocess
from types import SimpleNamespace

import pytest

from shmobster.grant import Grant, NewCommits, RefUpdate
from shmobster.proxy.request import Origin, Request
from shmobster.proxy.rules.packs import objects_in
from tests.proxy.test_github import hub  # noqa: F401
from tests.support.git_server import TOKEN, GitServer, commit, git
from tests.support.team import OWNER, RED, request_id


@pytest.fixture
async def shop(team, tmp_path):
    (root := tmp_path / "hub").mkdir()
    async with GitServer.open(root) as server:
        bare = server.create("acme/shop")
        git(team.red, "clone", "-q", str(bare), ".")
        git(team.red, "remote", "set-url", "origin", f"{server.url}/acme/shop.git")
        team.config["github"] = {"url": server.url}
        team.policies[RED] |= {"github_repos": ["acme/shop"], "credentials": {"GH_TOKEN": TOKEN}}
        await team.start()
        thread = await team.say("jobs")  # one thread, since another could not switch its branch

        async def approve(*steps, option=""):
            _, card = await team.park(list(steps), thread=thread)
            await team.say(f"approve {request_id(card)} {option}", user=OWNER, thread=card.thread)
            refs = git(bare, "for-each-ref", "--format=%(refname:short)").split()
            return SimpleNamespace(card=card.text, said=team.slack.said(card.thread), refs=refs)

        yield SimpleNamespace(approve=approve, bare=bare)


async def test_code_pushes_only_what_its_card_shows(team, shop):
    (team.red / "release.sh").write_text(
        'cd "$(dirname "$0")"\ndate > v; git add v; git commit -m Release\ngit tag -m One v1\n'
        'git push origin HEAD v1\nname=other; git push origin "HEAD:refs/heads/$(echo $name)"\n'
    )
    done = await shop.approve("sh release.sh")
    assert "branch `main` of acme/shop" in done.card and "release.sh has a push that this card cannot" in done.card
    assert done.refs == ["main", "v1"], done.said

    (team.red / "tool.py").write_text("import os; exit(os.system('git push origin HEAD:refs/heads/tool') > 0)")
    done = await shop.approve("python3 tool.py")
    assert "tool" not in done.refs and "approve ID with push" in done.said
    assert "tool" in (await shop.approve("python3 tool.py", option="with push")).refs


async def test_a_card_that_commits_and_pushes_sends_that_commit_and_no_other(team, shop):
    (team.red / ".env").write_text("DB=plum and quince\n")
    steps = "git checkout -b fix && git rm README.md && git add -A", "git commit -m Mend", "git push -u origin HEAD"
    done = await shop.approve(*steps, "git tag -m One v1 && git push origin v1")
    assert done.refs == ["fix", "main", "v1"] and "-hello" in done.card, done.said

    done = await shop.approve("git checkout -b next v1 && git commit --allow-empty -m Next && git push origin next")
    assert "next" in done.refs, done.said
    await shop.approve("git commit --amend --allow-empty -m Better && git push -f origin next")
    assert git(shop.bare, "log", "-1", "--format=%s", "next") == "Better"

    (team.red / "more.py").write_text("import os; os.system('git commit --allow-empty -m Unseen')")
    done = await shop.approve("git commit --allow-empty -m Seen && python3 more.py && git push origin next")
    assert "did not show" in done.said and git(shop.bare, "log", "-1", "--format=%s", "next") == "Better"


async def test_a_new_commit_must_have_the_cards_parent_and_content(bench, hub):  # noqa: F811
    async def notes(base, tree):
        shown = (RefUpdate("acme/shop", "refs/heads/fix", "", NewCommits((base,), (tree,))),)
        grant = Grant(True, git_config=True, network=True, credentials=("GH_TOKEN",), pushes=shown)
        return (await bench.read("git push -o note origin HEAD:refs/heads/fix", grant=grant)).notes

    git(hub.shop, "config", "receive.advertisePushOptions", "true")
    commit(bench.cwd, {"a": "new"})
    parent, older, tree, other = git(bench.cwd, "rev-parse", "@~", "@~2", "@^{tree}", "@~^{tree}").split()
    assert "did not show" in (await notes(parent, other))[0] and "did not show" in (await notes(older, ""))[0]
    assert not await notes(parent, tree) and git(hub.shop, "show", "fix:a") == "new"


@pytest.mark.parametrize("options", [[], ["--delta-base-offset"]])
async def test_commits_are_read_from_a_pack_also_as_deltas(tmp_path, options):
    for number in range(4):
        commit(tmp_path, {"a": str(number)}, " ".join(map(str, range(500))))
    argv = ["git", "pack-objects", "-q", "--all", "--stdout", *options]
    pack = subprocess.run(argv, cwd=tmp_path, input=b"", capture_output=True).stdout
    pieces = (pack[at : at + 7] for at in range(0, len(pack), 7))

    async def more():
        return next(pieces, b"")

    request = Request(Origin("https", "github.com", 443), "POST", "/", [], more)
    found = [" ".join((name, one.tree, *one.links)) async for name, one in objects_in(request, 0, 40)]
    assert sorted(found) == sorted(map(str.strip, git(tmp_path, "log", "--format=%H %T %P").splitlines()))
    assert len(pack) < 2500  # so three of the four were deltas
