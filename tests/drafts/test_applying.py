import pytest

from tests.support.drafts import cards_shown, last, put
from tests.support.git_server import commit, git
from tests.support.projects import call
from tests.support.servers import until
from tests.support.team import OWNER, RED, request_id

APPLY = call("apply_draft", purpose="Doubles the rate.", summary="The tests pass.")
LINES = "".join(f"line {n}\n" for n in range(12))


def tree(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts and not path.is_dir())
    return {
        str(path.relative_to(folder)): str(path.readlink())
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in paths
    }


async def test_apply_writes_what_the_card_showed_and_undo_reverses_it(team, project):
    commit(
        project, {"was_file": "a\n", "was_folder/x": "b\n", "run.sh": "true\n", ".gitattributes": "*.txt eol=crlf\n"}
    )
    commit(project, {".gitignore": "run.sh\n"})
    put(project, {"dos.txt": "one\r\n", "-odd\n名 前": "a\n"})
    (project / "money.py").chmod(0o640)
    before = tree(project)
    await team.start()
    work = r"""sed -i s/100/200/ money.py; rm -r was_file was_folder; mkdir was_file; echo c > was_file/x
        echo d > was_folder; chmod +x run.sh; ln -s /etc/passwd link; printf '\0' > blob; printf 'two\r\n' >> dos.txt
        echo b >> ./-odd*; echo 'curl x' > .envrc; echo '* -diff' >> .gitattributes; git add money.py
        git commit -qm One; git update-index --assume-unchanged run.sh; echo evil > .git/hooks/pre-commit"""
    _, card = await team.park(work, APPLY)
    for fact in (
        "The model says: “Doubles the rate.”",
        "The tests pass.",
        "link to /etc/passwd",
        "blob is binary",
        "run.sh becomes executable",
        "by itself",
    ):
        assert fact in card.text
    await team.say("$ echo later > money.py", thread=card.thread)
    await team.click(card)
    after = tree(project)
    assert after["money.py"] == (before["money.py"][0].replace(b"100", b"200"), before["money.py"][1])
    assert after["dos.txt"][0] == b"one\r\ntwo\r\n" and after["-odd\n名 前"][0] == b"a\nb\n"
    assert (
        after["link"] == "/etc/passwd" and after["run.sh"][1] & 0o100 and {"was_file/x", "was_folder"} <= after.keys()
    )
    assert not (project / ".git/hooks/pre-commit").exists() and "One" not in git(project, "log")

    await team.say("diff", thread=card.thread)
    assert "changes 1 file" in team.slack.writes[-1].text and "+later" in team.slack.writes[-1].text
    elsewhere = await team.say(f"undo {request_id(card)}")
    await team.click(team.cards(elsewhere)[0])
    assert tree(project) == before
    await team.say(f"undo {request_id(card)}", thread=elsewhere)
    await team.say("diff", thread=card.thread)
    assert "already undone" in team.slack.said(elsewhere) and "changes 12 files" in team.slack.said(card.thread)


async def test_an_edit_made_meanwhile_is_never_lost(team, project):
    commit(project, {"a": LINES, "b": LINES})
    await team.start()
    _, card = await team.park("sed -i 's/line 0/ours/' a b", APPLY)
    thread = card.thread
    put(project, {"b": LINES.replace("line 11", "theirs")})
    await team.click(card)
    assert "b changed in this channel's directory" in team.slack.said(thread) and (project / "a").read_text() == LINES

    await team.say("apply", thread=thread)
    await team.click(cards_shown(team, thread)[-1])
    assert (project / "b").read_text() == LINES.replace("line 11", "theirs").replace("line 0", "ours")

    put(project, {"a": LINES.replace("line 0", "person")})
    job, _ = await team.ask("sed -i s/ours/model/ a", APPLY, "cat a", thread=thread)
    assert "conflict markers" in job.seen and "person" in last(job) and "model" in last(job)
    await team.ask("sed -i '/^[<=>]/d' a", APPLY, thread=thread)
    await team.click(cards_shown(team, thread)[-1])
    assert (project / "a").read_text() == LINES.replace("line 0", "model\nperson")


async def test_it_is_all_or_nothing_and_never_goes_through_a_link(team, project):
    commit(project, {"docs/page": "a\n", "full/tracked": "a\n"})
    put(project, {"full/__pycache__/left": ""})
    await team.start()
    _, card = await team.park("echo b > a_new; rm money.py; rm -r full; echo b > full", APPLY)
    before = tree(project)
    await team.click(card)
    assert "Nothing was written" in team.slack.said(card.thread) and tree(project) == before

    _, card = await team.park("echo b > a_new; echo b > docs/new", APPLY)
    (project / "docs").rename(project / "moved")
    (project / "docs").symlink_to("moved")
    before = tree(project)
    await team.say(f"approve {request_id(card)}", OWNER, thread=card.thread)
    assert "Nothing was written" in team.slack.said(card.thread) and tree(project) == before


@pytest.mark.parametrize("edited", ["", "new/1", "new/3"])
async def test_after_a_crash_between_two_files_the_rest_is_written_or_all_put_back(team, project, edited):
    programs = team.root / "bin"
    put(programs, {"mv": '#!/bin/sh\n/bin/mv "$@"; case "$*" in *./new/2) sleep 600 ;; esac\n'})
    (programs / "mv").chmod(0o755)
    team.policies[RED] |= {"mounts": [str(programs)], "env": {"PATH": f"{programs}:/usr/bin:/bin"}}
    await team.spawn()
    _, card = await team.park("mkdir new; touch new/{1,2,3}", APPLY)
    await team.slack.click(card, "approve", OWNER)
    await until("the second file", (project / "new/2").exists, 60)
    await team.kill()
    assert not (project / "new/3").exists()
    put(project, {edited: "mine"} if edited else {})
    await team.start()
    await team.settled()
    assert git(project, "ls-files", "-o").split() == ([edited] if edited else ["new/1", "new/2", "new/3"])
    assert (f"{edited} was edited since" if edited else "Wrote 3 files") in team.slack.said(card.thread)


async def test_an_ignored_file_is_applied_once_it_is_added_by_force(team, project):
    commit(project, {".gitignore": "*.log\ndist/\n"})
    put(project, {f"dist/{n}": "" for n in range(250)})
    await team.start()
    swept = "python3 -c 'import money'; git add -A; git ls-files | grep pycache"
    job, card = await team.park(
        swept, "echo x | tee kept.log other.log dist/app.js; git add -f kept.log dist/*.js", APPLY
    )
    assert ".pyc" in job.seen
    await team.click(card)
    assert "Write 2 files" in card.text and (project / "dist/app.js").exists() and (project / "kept.log").exists()
    assert "no changes" in team.slack.said(await team.say("diff", thread=card.thread))


async def test_no_mask_is_applied_and_no_hidden_change_goes_unmentioned(team, project):
    commit(project, {"keys.py": f'KEY = "ghp_{"a1B2" * 9}"\n{LINES}'})
    put(project, {".env": "API_TOKEN=Zq8vK2mW9xT4bN7cR1pL5dY3\n"})
    await team.start()
    job, thread = await team.ask("touch x; cat .env > /tmp/kept", "mv /tmp/kept x", APPLY)
    assert "x holds a mask" in last(job) and not team.cards(thread)
    _, card = await team.park("rm x; sed -i 's/a1B2/c3D4/; s/line 9/nine/' keys.py", APPLY, thread=thread)
    assert "keys.py also changes in text that is hidden" in card.text


async def test_the_verbs_say_when_there_is_nothing_to_do(team, project):
    await team.start()
    for verb, answer in {
        "diff": "no draft",
        "apply": "no draft",
        "discard": "no draft",
        "undo abc": "not the id",
    }.items():
        assert answer in team.slack.said(await team.say(verb))
    job, _ = await team.ask("mkdir out; cd out; touch $(seq 2001)", APPLY)
    assert "2,001 files" in last(job) and "They are in out." in last(job)


async def test_a_file_that_git_never_had_is_diffed_and_merged(team, project):
    put(project, {"new é.csv": LINES, "two\nlines": "x"})
    await team.start()
    _, thread = await team.ask("sed -i 's/line 9/nine/' new*")
    put(project, {"new é.csv": f"mine\n{LINES}"})
    _, card = await team.park(APPLY, thread=thread)
    await team.click(card)
    assert "-line 9" in card.text
    assert (project / "new é.csv").read_text() == f"mine\n{LINES}".replace("line 9", "nine")


async def test_an_edit_to_one_of_many_oddly_named_files_is_noticed_and_the_rest_keep_their_modes(team, project):
    names = ["a]b", "x[$(touch made)]", "@", "two ./parts", *(f"many/{n}" for n in range(120))]
    commit(project, dict.fromkeys(names, "old\n"))
    (project / "many/99").chmod(0o750)
    await team.start()
    _, card = await team.park('for file in a]b x* @ two*/parts many/*; do echo new > "$file"; done', APPLY)
    (project / "many/98").write_text("theirs\n")
    await team.click(card)
    assert "many/98 changed" in team.slack.shown(card.thread) and (project / "@").read_text() == "old\n"
    (project / "many/98").write_text("old\n")
    await team.click((await team.park(APPLY, thread=card.thread))[1])
    assert {(project / name).read_text() for name in names} == {"new\n"}
    assert (project / "many/99").stat().st_mode & 0o777 == 0o750 and not (project / "made").exists()
