"""A value given to a name that says it is secret: in env, YAML, JSON, XML, code, flags, queries and prose."""

import re
from collections.abc import Iterable

from shmobster.redaction.heuristics import (
    compiled,
    is_name,
    is_password,
    reads_as_words,
)
from shmobster.redaction.names import NAME_SUFFIX, Holds, has_digit, held_by, is_jumble, is_secret_literal
from shmobster.redaction.shape import Shape, Span

_PASSWORD_WORDS = rb"pass(?:word|wd|phrase|code)?|pwd|pw|psk|secret"
_KEY_WORDS = rb"token|key|auth|credentials?|creds|pat|sessionid|sessid|pepper|dockerconfigjson"
_QUOTE = rb"""\\{0,3}["'`]"""
_SEPARATOR = b"|".join(
    (
        rb"(?:" + _QUOTE + rb")?,?\s{1,40}" + rb"""["']?[vV]alue["']?(?:: ?|=)""",  # a name and a value, side by side
        rb"""","[vV]alue":""",
        rb": ?(?:&?str|[sS]tring|bytes) ?= ?",
        rb": [|>]-?\r?\n[ \t]{1,40}",
        rb"""["']?[\])]? (?:\|\||\?\?|or) """,  # a default in code
        rb" (?:for|on|in|to) (?:the )?[\w.-]{1,24}(?: [a-z]{1,12})?(?: is:?|:) ",
        rb"(?:" + _QUOTE + rb")?[\]*]{0,2}[ \t]{0,40}(?::=|=>|\?=|[:=])[ \t]{0,40}",
        rb"""["'], ?|\(|>| is:? |[ \t]{1,20}""",
    )
)
_LEAD = rb"(?i:(?:%b|%b)%b)" % (_PASSWORD_WORDS, _KEY_WORDS, NAME_SUFFIX)
_OVERLONG = 200


def _locate(found: re.Match[bytes]) -> Iterable[Span]:
    data, separator = found.string, found["separator"]
    before = data[max(0, found.start() - 48) : found.start()]
    stem = before[len(before.rstrip(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")) :]
    name, before = stem + found["word"], before[: len(before) - len(stem)]
    if before.endswith(b"\\"):  # the name follows an escaped line end
        name = name[1:]
    holds = held_by(name) or (name.lower() == b"key" and held_by(before[-16:] + name))
    if not holds or (name.lower() in (b"pass", b"pwd") and not _gives(separator, name)):
        return []
    if separator.isspace() and before.rstrip().endswith(b"define") and not found["quote"]:
        return []
    if compiled(rb"(?:/|\d:)\Z").search(before) and separator == b":":  # part of a path or an ARN
        return []
    if found["quote"]:
        return _quoted(found, name, holds)
    if separator[-1:] in b"(," or separator.endswith((b", ", b"|| ", b"?? ", b" or ")):
        return []
    if holds is Holds.KEY:
        value = compiled(rb"(?:base64:)?[\w+/.~|%-]*+={0,2}").match(data, found.end())
    else:
        bare = rb"""(?!\$[{(]|[{\[(<=])(?:[^\s"'`\\;,&<]|[;,&<](?![\w. -]{1,40}[=:]|[\s"'/&]|$)){0,201}+"""
        value = compiled(bare).match(data, found.end())
    if not value:
        return []
    text = value[0]
    if holds is Holds.PASSWORD and len(text) > _OVERLONG and not compiled(rb"[(){}]").search(text, 0, _OVERLONG):
        return [rest.span()] if (rest := compiled(rb"""[^\s"'\\]++""").match(data, value.start())) else []
    text = text.rstrip(b".:" if b"(" in text or b"{" in text else b".:)]}")
    if holds is Holds.KEY and data[value.end() : value.end() + 1] in (b"(", b"["):
        return []
    return [(value.start(), value.start() + len(text))] if _is_bare_secret(name, separator, holds, text) else []


def _gives(separator: bytes, name: bytes) -> bool:
    """`PASS: test_one` is a test's result, and `pass` is a verb."""
    return b"=" in separator or (b":" in separator and (name.islower() or separator[:1] in b"\"'"))


def _quoted(found: re.Match[bytes], name: bytes, holds: Holds) -> Iterable[Span]:
    quote = re.escape(found["quote"])
    value = compiled(rb"((?:(?!%b)(?:\\.|[^\r\n])){4,4096}+)(?:%b|$)" % (quote, quote)).match(found.string, found.end())
    if not value:
        return []
    text, separator = value[1], found["separator"]
    if separator.rstrip().endswith((b",", b"(")) or (separator.isspace() and name.isalpha()):  # perhaps only a name
        secret = is_secret_literal(holds, text) and (len(text) >= 16 or has_digit(text)) and not _reads_as_name(text)
    elif holds is Holds.PASSWORD and b" " in text:
        phrase = name.lower().endswith(b"phrase") or (name.isupper() and separator == b"=")
        secret = phrase and bool(compiled(rb"[a-z0-9]+(?: [a-z0-9]+){2,}").fullmatch(text)) and is_password(text)
    else:
        secret = is_secret_literal(holds, text) or _is_set_in_shell(name, separator, holds, text)
    return [value.span(1)] if secret else []


def _reads_as_name(value: bytes) -> bool:
    return is_name(value) or bool(
        compiled(rb"-*[a-z0-9]{1,12}(?:[_.-][a-z]{1,12}\d?)+|[a-z]+\d?|-.*|[A-Z0-9]+_[A-Z0-9_]+|_\w+").fullmatch(value)
    )


def _is_set_in_shell(name: bytes, separator: bytes, holds: Holds, value: bytes) -> bool:
    """After `DB_PASSWORD=` or `--password=`, even a plain word is the password."""
    shell = separator == b"=" and (name.isupper() or name.startswith(b"--")) and holds is Holds.PASSWORD
    plain = len(value) >= 6 and value[:1].isalnum() and not compiled(rb"[_.(\[]").search(value)
    return shell and plain and (b"PASS" in name.upper() or value.isalpha()) and is_password(value)


def _is_code(value: bytes) -> bool:
    head = compiled(rb"[(\[<]").split(value, maxsplit=1)[0]
    if compiled(rb"\?[?.]|=>|\}\)|\)\}|^(?:!?\w\w?|null|[\w.]*[a-z]{4})[,;)}]").search(value):
        return True
    if not compiled(rb"[-*&!@$]*[A-Za-z_][\w$]*(?:(?:\.|->|::)[A-Za-z_][\w$]*)*[!?]?").fullmatch(head):
        return False
    if head == value and not compiled(rb"[_.>:]").search(head):
        return bool(compiled(rb"(?:Private|Secret|Signing)Key$|(?:Access|Auth)Token$").search(head))  # a type
    names_one = compiled(rb"(?i)passw|secret|token|key$|^(?:self|this|os|args|config|settings|env)\.").search(head)
    return (
        bool(names_one)
        or reads_as_words(head)
        or len(head) <= 4
        or b"::" in head
        or (head.islower() and len(head) < 32)
    )


def _is_bare_secret(name: bytes, separator: bytes, holds: Holds, value: bytes) -> bool:
    in_env = name.isupper() and separator == b"=" and not compiled(rb"[(\[]|^(?:os|settings|config)\.").search(value)
    if not in_env and _is_code(value):
        return False
    if separator.isspace() and not (name.startswith(b"-") or b"_" in name):  # prose, or a .netrc
        if name.lower() not in (b"password", b"passwd", b"token", b"apikey", b"secret"):
            return False
        mixed = not (value.islower() or value.isupper()) or (len(value) >= 32 and name.lower() != b"secret")
        return (
            mixed and has_digit(value) and value[:1].isalnum() and len(value) >= 8 and is_secret_literal(holds, value)
        )
    if name.lower().endswith(b"secret") and compiled(rb"[a-z]+(?:-[a-z]+)+(?:-v?\d{1,4})?").fullmatch(value):
        return False  # the name of one that is kept elsewhere
    if separator.isspace() and value.startswith(b"-"):
        return False
    if compiled(rb" [a-z]").match(separator) and not (has_digit(value) or (len(value) >= 12 and is_jumble(value))):
        return False  # in a sentence, a word is only a word
    return is_secret_literal(holds, value) or _is_set_in_shell(name, separator, holds, value)


_STRING_START = rb"(?:[bru]?" + _QUOTE + b")?"
_ASSIGNS = rb"""(?:%b)""" % _SEPARATOR.removesuffix(rb"|[ \t]{1,20}")
_PASSWORD_START = rb"""[^\s"'`\[{][^\r\n"'`]{5}"""
_KEY_START = rb"[\w+/.~:|%$!@#*-]{10}"
_QUOTED_KEY_START = _QUOTE + rb"[\w!@#$%^&*()=+-]{12}"
_UNLIKE_PROSE = rb"[a-z_.-]*[A-Z0-9+/][\w+/!@#$%^&*.-]{3}"
_TRIGGER = b"|".join(
    (
        rb"(?i:(?:%b)%b)%b%b%b" % (_PASSWORD_WORDS, NAME_SUFFIX, _ASSIGNS, _STRING_START, _PASSWORD_START),
        rb"(?i:(?:%b)%b)%b%b%b" % (_KEY_WORDS, NAME_SUFFIX, _ASSIGNS, _STRING_START, _KEY_START),
        rb"(?i:key)%b%b" % (_ASSIGNS, _QUOTED_KEY_START),
        rb"%b[ \t]{1,20}%b%b" % (_LEAD, _STRING_START, _UNLIKE_PROSE),
    )
)

SHAPES = (
    Shape(_TRIGGER, rb"(?P<word>%b)(?P<separator>%b)(?:[bru]?(?P<quote>%b))?" % (_LEAD, _SEPARATOR, _QUOTE), _locate),
)
