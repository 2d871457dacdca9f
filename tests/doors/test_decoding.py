import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shmobster.conversation.incoming import Kind
from shmobster.doors.slack.api import Identity
from shmobster.doors.slack.decoding import full_text, typed_text
from shmobster.doors.slack.events import message_event
from shmobster.doors.slack.wire import escape

ME = Identity("UBOT", "B1", "shmobster")


def typed(text, **extra):
    return typed_text({"text": text} | extra, ME.user, ME.name)


def event(**fields):
    return message_event({"type": "message", "channel": "C1", "ts": "100.1", "user": "U1", "text": "hi"} | fields, ME)


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("$ a &amp;&amp; b &gt; f &lt; g", "$ a && b > f < g"),
        ("$ echo '&amp;lt;' &copy;", "$ echo '&lt;' &copy;"),
        ("$ cat <http://setup.py|setup.py>", "$ cat setup.py"),
        ("$ curl <https://a.example/?x=1&amp;y=2>", "$ curl https://a.example/?x=1&y=2"),
        ("$ curl <https://a.example/very/long|a.example/ve…>", "$ curl https://a.example/very/long"),
        ("$ curl <https://hidden.example|https://shown.example>", "$ curl https://shown.example"),
        ("$ git clone <mailto:git@a.example|git@a.example>:x/y", "$ git clone git@a.example:x/y"),
        ("$ echo <tel:5550100|555-0100> <#C1|general> <!here>", "$ echo 555-0100 #general @here"),
        ("$\xa0ls\xa0-la", "$ ls -la"),
        ("$ grep “it’s here” ‘a b’", "$ grep \"it's here\" 'a b'"),
        ("$ git log —oneline –n 3 — a—b main…dev", "$ git log --oneline -n 3 -- a—b main...dev"),
        ("$ grep 'it’s — “so”' \"l’eau\" “a — b”", '$ grep \'it’s — “so”\' "l’eau" "a — b"'),
        ("`$ ls —all`", "`$ ls --all`"),
        ("$ ```ls *_a_* ~b~```", "$ ```ls *_a_* ~b~```"),
        ("verify —repro “make test”", 'verify --repro "make test"'),
        ("it’s “fine” — really", "it’s “fine” — really"),
        (
            "see <https://a.example/x|the log> in <#C2|ops>, <@U2>",
            "see the log (https://a.example/x) in #ops (C2), @U2",
        ),
    ],
)
def test_text_is_decoded_to_what_was_typed(sent, meant):
    assert typed(f"<@UBOT> {sent}") == meant


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab <>&;|'\"\\*_`\nltgmp@#!"))
def test_any_escaped_command_comes_back_exactly(command):
    assert typed(f"<@UBOT> $ {escape(command)}x") == f"$ {command}x"


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ("<@UBOT|shmobster>: status", "status"),
        ("approve abc <@UBOT>", "approve abc"),
        ("I told <@UBOT> to approve abc", "I told @shmobster to approve abc"),
        ("<@UBOT> $ echo <@UBOT>", "$ echo @shmobster"),
        ("<@UBOT>", ""),
    ],
)
def test_only_the_mention_that_addresses_the_bot_is_dropped(sent, meant):
    assert typed(sent) == meant


def test_emoji_come_back_and_colons_stay():
    blocks = [{"type": "rich_text", "elements": [{"type": "emoji", "name": "100", "unicode": "1f4af"}]}]
    assert typed("$ echo :100: 1:100:2 :other:", blocks=blocks) == "$ echo 💯 1:100:2 :other:"


def test_an_alerts_blocks_and_attachments_are_its_text():
    section = {"type": "section", "text": {"type": "mrkdwn", "text": "p99 &gt; 2 s"}}
    card = {"title": "Disk full", "fields": [{"title": "Host", "value": "db-1"}], "fallback": "short"}
    alert = {"bot_id": "B9", "text": "", "blocks": [section], "attachments": [card]}
    assert full_text(alert) == "p99 > 2 s\nDisk full\nHost: db-1"


def test_a_forwarded_message_is_read_but_never_joins_a_command():
    shared = [{"is_share": True, "text": "rm -r x"}]
    assert typed("<@UBOT> why?", attachments=shared) == "why?\n[Forwarded message, by someone else]\n> rm -r x"
    assert typed("<@UBOT> $ ls", attachments=shared) == "$ ls"


def test_every_delivery_of_a_mention_has_one_key():
    deliveries = [{}, {"type": "app_mention"}, {"subtype": "file_share"}, {"edited": {"ts": "160.0"}}]
    assert {(e.key, e.kind) for e in (event(text="<@UBOT> x", **d) for d in deliveries)} == {("C1:100.1", Kind.MENTION)}


@pytest.mark.parametrize(
    "fields",
    [
        {"subtype": "message_changed"},
        {"subtype": "channel_join"},
        {"user": "UBOT"},
        {"user": None, "bot_id": "B1"},
        {"type": "app_mention", "edited": {"ts": "99999.0"}},
    ],
)
def test_notices_own_messages_and_late_edits_are_ignored(fields):
    assert event(**fields) is None


@pytest.mark.parametrize("fields", [{"bot_id": "B2"}, {"app_id": "A2"}, {"user": None, "bot_id": "B2"}])
def test_an_app_is_a_bot_even_with_a_persons_token(fields):
    assert event(**fields).person.is_bot
    assert not event().person.is_bot


def test_a_dm_needs_no_mention_and_a_channel_message_is_only_overheard():
    assert event(channel_type="im").kind is Kind.MENTION
    assert event(channel_type="mpim").kind is event().kind is Kind.OVERHEARD
    assert event(subtype="thread_broadcast", thread_ts="50.0").place.thread == "50.0"
