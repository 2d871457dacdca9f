"""What people send besides words reaches the model, or the thread is told why not."""

import pytest

from shmobster.doors.slack import door
from tests.support.team import MEMBER, RED

LINK = "<https://acme.slack.com/archives/C0OTHER001/p1700000000000100>"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(door, "_COMPLETION_PAUSES", (0, 0))


def hosted(team, name, content, **extra):
    team.slack.files[name] = content
    url = f"{team.slack.url}/files/{name}"
    return {"id": f"F{name}", "name": name, "mimetype": "text/plain", "size": len(content), "url_private": url} | extra


def rich(text):
    return {
        "type": "rich_text",
        "elements": [{"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}],
    }


async def test_tables_and_forwarded_messages_are_read_and_a_web_pages_preview_is_not(team):
    row = [{"type": "raw_text", "text": "apricot"}, rich("stuck"), {"type": "raw_number", "value": 42}]
    forwarded = {
        "is_share": True,
        "author_name": "Dana",
        "message_blocks": [{"message": {"blocks": [rich("the damson job\nfailed")]}}],
        "files": [hosted(team, "deploy.log", b"quince\n")],
    }
    cards = [
        {"blocks": [{"type": "table", "rows": [row]}]},
        forwarded,
        {"title": "sloe", "from_url": "https://a.example"},
    ]
    await team.start()
    job, _ = await team.ask(attachments=cards)
    assert "apricot | stuck | 42" in job.seen and "quince" in job.seen and "sloe" not in job.seen
    assert "Forwarded message, by Dana" in job.seen and "> failed" in job.seen


async def test_a_preview_that_comes_late_is_read_and_one_that_never_comes_is_reported(team):
    await team.start()
    late, never = team.vendors.job(), team.vendors.job()
    for job, previews in ((late, [{"is_msg_unfurl": True, "text": "apricot is down"}]), (never, [])):
        stored = team.slack.message(RED, MEMBER, f"why? {LINK} {job.key}")
        as_sent = dict(stored)
        stored |= {"attachments": previews, "text": f"edited {stored['text']}"}
        await team.slack.deliver(as_sent)
        await team.settled()
    assert "apricot is down" in late.seen and "edited why" not in late.seen and "no preview" not in late.seen
    assert "no preview of a linked message" in never.seen


async def test_slack_connect_files_are_looked_up_in_a_mention_and_in_its_thread(team):
    bare = [{"id": name, "file_access": "check_file_info"} for name in ("FROOT", "FOWN", "FWITHHELD")]
    team.slack.file_details = {"FROOT": hosted(team, "a.txt", b"apricot\n"), "FOWN": hosted(team, "b.txt", b"quince\n")}
    await team.start()
    root = team.slack.message(RED, MEMBER, "see this", files=bare[:1])["ts"]
    job, _ = await team.ask(thread=root, files=bare[1:])
    assert "apricot" in job.seen and "quince" in job.seen
    assert "could not read FWITHHELD" in team.slack.shown(root)


async def test_a_canvas_is_read_though_it_comes_as_a_web_page(team):
    team.slack.file_type = "text/html"
    canvas = hosted(team, "runbook", b"<h1>Restart apricot</h1>", mimetype="application/vnd.slack-docs", size=7)
    await team.start()
    job, _ = await team.ask(files=[canvas])
    assert "Restart apricot" in job.seen


async def test_a_voice_clip_is_read_by_its_transcript(team):
    def clip(name, **extra):
        return hosted(team, name, b"\0\0", mimetype="audio/mp4", subtype="slack_audio") | extra

    def transcript(text, **more):
        return {"status": "complete", "preview": {"content": text, **more}}

    whole = hosted(team, "whole.vtt", b"WEBVTT\n\n00:00.000 --> 00:09.000\nfirst of all, the quince\n")["url_private"]
    team.slack.file_details["Fslow.m4a"] = {"transcription": transcript("restart the damson")}
    clips = [
        clip("short.m4a", transcription=transcript("is apricot up")),
        clip("long.m4a", transcription=transcript("first of all", has_more=True), vtt=whole),
        clip("slow.m4a", transcription={"status": "processing"}),
        clip("mute.m4a", transcription={"status": "none"}),
    ]
    await team.start()
    job, _ = await team.ask(files=clips)
    assert all(word in job.seen for word in ("apricot", "quince", "damson", "no transcript of the voice clip mute"))
