import base64
import json
import subprocess
from urllib.parse import quote

import pytest
import re2

from shmobster.redaction import Redactor
from shmobster.redaction.redactor import MARKER
from shmobster.redaction.stream import redact_stream
from tests.redactor.samples import Maker, armour
from tests.support.team import ENVIRONMENT, SHMOBSTER


def knowing(*values):
    redactor = Redactor()
    redactor.learn(values)
    return redactor


@pytest.mark.parametrize(
    "encode",
    [str, quote, lambda v: json.dumps(v)[1:-1], lambda v: v.encode().hex(), lambda v: v[::-1]],
)
def test_a_known_value_is_removed_in_each_written_form(encode):
    value = Maker(1).text(9) + '/é "' + Maker(2).text(9)
    assert knowing(value).redact(f"a {encode(value)} b") == f"a {MARKER} b"


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_known_value_is_removed_from_wrapped_base64_at_any_alignment(before):
    value = Maker(3).text(100)
    clean = knowing(value).redact(base64.encodebytes(f"{before}{value}\n".encode()).decode())
    assert len(clean.replace(MARKER, "")) < 8


def test_the_start_of_a_key_is_removed_when_its_end_was_cut():
    value = Maker(4).text(60)
    assert knowing(value).redact(f"{value[:30]}…") == f"{MARKER}…"


def test_the_password_of_a_known_url_is_known_too():
    password = Maker(5).text(10)
    assert knowing(f"postgres://app:{password}@db/app").redact(f"tried {password} on db") == f"tried {MARKER} on db"


def test_trivial_values_do_not_wreck_text():
    text = "none of the EMPTY postgres tests x 1234 not-needed ollama [REDACTED]"
    assert (
        knowing("", " ", "x", "none", "EMPTY", "postgres", "1234", "not-needed", "ollama", "DACT").redact(text) == text
    )


def test_a_short_value_is_removed_only_as_a_whole_word():
    assert knowing("walrus").redact("walrus, walruses") == f"{MARKER}, walruses"


def test_overlapping_values_leave_nothing_of_either():
    text = Maker(6).text(40)
    assert knowing(text[:25], text[15:]).redact(text) == MARKER


def test_a_value_learnt_later_joins_the_earlier_ones():
    old, new = Maker(7).text(20), Maker(8).text(20)
    redactor = knowing(old)
    assert redactor.redact(f"{old} {new}") == f"{MARKER} {new}"
    redactor.learn([new])
    assert redactor.redact(f"{old} {new}") == f"{MARKER} {MARKER}"


@pytest.mark.parametrize("size", [4093, 65_536, 1 << 20])
def test_a_stream_gives_the_same_result_wherever_it_is_cut(size):
    maker = Maker(9)
    key = "\n".join([armour("BEGIN"), *maker.key_lines(50), armour("END")])
    text = "".join(
        f"{'plain words ' * maker.randrange(400)}{maker.choice([key, *maker.tokens()])}\n" for _ in range(600)
    )
    chunks = (text[at : at + size].encode() for at in range(0, len(text), size))
    assert b"".join(redact_stream(Redactor(), chunks)).decode() == Redactor().redact(text)


def test_a_pause_releases_whole_lines_and_no_half_of_a_token():
    token = Maker(10).tokens()[0].encode()
    stream = redact_stream(Redactor(), [b"one\n" + token[:10], b"", token[10:]])
    assert list(stream) == [b"one\n", MARKER.encode()]


def test_the_command_keeps_every_other_byte():
    around = b"\xef\xbb\xbfone\r\n\xff\x00 %b \xe9"
    text = around % Maker(11).tokens()[0].encode()
    done = subprocess.run([*SHMOBSTER, "redact"], input=text, env=ENVIRONMENT, capture_output=True, check=True)
    assert done.stdout == around % MARKER.encode()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_the_command_redacts_utf_16(encoding):
    around = "\ufeffcafé\r\n{} end"
    text = around.format(Maker(11).tokens()[0]).encode(encoding)
    done = subprocess.run([*SHMOBSTER, "redact"], input=text, env=ENVIRONMENT, capture_output=True, check=True)
    assert done.stdout == around.format(MARKER).encode(encoding)


def test_a_value_learnt_while_the_search_is_being_built_is_not_lost(monkeypatch):
    redactor, late = knowing("quince-marmalade-1"), "damson-chutney-2"
    build = re2.compile

    def build_while_another_thread_learns(*arguments):
        redactor.learn([late])
        return build(*arguments)

    monkeypatch.setattr(re2, "compile", build_while_another_thread_learns)
    redactor.redact(late)
    assert redactor.redact(late) == MARKER
