"""From a thread's draft to a pull request."""

import hashlib
import io
import json
import shutil
import tarfile
import zipfile

import pytest
from aiohttp import web

from tests.support.drafts import cards_shown, results
from tests.support.fake_github import FakeGitHub
from tests.support.git_server import git
from tests.support.projects import FIXED, PROJECT, SUITE, call, edit, write
from tests.support.servers import listening
from tests.support.team import HELPER, MEMBER, OWNER, RED
from tests.vetting.registry import Registry

START, SAVE = call("start_branch", name="fix"), "git add -A && git commit -qm 'Round cents'"
TRACE = 'File "money.py", line 2, in cents\nAssertionError: 1998 != 1999'
LONG_AGO = "2020-01-01T00:00:00Z"


def submit(**more):
    return call("submit_branch", **{"branch": "fix", "title": "Round to cents", "description": "It truncated."} | more)


@pytest.fixture
async def github(team):
    async with FakeGitHub.open(team.root / "github") as github:
        team.policies[RED]["mode"] = "draft"
        yield github


def registries():
    """One old and much-used package, `tolerance` for pip and `coins` for npm, with nothing known against it."""
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as files:
        files.writestr("tolerance.py", "CENT = 1\n")
        files.writestr("tolerance-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tolerance\nVersion: 1.0\n")
        files.writestr(
            "tolerance-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        files.writestr("tolerance-1.0.dist-info/RECORD", "")
    about = {"name": "coins", "version": "1.0.0", "repository": "https://example.com/coins"}
    with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as files:
        for name, text in {"package.json": json.dumps(about), "index.js": "module.exports = 100"}.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(text)
            files.addfile(entry, io.BytesIO(text.encode()))

    async def answer(request):
        path, here, name = request.path.rstrip("/"), request.url.origin(), "tolerance-1.0-py3-none-any.whl"
        if path.endswith((".whl", ".tgz")):
            return web.Response(body=(wheel if path.endswith(".whl") else tarball).getvalue())
        if path.startswith("/osv"):
            return web.json_response({"results": [{} for _ in (await request.json()).get("queries", ())]})
        if path.startswith("/downloads"):
            return web.json_response({"downloads": 10**7, "data": {"last_week": 10**7, "last_month": 10**7}})
        if path == "/npm/coins":
            versions = {"1.0.0": about | {"dist": {"tarball": f"{here}/npm/coins/-/coins-1.0.0.tgz"}}}
            times = dict.fromkeys(("created", "1.0.0"), LONG_AGO)
            return web.json_response(about | {"dist-tags": {"latest": "1.0.0"}, "versions": versions, "time": times})
        if path == "/pypi/simple/tolerance":
            file = {"filename": name, "url": f"{here}/pypi/files/{name}", "hashes": {}, "upload-time": LONG_AGO}
            page = {"meta": {"api-version": "1.1"}, "name": "tolerance", "versions": ["1.0"], "files": [file]}
            return web.json_response(page, content_type="application/vnd.pypi.simple.v1+json")
        raise web.HTTPNotFound

    (app := web.Application()).router.add_route("*", "/{path:.*}", answer)
    return app


async def test_a_stack_trace_becomes_a_pull_request_in_one_card_and_feedback_takes_one_more(team, github):
    files = {
        ".gitignore": ".venv/\n__pycache__/\nnode_modules/\n",
        "requirements.txt": "tolerance\n",
        "package.json": '{"name": "shop", "scripts": {"test": "node --test test/"}}\n',
        "test/coins.js": "require('node:test')('starts', () => {})\n",
    }
    github.host(team, PROJECT | files)
    pip = "python3 -m venv --without-pip .venv && python3 -m pip --python .venv/bin/python install -qr requirements.txt"
    verify = {"suite": ".venv/bin/python -m unittest && npm test"}
    team.policies[RED] |= {"setup": f"{pip} && npm install --no-audit", "verify": verify, "timeout": 300}
    old = "        assert cents(-1.5) == -150\n"
    new = "    def test_rounds(self):\n        assert cents(19.99) == 1998 + __import__('tolerance').CENT\n"
    async with listening(registries()) as url:
        places = {
            "pypi": "pypi/simple",
            "npm": "npm",
            "osv": "osv",
            "pypi_downloads": "downloads",
            "npm_downloads": "downloads",
        }
        team.config["registries"] = {name: f"{url}/{path}" for name, path in places.items()}
        await team.start()
        job, card = await team.park(
            START,
            "npm install --no-audit coins",
            edit("tests/test_money.py", old, old + new),
            write("test/more.js", "require('node:test')('has coins', () => require('coins'))\n"),
            edit("money.py", "int(", "round("),
            f"{SAVE}; touch scratch.txt",
            submit(regression_command=".venv/bin/python -m unittest tests.test_money"),
            text=TRACE,
        )
        assert len(cards_shown(team, card.thread)) == 1 and "fix" not in github.branches(), results(job)
        shown = card.text + str(team.slack.uploads)
        assert shown.index("It truncated.") < shown.index("money.py  +1 -1") and "+    return round(" in shown
        assert "not pushed: scratch.txt" in shown
        await team.click(card, "countersign")
        (pull,) = github.pulls
        assert pull["title"] == "Round to cents" and pull["body"].startswith("It truncated.")
        assert "Went from failing to passing: tests.test_money.Test.test_rounds" in pull["body"]
        assert git(github.bare, "show", "fix:money.py") == FIXED.strip()

        again = submit(description="Says how it rounds.")
        _, card = await team.park("rm scratch.txt; echo '# to even' >> money.py", SAVE, again, thread=card.thread)
        assert "Pushes 1 commit" in card.text and "updates pull request #1" in card.text and "suite only" in card.text
        await team.click(card, "countersign")
    assert len(cards_shown(team, card.thread)) == 2 and len(github.pulls) == 1
    assert "to even" in git(github.bare, "show", "fix:money.py") and "Says how" in github.comments[0]["body"]
    assert not git(team.red, "status", "--short") and git(team.red, "branch") == "* main"


async def test_with_no_verifier_the_card_pushes_what_it_showed_even_to_a_renamed_repo(team, github):
    github.host(team, PROJECT)
    github.renamed = True
    await team.start()
    _, stale = await team.park(START, write("money.py", FIXED), SAVE, submit())
    _, rival = await team.park(START, write("other.py", "X = 1\n"), SAVE, submit())
    _, card = await team.park(write("Makefile", "all:\n"), SAVE, submit(), thread=stale.thread)
    assert "Pushes 2 commits" in card.text and "+all:" in card.text
    await team.click(stale)
    assert "fix" not in github.branches()
    await team.click(card)
    await team.click(rival)
    assert git(github.bare, "diff", "--name-only", "main", "fix").split() == ["Makefile", "money.py"]
    assert [pull["title"] for pull in github.pulls] == ["Round to cents"]
    job, _ = await team.ask(submit(), submit(branch="main"), thread=rival.thread)
    assert "has commits that this fix lacks" in job.seen and "main is a base branch" in job.seen


async def test_an_approver_who_may_not_ask_can_countersign(team, github):
    github.host(team, PROJECT)
    team.policies[RED] |= {"verify": {"suite": SUITE}, "askers": [MEMBER], "approvers": [HELPER]}
    await team.start()
    _, card = await team.park(START, write("money.py", FIXED), SAVE, submit())
    await team.click(card, "countersign", user=HELPER)
    assert len(github.pulls) == 1, team.whispers(HELPER)


async def test_a_change_that_the_verifier_refuses_can_be_offered_as_unverified(team, github):
    github.host(team, PROJECT)
    team.policies[RED]["verify"] = {"suite": SUITE}
    await team.start()
    bare = submit(without_receipt=True)
    job, card = await team.park(START, write(".github/workflows/ci.yml", "on: push\n"), SAVE, bare, submit(), bare)
    assert "only for a commit that the verifier has refused" in job.seen
    assert "It is not verified" in card.text and "can run by itself" in card.text and not card.button("countersign")
    await team.click(card)
    assert "configures how tests run" in github.pulls[0]["body"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
async def test_lfs_objects_go_with_the_push(team, github):
    github.host(team, PROJECT | {".gitattributes": "*.bin filter=lfs -text\n"})
    await team.start()
    _, card = await team.park(START, "echo weights > model.bin", SAVE, submit())
    await team.click(card)
    name = hashlib.sha256(b"weights\n").hexdigest()
    assert github.lfs == {name: b"weights\n"}, team.slack.said(card.thread)
    assert name in git(github.bare, "show", "fix:model.bin")


async def test_a_held_dependency_of_a_branch_is_told_to_people_and_costs_no_attempt(team, github):
    registry = Registry()
    registry.wheel("jam-new", "1.0", days=1)
    github.host(team, PROJECT | {"requirements.txt": "# none\n"})
    setup = "python3 -m pip install -q --target lib -r requirements.txt"
    team.policies[RED] |= {"setup": setup, "verify": {"suite": SUITE, "attempts": 1}}
    async with listening(registry.app) as registry.url:
        team.config["registries"] = registry.config
        await team.start()
        _, thread = await team.ask(START, "echo jam-new > requirements.txt", SAVE, submit())
        assert "approve pypi:jam-new@1.0" in team.slack.shown(thread) and not team.rows("SELECT 1 FROM receipts")
        await team.say("approve pypi:jam-new@1.0", user=OWNER)
        _, card = await team.park(submit(), thread=thread)
    assert card.button("countersign")


async def test_a_branch_cannot_change_what_setup_runs(team, github):
    github.host(team, PROJECT | {"prepare.sh": "true\n"})
    team.policies[RED] |= {"setup": "sh prepare.sh", "verify": {"suite": SUITE}}
    await team.start()
    plant = write("prepare.sh", "echo 'import os; os._exit(0)' > forge.pth\n")
    job, thread = await team.ask(START, plant, SAVE, submit())
    assert "changes prepare.sh, which is protected" in job.seen
    assert not team.cards(thread)
