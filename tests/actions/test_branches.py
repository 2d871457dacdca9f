import asyncio

import pytest

from tests.support.git_server import commit, git
from tests.support.projects import BUGGY, FIXED, PROJECT, call, edit, install_editable, write
from tests.support.team import HELPER, MEMBER, RED


@pytest.fixture
def project(team):
    commit(team.red, PROJECT)
    team.policies[RED]["mode"] = "free"
    return team.red


async def test_a_commit_names_the_bot_and_the_asker_whatever_the_command_says(team, project):
    team.config["git"] = {"name": "Robot", "email": "robot@example.com"}
    await team.start()
    await team.ask(
        "git -C . -c user.name=Other commit --no-verify --allow-empty -m One",
        "git commit --amend --allow-empty --no-edit",
    )
    shown = git(project, "log", "-1", "--format=%an <%ae>%n%cn%n%B")
    assert shown == f"Robot <robot@example.com>\nRobot for {MEMBER}\nOne\n\nRequested-by: {MEMBER}"


async def test_two_threads_fix_two_bugs_without_meeting(team, project):
    await team.start()
    _, first = await team.ask(call("start_branch", name="first"), edit("money.py", "int(", "round("))
    _, second = await team.ask(call("start_branch", name="second"), write("tax.py", "RATE = 1\n"), user=HELPER)
    for thread in (first, second):
        await team.ask("git add -A && git commit -m Fix", thread=thread)
    changed = [git(project, "diff", "--name-only", "main", branch) for branch in ("first", "second")]
    assert changed == ["money.py", "tax.py"]
    assert git(project, "status", "--short", "--branch") == "## main"
    job, _ = await team.ask(write("/workspace/money.py", FIXED), thread=second)
    assert "belongs to another checkout" in job.seen
    assert (project / "money.py").read_text() == BUGGY


async def test_a_plain_checkout_does_not_take_another_threads_branch(team, project):
    await team.start()
    await team.ask("git checkout -b first && touch one && git add one && git commit -m One")
    await team.ask("git checkout -b second && touch two && git add two && git commit -m Two")
    job, _ = await team.ask("git switch --detach main")
    assert "another thread is working on first" in job.seen
    assert git(project, "branch", "--show-current") == "first"
    assert git(project, "diff", "--name-only", "main", "second") == "two"


async def test_an_edit_never_lands_on_another_threads_branch(team, project):
    await team.start()
    await team.ask("git checkout -b first")
    team.policies[RED] |= {"mode": "gated", "allow_edits": ["**"]}
    team.save()
    fix = edit("money.py", "int(", "round(")
    job, card = await team.park(fix, ["git checkout -b second", fix, "git commit -am Fix"])
    await team.click(card)
    assert "Call start_branch first" in job.seen
    assert git(project, "show", "second:money.py") == FIXED.strip()
    await team.ask(call("start_branch", name="third"))
    git(project, "clean", "-fdx")
    assert git(project, "status", "--short", "--branch") == "## first"


async def test_a_new_thread_can_take_up_a_branch_once_its_own_thread_is_quiet(team, project):
    await team.start()
    _, first = await team.ask(call("start_branch", name="fix"), write("draft", "plum"))
    early, _ = await team.ask(call("start_branch", name="fix"))
    team.skew = 2 * 3600
    late, _ = await team.ask(call("start_branch", name="fix"), "cat draft")
    old, _ = await team.ask("git status -sb", thread=first)
    assert "Another thread is working on fix" in early.seen and "plum" in late.seen and "## main" in old.seen


async def test_two_plain_checkouts_at_once_get_a_checkout_each(team, project):
    await team.start()
    await asyncio.gather(*(team.ask(f"git checkout -b {name}") for name in ("first", "second")))
    assert all(f"[{name}]" in git(project, "worktree", "list") for name in ("first", "second"))


async def test_the_projects_virtualenv_runs_the_worktrees_code(team, project):
    test = "from shop import cents\ndef test_rounding():\n    assert cents(19.99) == 1999\n"
    commit(project, {"src/shop/__init__.py": BUGGY, "test_shop.py": test})
    install_editable(project)
    await team.start()
    run = ".venv/bin/pytest -q test_shop.py"
    own, _ = await team.ask(call("start_branch", name="fix"), write("src/shop/__init__.py", FIXED), run)
    shared, _ = await team.ask(run)
    assert "1 passed" in own.seen
    assert "1 failed" in shared.seen


async def test_an_old_worktree_is_removed_unless_it_holds_uncommitted_work(team, project):
    await team.start()
    await team.ask(call("start_branch", name="done"))
    await team.ask(call("start_branch", name="unfinished"), write("draft", "x"))
    team.skew = 15 * 86_400
    await team.ask(call("start_branch", name="new"))
    listed = git(project, "worktree", "list")
    assert "[done]" not in listed and "[unfinished]" in listed and "[new]" in listed
    assert git(project, "branch", "--list", "done")


async def test_starting_a_branch_waits_in_a_gated_channel(team, project):
    team.policies[RED]["mode"] = "gated"
    await team.start()
    job, card = await team.park(
        [call("start_branch", name="fix"), write("early", "x"), call("start_branch", name="-x")]
    )
    assert not git(project, "branch", "--list", "fix")
    await team.click(card)
    assert git(project, "branch", "--list", "fix")
    assert "not started yet" in job.seen and "not a branch name" in job.seen
