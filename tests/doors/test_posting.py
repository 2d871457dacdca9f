import asyncio
import re

import pytest

from shmobster.conversation.incoming import Attachment, Place
from shmobster.conversation.message import Buttons, Code, Heading, Prose, Text
from shmobster.errors import DoorError
from tests.support.fake_slack import BOT, FakeSlack, nodes
from tests.support.servers import listening, until
from tests.support.team import BOT_TOKEN, MEMBER, RED

ROWS = "\n".join(f"row-{n:04d} of the report" for n in range(1500))
BUTTONS = Buttons("abc", ("Approve", "Deny"))


@pytest.fixture
def place(slack):
    return Place(RED, slack.message(RED, MEMBER, "root")["ts"])


def own(slack):
    return [message for message in slack.messages.values() if message["user"] == BOT]


def rows(messages):
    return re.findall(r"row-\d{4}", str([message.get("blocks") for message in messages]))


async def test_an_answer_is_one_call_and_unfurls_nothing(slack, door, place):
    slack.calls.clear()
    await door.post(place, [Prose("see https://a.example")], "k", maybe_sent=False)
    assert slack.calls == [("chat.postMessage", BOT_TOKEN)]
    assert slack.writes[0].args["unfurl_links"] is slack.writes[0].args["unfurl_media"] is False


@pytest.mark.parametrize("fault", ["500", "drop", "internal_error", "done 500", "done drop", "done fatal_error"])
async def test_an_unclear_failure_neither_loses_nor_doubles_a_page(slack, door, place, fault):
    slack.faults["chat.postMessage"].extend(["", fault, fault])
    slack.faults["conversations.replies"].append("500")
    reference = await door.post(place, [Prose(ROWS)], "k", maybe_sent=False)
    assert rows(own(slack)) == re.findall(r"row-\d{4}", ROWS)
    assert reference.split(",") == [message["ts"] for message in own(slack)]


async def test_throttled_posts_wait_in_line_and_do_not_hammer_slack(slack, door, place):
    slack.throttle_posts = 1
    first = asyncio.create_task(door.post(place, [Text("0")], "k0", maybe_sent=False))
    await until("the 429", lambda: not slack.throttle_posts)
    await door.post(Place("COTHER"), [Text("elsewhere")], "other", maybe_sent=False)
    await asyncio.gather(first, *(door.post(place, [Text(str(n))], f"k{n}", maybe_sent=False) for n in range(1, 10)))
    assert [write.shown for write in slack.writes] == ["elsewhere", *map(str, range(10))]
    assert slack.count("chat.postMessage") == 12


async def test_after_a_crash_only_the_missing_pages_are_sent(slack, door, place):
    slack.faults["chat.postMessage"].extend(["", "", "is_archived"])
    with pytest.raises(DoorError, match="is_archived"):
        await door.post(place, [Prose(ROWS)], "k", maybe_sent=False)
    await door.post(place, [Prose(ROWS)], "k", maybe_sent=True)
    assert rows(own(slack)) == re.findall(r"row-\d{4}", ROWS)


async def test_another_apps_metadata_does_not_pass_for_the_bots(slack, door, place):
    mark = {"event_type": "shmobster_post", "event_payload": {"key": "k", "page": 0}}
    slack.message(RED, "UOTHER", "x", bot_id="B2", thread_ts=place.thread, metadata=mark)
    await door.post(place, [Text("mine")], "k", maybe_sent=True)
    assert [(post.text, post.key) for post in await door.thread(place)] == [("root", ""), ("x", ""), ("mine", "k")]


@pytest.mark.parametrize("unknown", [{"rich_text", "table"}, {"rich_text", "table", "header", "section"}])
async def test_content_arrives_when_slack_rejects_its_blocks(slack, door, place, unknown):
    slack.unknown_blocks = unknown
    await door.post(
        place, [Heading("head"), Code("a ``` b"), Prose("|x|\n|-|\n|cell|"), BUTTONS], "k", maybe_sent=False
    )
    [write] = slack.writes
    assert all(text in write.shown for text in ("head", "a ``` b", "cell"))
    assert bool(write.button("approve")) == ("section" not in unknown)


async def test_a_split_card_is_updated_on_every_page(slack, door, place):
    reference = await door.post(place, [Heading("Waiting"), Code(ROWS), BUTTONS], "k", maybe_sent=False)
    assert not slack.uploads and slack.writes[-1].button("approve")
    for _ in range(2):
        await door.update(place, reference, [Heading("Approved"), Code(ROWS), Text("closing " * 1400)])
    now = str(own(slack))
    assert rows(own(slack)) == re.findall(r"row-\d{4}", ROWS)
    assert "Waiting" not in now and "button" not in now
    assert str([message["blocks"] for message in own(slack)]).count("closing") == 1400


async def test_a_card_that_shrinks_leaves_no_page_behind(slack, door, place):
    reference = await door.post(place, [Code(ROWS), BUTTONS], "k", maybe_sent=False)
    await door.update(place, reference, [Text("Gone: https://a.example/x")])
    assert [message["text"] for message in own(slack)] == ["Gone: https://a.example/x"]
    assert "link" not in [node.get("type") for node in nodes(own(slack))]


async def test_long_output_goes_once_as_a_file_with_both_ends_shown(slack, door, place):
    slack.faults["files.completeUploadExternal"].append("done drop")
    for again in (False, True):
        await door.post(place, [Code(ROWS), Text("Exit code 0.")], "k", maybe_sent=again)
    assert list(slack.uploads.values()) == [ROWS.encode()] and len(own(slack)) == 2
    assert all(text in slack.shown(place.thread) for text in ("row-0000", "row-1499", "Exit code 0."))


async def test_long_output_is_split_when_files_are_refused(slack, door, place):
    slack.faults["files.getUploadURLExternal"].append("missing_scope")
    await door.post(place, [Code(ROWS)], "k", maybe_sent=False)
    assert rows(own(slack)) == re.findall(r"row-\d{4}", ROWS)


async def test_a_lasting_refusal_names_its_fix(slack, door, place):
    slack.faults["chat.postMessage"].append("not_in_channel")
    with pytest.raises(DoorError, match="/invite"):
        await door.post(place, [Text("x")], "k", maybe_sent=False)


async def test_a_whisper_goes_to_the_channel_until_the_thread_has_a_reply(slack, door, place):
    await door.whisper(place, MEMBER, [Text("before")])
    await door.post(place, [Text("reply")], "k", maybe_sent=False)
    await door.whisper(place, MEMBER, [Text("after")])
    assert [write.thread for write in slack.writes] == [None, place.thread, place.thread]


async def test_rich_text_can_be_turned_off(slack, opened, place):
    slack.settings = slack.settings.model_copy(update={"rich_text": False})
    async with opened() as door:
        await door.post(place, [Code("a > b"), BUTTONS], "k", maybe_sent=False)
    assert slack.writes[0].shown == "```\na &gt; b\n```\nApproveDeny"


async def test_history_is_the_newest_posts_oldest_first(slack, door):
    stamps = [slack.message(RED, MEMBER, f"m{n}")["ts"] for n in range(6)]
    posts = await door.history(RED, 2, before=stamps[4])
    assert [(post.speaker, post.text) for post in posts] == [(f"someone ({MEMBER})", f"m{n}") for n in (2, 3)]


async def test_the_token_goes_to_no_other_server(slack, door):
    other = FakeSlack()
    slack.files["a"] = other.files["a"] = b"x"
    async with listening(other.app) as url:
        with pytest.raises(DoorError, match="does not hold it"):
            await door.download(Attachment("a", "text/plain", 1, f"{url}/files/a"))
    assert await door.download(Attachment("a", "text/plain", 1, f"{slack.url}/files/a")) == b"x"
    assert not other.calls and slack.calls[-1] == ("download", BOT_TOKEN)


async def test_a_login_page_is_not_taken_for_the_file(slack, door):
    slack.files["a"], slack.file_type = b"<html>Sign in</html>", "text/html"
    url = f"{slack.url}/files/a"
    with pytest.raises(DoorError, match="files:read"):
        await door.download(Attachment("a.log", "text/plain", 20, url))
    assert await door.download(Attachment("a.html", "text/html", 20, url)) == slack.files["a"]
