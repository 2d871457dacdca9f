"""Finds the values in a secret file, and replaces them so that the file still parses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shmobster.redaction import Redactor
from shmobster.redaction.heuristics import compiled, is_password, is_random, is_stand_in, is_stock, reads_as_words
from shmobster.redaction.names import held_by
from shmobster.redaction.secret_files import Kind

_MOST_LEARNT = 200  # from one file

_QUOTED = rb""""((?:[^"\\]|\\.)*+)"|'([^']*+)'"""
_ASSIGNMENT = (
    rb"(?ms)^(?:\xef\xbb\xbf)?([ \t]*+)(?:[#;][ \t]*+)?(?:export[ \t]+|-[ \t]+)?"
    rb"""(?:([^\s=]++)[ \t]*+=|([^\s=]+):(?=[ \t]))[ \t]*+"""
    rb'(?:"""(.*?)"""|(?:' + _QUOTED + rb")(?=[ \t,;]*+(?:#|\r?$))|([^\r\n]*+))"
)
_JSON_STRING = rb'"((?:[^"\\]|\\.)*+)(?:"(\s*+:)?)?'
_PRIVATE_KEY = rb"(?s)-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----\s*+((?:\s*+(?!-----END )\S)*+)"
_UNNAMED = (  # each has the secret as its group
    rb"://[^\s:/@\"']*+:([^\s/\"']+)@",
    rb"https?://([\w.%-]{16,}+):?@",
    rb"(?m)(?:^[ \t]*+|\b(?:login|machine)[ \t]++\S++[ \t]++)password[ \t]++(?![=:])(\S+)",  # .netrc
    rb"(?m)^[^\s:#]++:(?:\d++|\*):[^\s:]++:[^\s:]++:([^\r\n]+)",  # .pgpass
    rb"(?m)^[^\s:#]++:((?:\$\w+\$|\{SHA\})\S+)",  # .htpasswd
    rb"(?i)<(?:password|passphrase)>([^<]+)<",
    rb"(?i)(?:password|apikey)\"\s+value=\"([^\"]+)\"",  # nuget.config
    rb"(?im)authorization: *\w+ +([^\s\"']+)",
    rb"(?im)^\S{0,300}_auth(?:token)?\"?[ \t]+\"?([^\s\"=]+)",  # .yarnrc
    rb"""define\(\s*['"]\w*(?:PASSWORD|KEY|SALT)['"]\s*,\s*'([^']+)'""",
    rb"(?m)^BUNDLE_\w{1,80}__\w{1,80}: \"?([^\s\":]*+:[^\s\"/]++)\"?$",
    rb"(AGE-SECRET-KEY-\w+)",
)
# Programs need these to start, and they guard nothing.
_HARMLESS_VALUE = rb"""(?x)
    (?i: true|false|yes|no|on|off|debug|info|warn(?:ing)?|error|utc|utf-?8 ) | -?\d{1,5}(?:\.\d{1,3}){0,3}
  | [a-z][a-z0-9+]*://[\w.:-]*(?:/[a-zA-Z_.-]{0,15}\d?)*+ | \.{1,2}/[a-z_./-]*
"""
_REFERENCE = rb"\$\{?[A-Z_][A-Z0-9_]*\}?|\$\{\w+\}|\$\(.*\)|\{\{.*\}\}|<%.*%>|[\[{(|>][-+]?|\[\]|\{\}"
_DESCRIBING_NAME = rb"apiVersion|kind|name|namespace|type|mode|module|provider|id|arn|lineage|\w*_version|dependencies"
_MAYBE_SECRET_NAME = rb"(?i)pass(?:word|wd|phrase)|secret(?!_?name)|token(?!_?(?:ur[il]|type))|authident|_pin$"


class Secret(NamedTuple):
    """Where a value is in its file, in bytes."""

    start: int
    end: int
    is_certain: bool  # its name or its shape says that it is a secret


def find_secrets(
    kind: Kind, content: bytes, *, only_certain: bool = False, known: Redactor | None = None
) -> list[Secret]:
    """The values to hide, in order and apart, with any that the redactor `known` has learnt."""
    learnt = (Secret(start, end, True) for start, end in (known.byte_spans(content) if known else ()))
    found = sorted((*_secrets(kind, content), *learnt), key=lambda secret: (secret.start, -secret.end))
    merged: list[Secret] = []
    for secret in found:
        if secret.start == secret.end or (only_certain and not secret.is_certain):
            continue
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def masked(content: bytes, secrets: list[Secret], mask: bytes, *, same_size: bool = False) -> bytes:
    """The content with `mask` in place of each value."""
    pieces, done = [], 0
    for start, end, _ in secrets:
        pieces += [content[done:start], _fitted(mask, end - start) if same_size else mask]
        done = end
    return b"".join([*pieces, content[done:]])


def worth_learning(kind: Kind, content: bytes) -> list[str]:
    """The values that the redactor should know. It hides them everywhere, so none may be an ordinary word."""
    if b"\0" in content:
        return []
    values = ((content[start:end], is_certain) for start, end, is_certain in _secrets(kind, content))
    token = compiled(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w+/=-]{20,200}").fullmatch
    chosen = compiled(rb"(?=.*[A-Z!@#$%^&*])(?=.*[a-z])(?=.*\d)\S+").fullmatch
    learnt = (
        value.decode(errors="replace")
        for value, is_certain in values
        if (8 <= len(value) <= 1 << 14 and is_password(value[:96]))
        and ((chosen(value) or not reads_as_words(value)) if is_certain else token(value) and is_random(value))
    )
    return list(dict.fromkeys(learnt))[:_MOST_LEARNT]


def _fitted(mask: bytes, size: int) -> bytes:
    """The mask at this size. A short one ends in `_`, since people also write REDACTED, and RED."""
    return mask.ljust(size, b"_")[:size] if size > mask.index(b"_") else mask[: size - 1] + b"_"


def _secrets(kind: Kind, content: bytes) -> Iterator[Secret]:
    is_binary = b"\0" in content
    if kind is Kind.WHOLE or (kind is Kind.KEY and _is_bare_key(content)) or (is_binary and kind is not Kind.KEY):
        yield Secret(0, len(content if is_binary else content.rstrip()), True)
        return
    for key in compiled(_PRIVATE_KEY).finditer(content):
        yield Secret(*key.span(1), True)
    if kind is Kind.KEY:
        return
    yield from (Secret(start, end, True) for start, end in Redactor().byte_spans(content))
    for pattern in _UNNAMED:
        found = compiled(pattern).finditer(content)
        given = (one for one in found if not compiled(_REFERENCE).fullmatch(one[1]))
        yield from (Secret(*one.span(1), not _guards_nothing(one[1])) for one in given)
    is_json = compiled(rb'(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[{"])').match(content)
    for name, start, end in _json_values(content) if is_json else _assigned_values(content):
        value = content[start:end]
        if compiled(_REFERENCE).fullmatch(value) or value.lower() in (b"true", b"false", b"null"):
            continue
        if held_by(name[-64:]):
            yield Secret(start, end, not _guards_nothing(value))
        elif compiled(_HARMLESS_VALUE).fullmatch(value) or is_stock(value):
            continue
        elif compiled(_MAYBE_SECRET_NAME).search(name):
            yield Secret(start, end, True)
        elif kind is Kind.VALUES and not compiled(_DESCRIBING_NAME).fullmatch(name):
            yield Secret(start, end, False)


def _guards_nothing(value: bytes) -> bool:
    return len(value) < 40 and (is_stock(value) or is_stand_in(value))


def _is_bare_key(content: bytes) -> bool:
    """A key with no armour: one token, as Rails and WireGuard keep it, PuTTY's format, or DER."""
    der = rb"\x30(?:\x82..|\x81.|.)\x02\x01[\x00\x01]"
    return bool(compiled(rb"(?s)[\w+/=:-]{16,4096}\s*\Z|PuTTY-User-Key-File|" + der).match(content))


def _json_values(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    name = b""
    for string in compiled(_JSON_STRING).finditer(content):
        if string[2]:
            name = string[1]
        else:
            yield name, *string.span(1)


def _assigned_values(content: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Those of env, INI, TOML and YAML files, also where the line is commented out."""
    resume = 0
    while found := compiled(_ASSIGNMENT).search(content, resume):
        assert found.lastindex
        name, (start, end), resume = found[2] or found[3], found.span(found.lastindex), found.end()
        if found[7] is not None:
            end = start + len(compiled(rb"[ \t]#").split(found[7])[0].rstrip())
            deeper = rb"(?:\r?\n[ \t]{%d,}+[^\r\n]++)+" % (len(found[1]) + 1)
            if compiled(rb"[|>][-+]?").fullmatch(content, start, end) and (
                block := re.compile(deeper).match(content, resume)
            ):
                start, end = block.end() - len(block[0].lstrip()), block.end()
                resume = end
        yield name, start, end
    for item in compiled(rb"""(?m)^[ \t]*+- ["']?([^\s"':]++)["']?\r?$""").finditer(content):
        yield b"", *item.span(1)
