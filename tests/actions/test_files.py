import shutil
import socket
from pathlib import Path

import pytest

from shmobster.redaction import Redactor
from tests.support.git_server import commit
from tests.support.projects import call, edit, write
from tests.support.servers import until
from tests.support.team import MEMBER, RED, VENDOR_KEY


async def test_the_edits_of_one_step_share_a_card_that_shows_their_diffs(team):
    script = team.red / "run.sh"
    script.write_bytes(b"one\r\ntwo\r\n")
    script.chmod(0o750)
    await team.start()
    _, card = await team.park(
        [edit("run.sh", "one", "uno"), edit("run.sh", "uno\ntwo", "uno\ndos"), write("a/b", "x\n")]
    )
    assert len(team.cards(card.thread)) == 1
    assert all(line in card.text for line in ("-one", "+uno", "-two", "+dos", "b/a/b"))
    assert script.read_bytes() == b"one\r\ntwo\r\n"
    await team.click(card)
    assert script.read_bytes() == b"uno\r\ndos\r\n"
    assert script.stat().st_mode & 0o777 == 0o750
    assert (team.red / "a/b").read_text() == "x\n"
    assert (team.red / "a/b").stat().st_mode & 0o700 == 0o600


async def test_an_approval_is_void_if_the_file_changed_or_became_a_link(team):
    for name in ("changed", "linked", "other"):
        (team.red / name).write_text("one\n")
    await team.start()
    cards = [(await team.park(edit(name, "one", "two")))[1] for name in ("changed", "linked")]
    (team.red / "changed").write_text("one\nmore\n")
    (team.red / "linked").unlink()
    (team.red / "linked").symlink_to("other")
    for card in cards:
        await team.click(card)
        assert "changed after the card was shown" in team.slack.said(card.thread)
    assert [(team.red / name).read_text() for name in ("changed", "other")] == ["one\nmore\n", "one\n"]


async def test_allow_edits_covers_the_real_path_and_never_gits_own_files(team):
    (team.red / "src").mkdir()
    (team.red / "deploy.sh").write_text("old\n")
    (team.red / "src/link").symlink_to("../deploy.sh")
    team.policies[RED]["allow_edits"] = ["src/**", "*.md"]
    await team.start()
    _, thread = await team.ask([write("/workspace/src/a.py", "new\n"), write("README.md", "new\n")])
    assert not team.cards(thread)
    assert (team.red / "src/a.py").read_text() == "new\n"
    for path in ("src/link", "src/../deploy.sh", "src/.git/hooks/pre-commit", "docs/guide.md"):
        await team.park(write(path, "new\n"))
    assert (team.red / "deploy.sh").read_text() == "old\n"


async def test_file_tools_stay_inside_the_directory_and_out_of_excluded_paths(team):
    (team.blue / "plan").write_text("blueberry\n")
    (team.red / "private").mkdir()
    (team.red / "private/key").write_text("raspberry\n")
    (team.red / "out").symlink_to(team.blue)
    (team.red / "in").symlink_to("private")
    team.policies[RED] |= {"exclude": ["private"], "mode": "free"}
    await team.start()
    paths = ("out/plan", "../blue/plan", "private/key", "in/key")
    calls = [one for p in paths for one in (call("read_file", path=p), call("upload_file", path=p), write(p, "x"))]
    job, thread = await team.ask(calls)
    assert "berry" not in job.seen and not team.slack.uploads and not team.cards(thread)
    assert "excluded by this channel's policy" in job.seen and "outside this channel's directory" in job.seen
    assert (team.blue / "plan").read_text() + (team.red / "private/key").read_text() == "blueberry\nraspberry\n"


async def test_a_file_with_a_secret_can_be_edited_and_the_secret_stays_put(team):
    file = team.red / "settings"
    file.write_text(f"key={VENDOR_KEY}\nport=1\n")
    await team.start()
    job, card = await team.park(
        [call("read_file", path="settings"), call("upload_file", path="settings"), write("settings", "port=3\n")],
        edit("settings", "port=1", "port=2"),
    )
    await team.click(card)
    assert file.read_text() == f"key={VENDOR_KEY}\nport=2\n"
    assert "would lose it" in job.seen and "port=1" in str(team.slack.uploads)
    assert VENDOR_KEY not in job.seen + team.slack.said(card.thread) + str(team.slack.uploads)


@pytest.mark.parametrize(
    ("mode", "sandbox", "cards", "written"),
    [("free", "bubblewrap", 0, True), ("read-only", "bubblewrap", 0, False), ("gated", "none", 1, True)],
)
async def test_edits_follow_the_mode_and_the_sandbox(team, mode, sandbox, cards, written):
    team.policies[RED] |= {"mode": mode, "allow_edits": ["**"] if sandbox == "none" else []}
    team.config["sandbox"] = sandbox
    await team.start()
    _, thread = await team.ask(write("-new file", "x\n"))
    assert len(team.cards(thread)) == cards
    for card in team.cards(thread):
        await team.click(card)
    assert (team.red / "-new file").exists() == written


async def test_a_long_file_is_read_in_pages(team):
    (team.red / "log").write_text(f"in {team.red}/src\n" + "".join(f"row {n} {'x' * 90}\n" for n in range(2, 1001)))
    await team.start()
    job, _ = await team.ask([call("read_file", path="log"), call("read_file", path="log", first_line=999)])
    assert "For more, set first_line to" in job.seen and "row 500 " not in job.seen
    assert "Lines 999-1000 of 1000." in job.seen
    assert f"in {team.red}/src" in job.seen


async def test_a_secret_in_a_utf_16_file_is_not_uploaded(team):
    (team.red / "log.txt").write_text(f"é {VENDOR_KEY}", encoding="utf-16")
    await team.start()
    await team.ask(call("upload_file", path="log.txt"))
    (text,) = (content.decode("utf-16") for content in team.slack.uploads.values())
    assert text.startswith("é ") and VENDOR_KEY not in text


async def test_an_upload_has_the_files_bytes(team):
    contents = {"chart.png": bytes(range(256)), "report.csv": b"\xef\xbb\xbfa,caf\xe9\r\n"}
    for name, content in contents.items():
        (team.red / name).write_bytes(content)
    await team.start()
    await team.ask([call("upload_file", path=name) for name in contents])
    assert list(team.slack.uploads.values()) == list(contents.values())


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
async def test_an_archive_that_holds_a_secret_file_is_not_uploaded(team, tmp_path, kind):
    (folder := tmp_path / "packed/app").mkdir(parents=True)
    (folder / ".env.example").write_text("COLOUR=\n")
    clean = Path(shutil.make_archive(team.red / "clean", kind, folder.parent))
    (folder / ".env").write_text("COLOUR=plum-tart\n")
    backup = Path(shutil.make_archive(team.red / "backup", kind, folder.parent))
    await team.start()
    job, _ = await team.ask(call("upload_file", path=backup.name), call("upload_file", path=clean.name))
    assert list(team.slack.uploads.values()) == [clean.read_bytes()]
    assert "app/.env, which may hold secrets" in job.seen


async def test_a_secret_file_is_read_and_edited_around_its_values(team):
    (team.red / ".env").write_text("COLOUR=plum-tart\nPORT=80\n")
    team.policies[RED]["mode"] = "free"
    await team.start()
    job, thread = await team.ask(
        call("read_file", path=".env"),
        [edit(".env", "COLOUR=[REDACTED]\nPORT=80", "SIZE=large\nCOLOUR=[REDACTED]\nPORT=8"), edit(".env", "=8", "=9")],
        edit(".env", "COLOUR=plum", "COLOUR="),
        edit(".env", "COLOUR", "name"),
        write(".env", "A=1\n"),
    )
    assert (team.red / ".env").read_text() == "SIZE=large\nCOLOUR=plum-tart\nPORT=9\n"
    assert "plum-tart" not in job.seen + team.slack.said(thread)
    assert all(words in job.seen for words in ("not in the file", "uncover a secret", "would lose it"))


@pytest.mark.parametrize("mode", ["free", "draft"])
async def test_the_model_can_use_and_remove_its_own_env_file_but_not_a_persons(team, mode):
    commit(team.red, {".gitignore": "*.env\n", "a.env.example": "A=quince\n"})
    (team.red / "real.env").write_text("A=plum-tart\n")
    team.policies[RED]["mode"] = mode
    await team.start()
    job, _ = await team.ask(
        "cp a.env.example a.env",
        write("b.env", "B=medlar\n"),
        "echo C=damson > c.env",
        "cat ?.env real.env | tr a-z A-Z; rm ?.env; echo left: *.env",
    )
    assert "A=QUINCE" in job.seen and "B=MEDLAR" in job.seen and "PLUM-TART" not in job.seen
    assert ("C=DAMSON" in job.seen and "left: real.env" in job.seen) == (mode == "draft")


async def test_a_real_path_that_a_command_showed_as_workspace_is_written_back(team):
    unit = team.red / "app.service"
    unit.write_text(f"Start={team.red}/run 80\nLog={team.red.parent}/log\n")
    team.policies[RED]["mode"] = "free"
    await team.start()
    job, _ = await team.ask(
        "cat app.service",
        edit("app.service", "Start=/workspace/run 80", "Start=/workspace/run 81\nStop=/workspace/stop"),
        edit("app.service", "[hidden]/log", "[hidden]/logs"),
    )
    assert "Log=[hidden]/log" in job.seen
    assert unit.read_text() == f"Start={team.red}/run 81\nStop={team.red}/stop\nLog={team.red.parent}/logs\n"


async def test_the_model_reads_the_machines_name_and_people_do_not(team, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "payments")
    (team.red / "a.py").write_text("from payments import charge  # acme/payments, as reporting\n")
    team.policies[RED]["credentials"] = {"PGUSER": "reporting"}
    await team.start()
    job, _ = await team.ask("cat a.py", call("read_file", path="a.py"))
    assert "[host]" not in job.seen and "as reporting" in job.seen
    thread = (await team.slack.mention(RED, MEMBER, "$ cat a.py"))["ts"]
    await until("the output", lambda: "from [host] import charge  # acme/payments" in team.slack.said(thread))


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("Shot 9.41\u202fAM.txt",) * 2, ("議事録\u3000一.txt",) * 2, ("か\u3099/cafe\u0301.txt", "が/caf\u00e9.txt")],
)
async def test_names_from_a_mac_or_a_japanese_keyboard_are_found(team, stored, typed):
    (path := team.red / stored).parent.mkdir(exist_ok=True)
    path.write_bytes(b"caf\xe9 one\n")
    team.policies[RED]["mode"] = "free"
    await team.start()
    job, _ = await team.ask(call("read_file", path=typed), edit(typed, "one", "two"))
    assert path.read_bytes() == b"caf\xe9 two\n" and "could not be decoded" in job.seen


async def test_pages_and_chained_edits_search_each_version_of_a_file_once(team, monkeypatch):
    (team.red / "big").write_text("".join(f"line {n};\n" for n in range(20_000)))
    await team.start()
    searched, byte_spans = [], Redactor.byte_spans
    monkeypatch.setattr(Redactor, "byte_spans", lambda *given: searched.append(len(given[1])) or byte_spans(*given))
    await team.ask([call("read_file", path="big", first_line=n, lines=5) for n in (1, 6, 11, 16)])
    assert sum(size > 200_000 for size in searched) == 1
    _, card = await team.park([edit("big", f"line {n};", f"row {n};") for n in range(8)])
    await team.click(card)
    assert (team.red / "big").read_text().count("row") == 8
    assert sum(size > 200_000 for size in searched) == 1 + 9
