import re

import pytest

from tests.support.fake_github import FakeGitHub
from tests.support.git_server import TOKEN, commit, git
from tests.support.projects import FIXED, HALF_FIXED, PROJECT, REGRESSION, REPRO, SUITE, call, write
from tests.support.servers import until
from tests.support.team import BLUE, MEMBER, OWNER, RED, request_id

SUBMIT = call("submit_branch", branch="fix", regression_command=REPRO)


@pytest.fixture
async def github(team):
    async with FakeGitHub.open(team.root / "github") as github:
        github.host(team, PROJECT)
        team.policies[RED] |= {"verify": {"suite": SUITE}, "allow": ["python3 -m unittest *"]}
        yield github


def propose(team, code=FIXED):
    git(team.red, "checkout", "-qB", "fix")
    commit(team.red, {"money.py": code, **REGRESSION}, "Round cents")
    return git(team.red, "rev-parse", "fix")


async def verified(team, thread=None):
    thread = await team.say(f"verify fix with `{REPRO}`", thread=thread)
    assert team.cards(thread), team.slack.said(thread)
    return team.cards(thread)[-1]


def receipts(team):
    return [row["id"] for row in team.rows("SELECT id FROM receipts ORDER BY seq")]


async def test_a_failed_fix_is_sent_back_and_only_an_approver_lands_the_one_that_passes(team, github):
    team.policies[RED] |= {"allow_edits": ["**"], "allow": ["python3 -m unittest *", "git add *", "git commit *"]}
    await team.start()
    save = "git add -A && git commit -m 'Round cents'"
    job, card = await team.park(
        call("start_branch", name="fix"),
        [write("money.py", HALF_FIXED), *(write(*file) for file in REGRESSION.items()), save],
        SUBMIT,
        [write("money.py", FIXED), save],
        SUBMIT,
    )
    first, second = receipts(team)
    assert "assert cents(-1.5) == -150" in job.seen and "Attempts left: 2" in job.seen
    said = team.slack.said(card.thread)
    assert f"Receipt {first}: failed" in said and f"Supersedes receipt {first}" in said
    assert [row[0] for row in team.rows("SELECT outcome FROM ledger WHERE kind = 'receipt'")] == ["fail", "pass"]

    await team.click(card, "countersign", user=MEMBER)
    await team.say(f"countersign {second}", user=OWNER, thread=card.thread, bot_id="B2")
    await team.say(f"countersign {second}", user=OWNER, channel=BLUE)
    await team.say(f"countersign {first}", user=OWNER, thread=card.thread)
    assert "only a passing receipt" in team.slack.said(card.thread)
    assert "fix" not in github.branches() and not github.pulls

    await team.say(f"countersign {second}", user=OWNER, thread=card.thread)
    await team.click(card, "countersign")
    (pull,) = github.pulls
    assert git(github.bare, "show", "fix:money.py") == FIXED.strip()
    assert all(text in pull["body"] for text in (second, github.branches()["fix"], OWNER, "Ran 3 tests", "<details>"))
    assert pull["html_url"] in team.slack.said(card.thread) and TOKEN not in team.slack.said(card.thread)


async def test_a_persons_failed_branch_goes_to_the_model_for_a_bounded_number_of_attempts(team, github):
    propose(team, HALF_FIXED)
    team.policies[RED]["verify"]["attempts"] = 2
    await team.start()
    job = team.vendors.job(SUBMIT, SUBMIT)
    await team.say(f"verify fix with {REPRO} -k Test -k {job.key}")
    assert "assert cents(-1.5) == -150" in str(job.requests[0]["messages"])
    assert len(receipts(team)) == 2 and "all 2 attempts are used" in job.seen


async def test_a_command_that_the_policy_does_not_cover_waits_and_gets_no_credentials(team, github):
    propose(team)
    await team.start()
    thread = await team.say(f"verify fix with echo length-${{#GH_TOKEN}}; sh -c '{REPRO}'")
    (card,) = team.cards(thread)
    await team.say(f"countersign {request_id(card)}", user=OWNER)
    assert not receipts(team)
    await team.click(card)
    assert re.findall(r"length-\d+", str(team.slack.uploads)) == ["length-0"] * 2


async def test_a_secret_is_refused_even_if_a_later_commit_removes_it(team, github):
    propose(team, f"KEY = 'ghp_{'aB3dE5gH7jK9' * 3}'\n")
    propose(team)
    await team.start()
    assert "adds what looks like a secret" in team.slack.said(await team.say(f"verify fix with {REPRO}"))


async def test_a_sentence_that_begins_with_verify_goes_to_the_model(team):
    await team.start()
    for text in ("verify this with kubectl", "Verify staging with the team"):
        job, thread = await team.ask(text=text)
        assert job.answer in team.slack.said(thread)


async def test_a_crash_after_verifying_does_not_attach_the_receipt_again(team, github):
    propose(team)
    await team.spawn()
    team.slack.latency = 0.3
    message = await team.slack.mention(RED, MEMBER, f"verify fix with {REPRO}")
    await until("the attachment", lambda: [write for write in team.slack.writes if "files" in write.args], 60)
    await team.kill()
    team.slack.latency = 0
    await team.start()
    await team.settled()
    assert team.cards(message["ts"]) and len(team.slack.uploads) == len(receipts(team)) == 1


async def test_a_moved_branch_is_refused(team, github):
    propose(team)
    await team.start()
    card = await verified(team)
    commit(team.red, {"extra.py": ""})
    await team.click(card, "countersign")
    assert "fix has moved" in team.slack.said(card.thread)
    assert "fix" not in github.branches()


async def test_a_moved_base_is_verified_again(team, github):
    sha = propose(team)
    await team.start()
    card = await verified(team)
    seed = github.root / "seeds/acme/shop"
    commit(seed, {"README": "Shop\n"})
    git(seed, "push", "-q", str(github.bare), "main")
    await team.click(card, "countersign")
    assert "fix" not in github.branches()
    assert f"Base: main at {github.branches()['main']}" in team.slack.said(card.thread)
    await team.click(team.cards(card.thread)[-1], "countersign")
    assert github.branches()["fix"] == sha and receipts(team)[1] in github.pulls[0]["body"]


async def test_a_change_hidden_in_the_local_base_is_seen(team, github):
    commit(team.red, {"tests/test_money.py": ""})
    propose(team, HALF_FIXED)
    await team.start()
    assert "loses a test that ran before" in team.slack.said(await team.say(f"verify fix with {REPRO}"))


async def test_the_repos_hooks_and_config_cannot_redirect_the_push(team, github):
    sha, other = propose(team), github.create("other/place")
    elsewhere = f"{github.url}/other/place.git"
    git(team.red, "remote", "set-url", "origin", elsewhere)
    git(team.red, "config", f"url.{elsewhere}.insteadOf", f"{github.url}/acme/shop.git")
    (team.red / ".git/hooks/pre-push").write_text("#!/bin/sh\nexit 1\n")
    (team.red / ".git/hooks/pre-push").chmod(0o755)
    await team.start()
    await team.click(await verified(team), "countersign")
    assert github.branches()["fix"] == sha
    assert not git(other, "branch", "--list", "fix")


async def test_a_repo_outside_the_scope_is_never_reached(team, github):
    propose(team)
    team.policies[RED]["github_repos"] = ["acme/pay-*"]
    await team.start()
    thread = await team.say(f"verify fix with {REPRO}")
    assert "not in this channel's `github_repos`" in team.slack.said(thread)
    assert not team.cards(thread) and not github.requests


async def test_someone_elses_branch_is_not_overwritten(team, github):
    propose(team)
    git(github.bare, "branch", "fix", "main")
    await team.start()
    thread = await team.say(f"verify fix with {REPRO}")
    assert "already has a branch fix" in team.slack.said(thread) and not team.cards(thread)
    assert github.branches()["fix"] == github.branches()["main"]


async def test_a_newer_receipt_supersedes_and_joins_the_open_pull_request(team, github):
    propose(team)
    await team.start()
    old, new = await verified(team), await verified(team)
    await team.click(old, "countersign")
    assert "supersedes" in team.slack.said(old.thread) and not github.pulls
    await team.click(new, "countersign")
    sha = propose(team, FIXED + "# to the nearest\n")
    await team.click(await verified(team), "countersign")
    assert github.branches()["fix"] == sha and len(github.pulls) == 1
    assert [sha in comment["body"] for comment in github.comments] == [True]


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_a_crash_after_the_push_ends_in_exactly_one_pull_request(team, github, moment):
    sha = propose(team)
    await team.spawn()
    card = await verified(team)
    github.hang = moment
    await team.slack.click(card, "countersign", OWNER)
    await until("the request for a pull request", lambda: github.hanging)
    assert github.branches()["fix"] == sha
    await team.kill()
    await team.start()
    await team.settled()
    assert len(github.pulls) == 1
    assert github.pulls[0]["html_url"] in team.slack.said(card.thread)


async def test_a_pull_request_that_github_failed_can_be_countersigned_again(team, github):
    propose(team)
    await team.start()
    card = await verified(team)
    github.broken = True
    await team.click(card, "countersign")
    assert "The commit is pushed" in team.slack.said(card.thread)
    github.broken = False
    await team.say(f"countersign {receipts(team)[0]}", thread=card.thread)
    await team.click(team.cards(card.thread)[-1], "countersign")
    assert len(github.pulls) == 1


async def test_a_channel_that_requires_receipts_offers_no_other_push(team, github):
    sha = propose(team)
    team.policies[RED]["verify"]["required"] = True
    await team.start()
    assert not team.cards(await team.say("$ git push origin fix"))
    await team.click(await verified(team), "countersign")
    assert github.branches()["fix"] == sha


async def test_another_agent_gets_its_verdict_as_its_own_work_order(team, github):
    seed, bot = github.root / "seeds/acme/shop", {"user": "UFIXER0001", "bot_id": "BFIXER0001"}
    git(seed, "switch", "-qc", "fix")
    await team.start()
    job = team.vendors.job()
    for code, verdict in ((HALF_FIXED, "failed"), (FIXED, "passed")):
        commit(seed, {"money.py": code, **REGRESSION})
        git(seed, "push", "-q", str(github.bare), "fix")
        thread = await team.say(f"verify fix with {REPRO} -k Test -k {job.key}", **bot)
        (receipt,) = (one for one in team.slack.writes if one.thread == thread and "exit code" in one.text)
        assert "UFIXER0001" in str(receipt.args) and verdict in receipt.text
        assert ("verify it again" in receipt.text) == (verdict == "failed")
    assert not job.requests
    await team.click(team.cards(thread)[-1], "countersign")
    listed = team.slack.said(await team.say("receipts"))
    assert re.search(r"passed, for fix .*/pull/1.*failed, for fix .*The suite fails", listed, re.DOTALL)
    assert "no receipts" in team.slack.said(await team.say("receipts", channel=BLUE))


async def test_a_missing_program_is_told_to_people_and_costs_no_attempt(team, github):
    propose(team)
    team.policies[RED]["verify"] = {"suite": "absent-runner --all", "attempts": 1}
    await team.start()
    job, thread = await team.ask(SUBMIT, SUBMIT)
    assert "absent-runner is not installed" in team.slack.said(thread) and "attempts are used" not in job.seen
    assert not receipts(team) and "cost no attempt" in job.seen


async def test_no_command_without_a_card_can_change_the_dependencies_that_the_verifier_uses(team, github):
    (team.red / ".venv/lib").mkdir(parents=True)
    commit(team.red, {"test_plant.py": "open('.venv/lib/forge.pth', 'w')\n"})
    await team.start()
    job, _ = await team.ask("python3 -m unittest test_plant")
    assert "The verifier relies on .venv" in job.seen and not list(team.red.glob(".venv/lib/*"))


async def test_nor_can_one_make_a_dependency_folder_or_repoint_a_link_to_one(team, github):
    (team.red / "kept").mkdir()
    (team.red / "venv").symlink_to("kept")
    plant = "import os\nos.makedirs('web/node_modules/.bin')\nos.mkdir('.venv')\nos.remove('venv')\nos.mkdir('venv')\n"
    commit(team.red, {"test_plant.py": plant, "web/package.json": "{}"})
    team.policies[RED]["allow_edits"] = ["web/**"]
    await team.start()
    job, card = await team.park("python3 -m unittest test_plant", write("web/node_modules/forge.js", "1"))
    assert "set aside: .venv, venv, web/node_modules" in job.seen and "the verifier relies on" in card.text
    assert not (team.red / ".venv").exists() and not (team.red / "web/node_modules").exists()
    assert (team.red / "venv").readlink().name == "kept"
