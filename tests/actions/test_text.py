import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shmobster.core.file_text import edited, quoting, readable, rewritten
from shmobster.errors import ActionError
from shmobster.redaction import Redactor

SECRET = "plum-4471-kiwi-9902"


def edit(content, old, new, everywhere=False):
    redactor = Redactor()
    redactor.learn([SECRET])
    return edited(content, quoting(old), quoting(new), redactor.spans, everywhere=everywhere).content


@pytest.mark.parametrize(
    ("content", "old", "new", "result"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "b", b"b\r\n"),
        (b"a\nb\r\nc\n", "c", "c\nd", b"a\nb\r\nc\nd\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa = 1\n", "a = 1", "b = 1", b"\xef\xbb\xbfb = 1\n"),
        (b"caf\xe9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2\n"),
        (f"key={SECRET}\nport=1\n".encode(), "port=1", "port=2", f"key={SECRET}\nport=2\n".encode()),
        (
            f"a\nkey={SECRET}\nb".encode(),
            "a\nkey=[REDACTED]\nb",
            "x\nkey=[REDACTED]\ny",
            f"x\nkey={SECRET}\ny".encode(),
        ),
        (f"key={SECRET}\nport=1\n".encode(), "key=[REDACTED]\n", "", b"port=1\n"),
        (b'hide("[REDACTED]", 1)', 'hide("[REDACTED]", 1)', 'hide("[REDACTED]", 2)', b'hide("[REDACTED]", 2)'),
        ("a\u200bb = \x1b[1m1".encode(), "ab = 1", "ab = 2", "a\u200bb = \x1b[1m2".encode()),
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nb", "z\na\nb", b"\xef\xbb\xbfz\r\na\r\nb\r\n"),
    ],
)
def test_an_edit_keeps_every_byte_that_it_does_not_name(content, old, new, result):
    assert edit(content, old, new) == result


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("ab\n", max_size=12), st.text("ab\n", min_size=1, max_size=3), st.text("ab\n", max_size=3))
def test_a_crlf_file_is_edited_like_its_lf_twin(text, old, new):
    text = f"z\n{text}{old}"
    crlf = edit(text.replace("\n", "\r\n").encode(), old, new, everywhere=True)
    assert crlf == text.replace(old, new).replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("content", "old", "new", "reason"),
    [
        (b"a a", "a", "b", "2 times"),
        (b"a", "b", "c", "not in the file"),
        (b"a", "", "c", "empty"),
        (b"a\0", "a", "b", "binary"),
        (b"a", "a", "b\u202e", "cannot see"),
        (b"a", "a", "safe\rother", "cannot see"),
        (b"1 \xe9 2", "1 \ufffd 2", "3 \ufffd 4", "not UTF-8"),
        (b"r\xe9sum\xe9\nOK", "OK", "Cr\xe9er", "not UTF-8"),
        (b"a = 1", "1", "[REDACTED]", "marker"),
        (b"a = 1", "1", "REDACTED_0123abcd", "marker"),
        (
            f"a={SECRET}\nb={SECRET}".encode(),
            "a=[REDACTED]\nb=[REDACTED]",
            "b=[REDACTED]\na=[REDACTED]",
            "which secret",
        ),
        (f"key={SECRET}".encode(), "key=plum", "x", "not in the file"),
        (b'password = "h7Kq2mZp9xLw4Rt8"\n', "password", "colour", "uncover a secret"),
    ],
)
def test_an_unsafe_or_unclear_edit_is_refused(content, old, new, reason):
    with pytest.raises(ActionError, match=reason):
        edit(content, old, new)


def test_a_rewrite_keeps_the_bom_and_the_line_endings():
    result = rewritten(b"\xef\xbb\xbfold\r\n", "new\nlines\n")
    assert result == b"\xef\xbb\xbfnew\r\nlines\r\n"
    assert readable(result) == "new\nlines\n"
