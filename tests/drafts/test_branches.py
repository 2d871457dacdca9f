import contextlib
import sqlite3

import anyio
import pytest

from shmobster.settings.home import Home
from tests.support.drafts import last, put, results
from tests.support.fake_github import REPO, FakeGitHub
from tests.support.git_server import TOKEN, GitServer, commit, git
from tests.support.projects import FIXED, HALF_FIXED, PROJECT, SUITE, call, edit
from tests.support.team import MEMBER, RED


def branch(name, **more):
    return call("start_branch", name=name, **more)


async def test_a_commit_names_the_bot_and_the_asker_whatever_the_command_says(team, project):
    team.config["git"] = {"name": "Robot", "email": "robot@example.com"}
    team.policies[RED]["mode"] = "free"
    await team.start()
    await team.ask(
        "git -C . -c user.name=Other commit --no-verify --allow-empty -m One",
        "git commit --amend --allow-empty --no-edit",
    )
    shown = git(project, "log", "-1", "--format=%an <%ae>%n%cn%n%B")
    assert shown == f"Robot <robot@example.com>\nRobot for {MEMBER}\nOne\n\nRequested-by: {MEMBER}"


async def test_a_branch_starts_from_the_freshly_fetched_base_with_no_card(team):
    async with GitServer.open(team.root / "github") as server:
        bare, seed = server.create("acme/pay", PROJECT), server.root / "seeds/acme/pay"
        git(team.root, "clone", "-q", str(bare), str(team.red))
        put(team.red, {"money.py": "unfinished", "stray": ""})
        commit(seed, {"fresh": ""}, "Fresh")
        git(seed, "switch", "-qc", "review")
        commit(seed, {"reviewed": ""}, "Review")
        git(seed, "push", "-q", str(bare), "main", "review")
        team.config["github"] = {"url": server.url}
        team.policies[RED] |= {"github_repos": ["acme/pay"], "credentials": {"GH_TOKEN": TOKEN}}
        await team.start()
        look = "git status -sb; git log -1 --format=%s"
        new, thread = await team.ask(branch("fix"), look)
        old, resumed = await team.ask(branch("review"), look)
        await team.say("diff", thread=resumed)
    offline, _ = await team.ask(branch("late"), look, branch("x", start="missing"), branch("-x"))
    assert "freshly fetched" in results(new)[0] and last(new).endswith("## fix\nFresh\n") and not team.cards(thread)
    assert last(old).endswith("## review\nReview\n") and "changes 1 file" in team.slack.said(resumed)
    assert "could not be fetched" in results(offline)[0] and results(offline)[1].endswith("## late\nAdd files\n")
    assert "no branch or commit missing" in results(offline)[2] and "not a branch name" in last(offline)
    assert git(team.red, "branch", "--format=%(refname:short)") == "main"


async def test_starting_a_branch_in_a_draft_loses_no_work(team, project):
    await team.start()
    job, _ = await team.ask(
        edit("money.py", "int(", "round("),
        branch("first"),
        "git commit -qam Fix",
        branch("second"),
        "git diff --stat main; git diff --name-only main first",
        branch("first"),
        "cat money.py",
    )
    assert "keeps them" in results(job)[1] and results(job)[4].endswith("Output:\nmoney.py\n")
    assert last(job).endswith(FIXED)


async def test_a_branch_has_its_submodules_lfs_files_and_hooks(team, project):
    commit(team.root / "lib", {"lib.py": "submodule-content\n"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(team.root / "lib"), "lib")
    git(project, "lfs", "install", "--local")
    files = {".gitattributes": "*.bin filter=lfs -text\n", "art.bin": "real-art\n", ".husky/pre-commit": "echo linted"}
    commit(project, files)
    put(project, {".husky/_/.gitignore": "*", ".husky/_/pre-commit": "#!/bin/sh\nexec sh .husky/pre-commit\n"})
    (project / ".husky/_/pre-commit").chmod(0o755)
    git(project, "config", "core.hooksPath", ".husky/_")
    git(project, "switch", "-qc", "elsewhere")
    commit(project, {"art.bin": "other-art\n"})
    await team.start()
    job, card = await team.park(
        branch("fix", start="main"),
        "cat lib/lib.py art.bin; git status -s; touch art.bin; git commit -qa --allow-empty -m x; git show :art.bin",
        "echo more >> lib/lib.py",
        call("apply_draft"),
    )
    assert "submodule-content\nreal-art\nlinted\nversion https://git-lfs" in results(job)[1]
    await team.click(card)
    assert (project / "lib/lib.py").read_text() == "submodule-content\nmore\n"


async def test_no_command_switches_the_channels_checkout_under_another_thread(team, project):
    team.policies[RED]["mode"] = "free"
    await team.start()
    await team.ask("git checkout -b first")
    job, _ = await team.ask("git --work-tree . switch main", "env git checkout -b second", "git checkout -- money.py")
    assert ["another thread is working on first" in text for text in results(job)] == [True, True, False]
    team.skew = 2 * 3600
    await team.ask("git switch main")
    assert git(project, "branch", "--show-current") == "main"


@pytest.fixture
async def worktree(team, project):
    """The folder and the thread of a worktree that version 1 left. The bot is not running."""
    team.policies[RED]["mode"] = "gated"
    await team.start()
    _, thread = await team.ask()
    await team.kill()
    old = project / ".worktrees/abc"
    git(project, "worktree", "add", "-q", "--lock", "-b", "fix", str(old))
    commit(old, {"money.py": FIXED}, "Fix")
    put(old, {"notes/new.txt": "plum\n"})
    (old / "tests/__init__.py").unlink()
    (old / ".git").write_text("gitdir: /workspace/.git/worktrees/abc\n")
    with contextlib.closing(sqlite3.connect(Home(team.home).store_file)) as db, db:
        db.execute("INSERT INTO worktrees VALUES (?, ?, '.worktrees/abc')", (RED, thread))
    return old, thread


async def test_work_in_an_old_worktree_becomes_its_threads_draft(team, worktree):
    old, thread = worktree
    await team.start()
    job, _ = await team.ask("git status -sb; git log -1 --format=%s", thread=thread)
    await team.say("diff", thread=thread)
    assert last(job).endswith("## fix\n D tests/__init__.py\n?? notes/\nFix\n")
    assert "changes 3 files" in team.slack.said(thread) and (old / "notes/new.txt").exists()


async def test_a_command_sees_an_old_worktrees_work_before_the_chore_has_moved_it(team, worktree, monkeypatch):
    monkeypatch.setattr("shmobster.features.drafts.feature.rescue_all", lambda *_: anyio.sleep_forever())
    _, thread = worktree
    await team.start()
    await team.say("$ cat notes/new.txt", thread=thread)
    assert "plum" in team.slack.said(thread)


async def test_the_model_is_led_to_a_newer_base_and_a_reviewers_commit_with_no_card(team):
    async with FakeGitHub.open(team.root / "github") as github:
        github.host(team, PROJECT)
        team.policies[RED] |= {"mode": "draft", "verify": {"suite": SUITE}}
        await team.start()
        _, thread = await team.ask(branch("fix"), edit("money.py", "int(", "round("), "git commit -qam Fix")
        seed = github.root / "seeds" / REPO
        commit(seed, {"money.py": HALF_FIXED})
        git(seed, "switch", "-qc", "fix", "HEAD~1")
        commit(seed, {"suggested": ""})
        git(seed, "push", "-q", str(github.bare), "main", "fix")
        submit, merge = call("submit_branch", branch="fix"), "git merge -Xours origin/main && git merge origin/fix"
        job, _ = await team.ask(submit, branch("fix"), merge, branch("fix"), thread=thread)
    failed, fetched, merged, again = results(job)[-4:]
    assert "call start_branch" in failed and "`git merge origin/main`" in failed
    assert "`git merge origin/fix`" in fetched and "`git merge origin/main`" in fetched
    assert "Exit code 0" in merged and "lacks" not in again and not team.cards(thread)


async def test_a_partial_clone_is_named_as_the_cause_with_a_fix_that_works(team):
    async with FakeGitHub.open(team.root / "github") as github:
        github.host(team, PROJECT | {"other/file": "not fetched"})
        git(github.bare, "config", "uploadpack.allowFilter", "true")
        git(team.root, "clone", "-q", "--filter=blob:none", "--sparse", f"file://{github.bare}", "partial")
        team.policies[RED] |= {"mode": "draft", "cwd": str(team.root / "partial")}
        await team.start()
        steps = branch("fix"), "echo >> money.py; git commit -qam Fix", call("submit_branch", branch="fix")
        job, _ = await team.ask(*steps)
        assert "partial clone" in last(job)
        git(team.root / "partial", *last(job).split("`")[1].split()[1:])
        _, card = await team.park(*steps)
        assert "Pushes 1 commit" in card.text
