import contextlib
import re
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import anyio
import pytest

from shmobster.core.bot import maintenance
from shmobster.errors import StoreError
from shmobster.settings.home import Home
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, HELPER, OWNER, RED, SHMOBSTER, request_id

RELEASED = Path(__file__).with_name("released-0.1.db")


async def cli(team, *words):
    done = await anyio.run_process(
        [*SHMOBSTER, *words, "--home", team.home], env=ENVIRONMENT, check=False, stderr=subprocess.STDOUT
    )
    return done.returncode, done.stdout.decode()


def operator_heard(team):
    return "\n".join(write.args["text"] for write in team.slack.writes if write.channel == OWNER)


async def test_a_home_of_the_first_release_opens_whole_and_each_open_card_says_why_it_is_void(team):
    store = Home(team.home).store_file
    store.parent.mkdir()
    shutil.copy(RELEASED, store)
    with contextlib.closing(sqlite3.connect(store)) as db:
        written = db.execute("SELECT max(at) FROM ledger").fetchone()[0]
        rows = db.execute("SELECT * FROM ledger").fetchall()
        cards = db.execute(
            "SELECT id, thread, json_extract(request, '$.items[0].kind') FROM requests WHERE state = 'waiting'"
        ).fetchall()
        (receipt,) = db.execute("SELECT id FROM receipts").fetchone()
    kinds = "branch countersign delegate edit policy read shell skill upload verify write"
    assert sorted(kind for *_, kind in cards) == kinds.split()
    team.skew = written - time.time()
    await team.start()
    assert [tuple(row)[:12] for row in team.rows("SELECT * FROM ledger")] == rows
    assert "consistent: 31 rows" in (await cli(team, "ledger", "--verify"))[1]
    assert "11 waiting" in team.slack.said(await team.say("pending"))
    assert "staging is called quince" in team.slack.said(await team.say("notes"))
    assert "echo x >> stamps.txt" in team.slack.said(await team.say("show skill stamp"))
    assert "medlar" in team.slack.said(await team.say("search threads: stamp it"))
    assert team.rows("SELECT count(*) FROM skill_holds")[0][0] == 1
    assert "did not pass" not in team.slack.said(await team.say(f"countersign {receipt}", user=HELPER))
    for name, thread, _ in cards:
        await team.say(f"approve {name}", user=OWNER)
        assert "upgraded after the card was shown" in team.slack.said(thread)
    assert list(team.red.iterdir()) == []


async def test_a_restore_never_reopens_a_card_that_ran_after_the_backup(team):
    await team.start()
    await team.say("remember: staging is quince")
    _, card = await team.park("echo x >> count")
    backup = team.root / "my backup.db"
    assert (await cli(team, "backup", backup))[0] == 0
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists" in (await cli(team, "backup", backup))[1]
    await team.click(card)
    assert "already running" in (await cli(team, "restore", backup))[1]
    await team.kill()
    assert "no store of" in (await cli(team, "restore", team.home / "config/shmobster.yaml"))[1]
    assert "closed: 1" in (await cli(team, "restore", backup))[1]
    await team.start()
    await team.say(f"approve {request_id(card)}", user=OWNER)
    assert "cannot tell whether this ran" in team.whispers(OWNER)[-1]
    assert (team.red / "count").read_text() == "x\n"
    assert "quince" in team.slack.said(await team.say("notes"))


async def test_a_restore_keeps_the_drafts_that_it_knows_and_sets_aside_the_work_in_newer_ones(team):
    team.policies[RED]["mode"] = "draft"
    await team.start()
    older = await team.say("$ echo quince > early")
    await cli(team, "backup", backup := team.root / "backup.db")
    await team.say("$ echo medlar > late", thread=older)
    await team.say("$ echo damson > unsaved")
    await team.kill()
    (work,) = re.findall(r"Its files: (.*)", (await cli(team, "restore", backup))[1])
    assert Path(work, "unsaved").read_text() == "damson\n"
    assert len(list(team.home.glob("state/channels/*/drafts/*"))) == 1
    await team.start()
    assert "QUINCE MEDLAR" in team.slack.said(await team.say("$ cat early late | tr 'a-z\\n' 'A-Z '", thread=older))


@pytest.mark.parametrize("slip", ["an earlier copy is put back by hand", "the write-ahead log is deleted"])
async def test_a_store_that_has_lost_its_end_does_not_run_a_card_again(team, slip):
    store = Home(team.home).store_file
    await team.start()
    _, card = await team.park("echo x >> count")
    await cli(team, "backup", earlier := team.root / "earlier.db")
    await team.kill()
    await team.spawn()
    await team.click(card)
    await team.kill()
    for path in store.parent.glob("shmobster.db-*"):
        path.unlink()
    if "by hand" in slip:
        shutil.copy(earlier, store)
    with pytest.raises(StoreError, match="lacks its latest records"):
        await team.start()
    assert "closed: 1" in (await cli(team, "restore", store))[1]
    await team.start()
    await team.say(f"approve {request_id(card)}", user=OWNER)
    assert (team.red / "count").read_text() == "x\n"


async def test_a_deleted_store_runs_nothing_and_is_not_taken_for_a_new_home(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    await team.say("status")
    for path in Home(team.home).state.glob("shmobster.db*"):
        path.unlink()
    await team.slack.mention(RED, OWNER, "$ touch made")
    await until("the report", lambda: "deleted or replaced" in operator_heard(team))
    await team.kill()
    assert not (team.red / "made").exists()
    with pytest.raises(Exception, match="is gone"):
        await team.start()
    team._task = None
    assert (await cli(team, "restore", "--empty"))[0] == 0
    await team.start()


async def test_damage_that_no_query_has_met_is_found(team):
    await team.start()
    await team.say("remember: staging is quince")
    await team.kill()
    store = Home(team.home).store_file
    (page,) = team.rows("SELECT rootpage FROM sqlite_master WHERE name = 'receipts'")[0]
    with store.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "damaged" in (await cli(team, "backup", team.root / "copy.db"))[1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maintenance, "SETTLE_SECONDS", 0)
        await team.start()
        await until("the report", lambda: "is damaged" in operator_heard(team))


async def test_the_posted_head_shows_up_an_emptied_ledger(team, monkeypatch):
    await team.start()
    await team.say("$ ls")
    await team.kill()
    team.skew = 86_400
    monkeypatch.setattr(maintenance, "SETTLE_SECONDS", 0)
    await team.start()
    head = (await until("the head", lambda: re.search(r"--head (\S+)", operator_heard(team))))[1]
    await team.kill()
    assert "intact up to row 2" in (await cli(team, "ledger", "--verify", "--head", head))[1]
    assert "rewritten" in (await cli(team, "ledger", "--verify", "--head", f"2:{'0' * 32}"))[1]
    await cli(team, "restore", "--empty")
    assert "intact" not in (await cli(team, "ledger", "--verify"))[1]
    code, said = await cli(team, "ledger", "--verify", "--head", head)
    assert code == 1 and "rows were removed" in said


async def test_erasing_a_person_leaves_no_word_of_theirs_and_spares_the_others(team):
    await team.start()
    await team.say("remember: my cat is called damson", user=HELPER)
    await team.ask(text="my dog is called medlar", user=HELPER)
    root = team.slack.message(RED, HELPER, "my bird is called bullace")
    await team.ask(thread=root["ts"])
    await team.ask(text="about the greengage", user=f"{HELPER}2")
    assert (await cli(team, "erase", HELPER))[0] == 0
    await team.kill()
    saved = b"".join(path.read_bytes() for path in Home(team.home).state.glob("shmobster.db*"))
    assert [word for word in (b"damson", b"medlar", b"bullace", b"greengage") if word in saved] == [b"greengage"]


async def test_the_operator_hears_once_of_a_channel_with_no_policy(team):
    team.policies["ops"] = {"cwd": str(team.red)}
    await team.start()
    for _ in range(2):
        await team.say("$ ls", channel="CNEW000001")
        await until("the report", lambda: "CNEW000001" in operator_heard(team))
    assert operator_heard(team).count("has no policy file") == 1
    assert "uses them: ops" in operator_heard(team)
