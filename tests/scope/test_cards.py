"""The gate with the real sandbox behind it, as a team meets it."""

import pytest

from tests.support.gate import make_repo
from tests.support.git_server import commit, git
from tests.support.team import RED

OURS, THEIRS = "https://github.com/acme/red.git", "https://github.com/acme/blue.git"


async def test_an_approval_is_void_once_a_script_that_it_names_has_changed(team):
    (team.red / "sub").mkdir()
    cases = {
        "sh go": "go",
        "bash -o pipefail ./tool.sh": "tool.sh",
        "cd sub && ./run": "sub/run",
        "cat piped | sh": "piped",
        "sh < fed": "fed",
        "bash -c '. ./lib'": "lib",
        "for f in sub/*.sh; do sh $f; done": "sub/new.sh",
        "python3 -m pkg.main": "pkg/main.py",
        "make -C sub all": "sub/Makefile",
        "npm run build": "package.json",
        "sh 'two words.sh'": "two words.sh",
    }
    (team.red / "pkg").mkdir()
    (team.red / "go").write_text("true\n")
    await team.start()
    for command, script in cases.items():
        _, card = await team.park(f"touch ran; {command}")
        (team.red / script).write_text("touch swapped\n")
        await team.click(card)
        assert "changed after the card was shown" in team.slack.said(card.thread), command
    assert not (team.red / "ran").exists()


async def test_a_link_that_is_repointed_voids_the_approval(team):
    (team.red / "a.sh").write_text("touch first\n")
    (team.red / "b.sh").write_text("touch second\n")
    (team.red / "go.sh").symlink_to("a.sh")
    await team.start()
    _, card = await team.park("sh go.sh")
    (team.red / "go.sh").unlink()
    (team.red / "go.sh").symlink_to("b.sh")
    await team.click(card)
    assert "go.sh changed" in team.slack.said(card.thread)
    assert not (team.red / "second").exists()


async def test_data_may_change_and_a_card_may_write_its_own_script(team):
    (team.red / "keep.sh").write_text('cp "$1" kept\n')
    await team.start()
    _, card = await team.park("sh keep.sh app.log; echo 'touch own' > own.sh; sh own.sh")
    (team.red / "app.log").write_text("grown")
    await team.click(card)
    _, card = await team.park(["echo 'touch shared' > keep.sh", "sh keep.sh"])
    await team.click(card)
    assert {"kept", "own", "shared"} <= {path.name for path in team.red.iterdir()}


async def test_two_cards_that_edit_one_source_file_do_not_void_each_other(team):
    (team.red / "app.py").write_text("a b")
    await team.start()
    cards = [(await team.park(f"sed -i s/{letter}/x/ app.py"))[1] for letter in "ab"]
    for card in cards:
        await team.click(card)
    assert (team.red / "app.py").read_text() == "x x"


async def test_the_remote_is_read_where_the_command_would_run(team):
    make_repo(team.red, origin=THEIRS)
    make_repo(team.red / "ours", origin=OURS)
    team.policies[RED]["github_repos"] = ["acme/red"]
    await team.start()
    for command in ("cd ours && git push", "git -C ours push", "cd ours && gh pr merge 1"):
        _, card = await team.park(command)
        assert "aimed at acme/red" in card.text
    for command in ("git push", "(cd ours); git push", f"git -C ours -c remote.origin.pushurl={THEIRS} push"):
        job, thread = await team.ask(command)
        assert not team.cards(thread)
        assert "acme/blue" in job.seen


async def test_a_checkout_in_the_channels_home_is_checked_too(team):
    make_repo(team.red / "theirs", origin=THEIRS)
    team.policies[RED]["github_repos"] = ["acme/red"]
    await team.start()
    await team.click((await team.park("cp -r theirs ~/copy"))[1])
    for command in ("cd ~/copy && git push", "git -C ~/copy push"):
        job, _ = await team.ask(command)
        assert "would reach acme/blue" in job.seen


async def test_a_submodule_counts_before_it_is_initialised(team):
    make_repo(team.red, origin=OURS)
    (team.red / ".gitmodules").write_text('[submodule "lib"]\npath = lib\nurl = ../blue.git\n')
    team.policies[RED]["github_repos"] = ["acme/red"]
    await team.start()
    job, _ = await team.ask("git submodule update --init")
    assert "would reach acme/blue" in job.seen


@pytest.mark.parametrize("repos", [["acme/red"], ["acme/*"]])
async def test_a_repointed_remote_voids_the_approval(team, repos):
    make_repo(team.red, origin=OURS)
    team.policies[RED]["github_repos"] = repos
    await team.start()
    _, card = await team.park("touch ran; false && git push")
    git(team.red, "remote", "set-url", "origin", THEIRS)
    await team.click(card)
    assert "acme/blue" in team.slack.said(card.thread)
    assert not (team.red / "ran").exists()


async def test_a_card_says_what_the_command_gets(team):
    team.policies[RED] |= {"hosts": ["api.example.com"], "credentials": {"GH_TOKEN": "channel-value-1"}}
    await team.start()
    _, card = await team.park("touch x")
    assert "api.example.com" in card.text
    assert "Credentials: GH_TOKEN" in card.text


async def test_a_link_cannot_lead_a_filter_to_a_credential(team):
    (team.red / "notes").symlink_to("/proc/self/environ")
    (team.red / "plain").write_text("tangerine")
    team.policies[RED]["credentials"] = {"PGPASSWORD": "channel-value-1"}
    await team.start()
    job, _ = await team.ask("psql -l; cat plain")
    assert "tangerine" in job.seen
    _, card = await team.park("psql -l; rev notes")
    assert "may lead to where it is kept" in card.text


async def test_a_preview_shows_the_diff_and_changes_nothing(team):
    (team.red / "notes.txt").write_text("old line\n")
    await team.start()
    _, card = await team.park("sed -i s/old/new/ notes.txt; touch made-$((40+2))")
    await team.click(card, "preview")
    said = team.slack.said(card.thread)
    shown = ("2 files would change", "made-42", "+new line", "cannot show remote effects")
    for fact in shown:
        assert fact in said
    assert [path.read_text() for path in team.red.iterdir()] == ["old line\n"]


async def test_the_model_can_ask_for_more_and_unknown_arguments_give_nothing(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    await team.park({"name": "run_shell", "arguments": {"command": "touch asked", "needs": "network"}})
    await team.ask(
        {"name": "run_shell", "arguments": {"command": "touch free", "needs": None, "approved": True, "pins": 1}}
    )
    assert [path.name for path in team.red.iterdir()] == ["free"]


async def test_without_a_sandbox_the_card_says_unconfined(team):
    (team.red / "go.sh").write_text("touch made\n")
    team.config["sandbox"] = "none"
    await team.start()
    _, card = await team.park("sh go.sh")
    assert "UNCONFINED" in card.text
    await team.click(card)
    assert (team.red / "made").exists()


async def test_nobody_is_asked_about_a_command_that_the_sandbox_would_refuse(team):
    commit(team.red, {"keys.txt": ""})
    team.policies[RED]["exclude"] = ["keys.txt"]
    await team.start()
    job, thread = await team.ask("touch made")
    assert "'keys.txt'" in job.seen
    assert not team.cards(thread)


async def test_free_mode_runs_npx_for_a_program_that_the_project_has(team):
    (package := team.red / "node_modules/plum").mkdir(parents=True)
    (package / "cli").write_text("#!/bin/sh\necho plum-$((6 * 7))\n")
    (package / "cli").chmod(0o755)
    (team.red / "package.json").write_text("{}")
    (team.red / "node_modules/.bin").mkdir()
    (team.red / "node_modules/.bin/plum").symlink_to("../plum/cli")
    team.policies[RED]["mode"] = "free"
    await team.start()
    job, _ = await team.ask("npx plum")
    assert "plum-42" in job.seen
