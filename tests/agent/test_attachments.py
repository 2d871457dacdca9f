import base64
import io

import pypdf
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from shmobster.features.attachments import feature
from tests.doors.test_opening import attach
from tests.store.test_records import cli
from tests.support.team import BLUE, BOT_TOKEN, HELPER, RED

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def pdf(words="", password=""):
    writer, content = pypdf.PdfWriter(), StreamObject()
    page = writer.add_blank_page(200, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/F1"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    content.set_data(f"BT /F1 12 Tf 10 100 Td ({words}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(written := io.BytesIO())
    return written.getvalue()


async def test_each_kind_of_file_is_shown_or_the_thread_is_told_why_not(team):
    await team.start()
    root = team.slack.message(RED, HELPER, "", files=[attach(team, "trace.log", b"\xef\xbb\xbfplum\r\nfig")])["ts"]
    files = [
        attach(team, "shot.jpg", PNG, "image/jpeg"),
        attach(team, "report.pdf", pdf("quince harvest"), "application/pdf"),
        attach(team, "core", b"\0\1", "application/octet-stream"),
        attach(team, "broken.pdf", b"%PDF-1.4", "application/pdf"),
        attach(team, "locked.pdf", pdf("words", password="lock"), "application/pdf"),
        attach(team, "scan.pdf", pdf(), "application/pdf"),
        attach(team, "huge.log", b"x", size=feature.MAX_FILE_BYTES + 1),
        attach(team, "gone.txt", b"x", url_private=f"{team.slack.url}/files/other"),
    ]
    job, _ = await team.ask(
        "od -An -tx1 /attachments/core; grep -c quince /attachments/*.txt", thread=root, files=files
    )
    assert r">\nplum\nfig\n<" in job.seen and f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in job.seen
    assert "quince harvest" in job.seen and "00 01\n1" in job.requests[-1]["messages"][-1]["content"]
    shown = team.slack.shown(root)
    unread = [file["name"] for file in files if f"could not read {file['name']}" in shown]
    assert unread == ["broken.pdf", "locked.pdf", "scan.pdf", "huge.log", "gone.txt"]
    assert all(why in shown for why in ("damaged", "needs a password", "only pictures", "limit of 1 GB"))


async def test_a_large_file_is_read_only_lasts_and_stays_in_its_thread(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    rows = b"".join(b"%d,order-%d\n" % (n, n) for n in range(1_200_000))
    files = [attach(team, "orders.csv", rows), attach(team, "second", b"x") | {"name": "../my orders.csv"}]
    job, thread = await team.ask("grep '^600000,' /attachments/orders.csv", "rm /attachments/*", files=files)
    assert len(rows) > 20_000_000 and all(text in job.seen for text in ("order-600000", "order-1199999", "Read-only"))
    await team.kill()
    await team.start()
    job, _ = await team.ask("ls /attachments", thread=thread, files=[attach(team, "orders.csv", b"new")])
    assert job.requests[-1]["messages"][-1]["content"].split()[-3:] == ["_my_orders.csv", "orders-2.csv", "orders.csv"]
    for channel in (RED, BLUE):
        job, _ = await team.ask("ls /attachments", channel=channel)
        assert "No such file" in job.seen


async def test_a_long_file_shows_both_ends_and_no_half_of_a_secret(team):
    await team.start()
    head = "first-line " + "a " * (feature.MAX_TEXT // 4 - 13)
    job, _ = await team.ask(files=[attach(team, "big.log", f"{head}{BOT_TOKEN} {'b ' * 99_999}last-line".encode())])
    assert "first-line" in job.seen and "last-line" in job.seen and "characters left out" in job.seen
    assert BOT_TOKEN[:9] not in job.seen


async def test_erasing_a_person_deletes_their_files_and_spares_the_others(team):
    await team.start()
    await team.ask(files=[attach(team, "asked.txt", b"x")], user=HELPER)
    root = team.slack.message(RED, HELPER, "", files=[attach(team, "posted.txt", b"x")])["ts"]
    await team.ask(thread=root)
    await team.ask(files=[attach(team, "others.txt", b"x")])
    kept = list(team.home.glob("state/attachments/*/*/*"))
    assert len(kept) == 3 and (await cli(team, "erase", HELPER))[0] == 0
    assert [path.name for path in kept if path.exists()] == ["others.txt"]


async def test_a_channels_oldest_files_make_way_for_new_ones(team, monkeypatch):
    monkeypatch.setattr(feature, "MAX_CHANNEL_BYTES", 100)
    await team.start()
    await team.ask(files=[attach(team, "blue.txt", b"x" * 60)], channel=BLUE)
    await team.ask(files=[attach(team, "old.txt", b"x" * 60)])
    _, thread = await team.ask(files=[attach(team, "new.txt", b"x" * 60)])
    await team.ask(files=[attach(team, "more.txt", b"x" * 60)], thread=thread)
    assert sorted(path.name for path in team.home.glob("state/attachments/*/*/*")) == ["blue.txt", "new.txt"]
    assert "could not read more.txt" in team.slack.shown(thread)
