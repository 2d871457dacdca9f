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


async def test_a_crash_between_two_files_is_finished_at_the_next_start(team, project):
    programs = team.root / "bin"
    put(programs, {"mv": '#!/bin/sh\n/bin/mv "$@"; case "$*" in *./first) sleep 600 ;; esac\n'})
    (programs / "mv").chmod(0o755)
    team.policies[RED] |= {"mounts": [str(programs)], "env": {"PATH": f"{programs}:/usr/bin:/bin"}}
    await team.spawn()
    _, card = await team.park("echo 1 > first; echo 2 > second", APPLY)
    await team.slack.click(card, "approve", OWNER)
    await until("the first file", (project / "first").exists, 60)
    await team.kill()
    assert not (project / "second").exists()
    await team.start()
    await team.settled()
    assert git(project, "status", "-s") == "?? first\n?? second" and "Wrote 2 files" in team.slack.said(card.thread)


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
