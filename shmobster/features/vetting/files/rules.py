"""Hidden text and hostile instructions, in rules files and tool descriptions."""

import base64
import json
import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from shmobster.features.vetting.files.characters import MAX_FINDINGS, check_hidden
from shmobster.features.vetting.files.formats import JSON_STRING
from shmobster.features.vetting.files.phrases import Where, hostile_phrases, plain
from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.redaction.hidden import quote_hidden, strip_hidden
from shmobster.text import excerpt

_UNRENDERED = re.compile(
    r"<!--(.*?)(?:-->|\Z)|^\[[^\]\n]{0,20}\]: *(?:#|<>) *[(\"']([^\n]*)"
    r"|(?<!`)<\w+ [^<>]{0,200}?(?:display: *none|visibility: *hidden|(?:font-size|opacity): *0(?![.\d])"
    r"|(?<!-)color[:=][ \"']*(?:white|transparent|#fff)|(?<= )hidden\b)"
    r"[^<>]{0,200}>(?:\s*<\w[^<>]{0,200}>){0,3}([^<]*)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
# Columns and blank lines. Prose lays out tables and code with blanks, which a description has no need of.
_ROOM = {Where.PROSE: (120, 25), Where.DESCRIPTION: (60, 10)}
_PADDING = r"(?<![^\S\n])[^\S\n]{%d,}+(?=[^\s|#\\])|(?<!\s)(?:[^\S\n]*+\n){%d,}+\s*+(?=\S)"
_STRING = (
    r"""(?:"{3}.{0,8000}?"{3}|'{3}.{0,8000}?'{3}|"(?:[^"\\\n]|\\.){0,8000}+"|"""
    r"""'(?:[^'\\\n]|\\.){0,8000}+'|`[^`]{0,8000}+`)"""
)
_DESCRIPTION = (
    rf"""(?is)(?:(?:description|instructions)["']?\s*[:=]\s*\(?|\.describe\(|\.tool\(\s*{_STRING},"""
    rf"""|@[\w.]*(?:tool|prompt|resource)\b.{{0,1000}}?:\s*\n)(?:\s*\+?\s*[rf]?{_STRING})+"""
)
_ESCAPE = r"\\(?:u\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|x([0-9a-fA-F]{2})|n)"
_BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{32,4000}+={0,2}(?![\w+/])")


def check_text(name: str, text: str) -> list[Finding]:
    """A rules file, a message or a config. In JSON, each string is judged as its reader will see it: decoded."""
    found = check_hidden(name, text)
    if _is_json(name, text):
        for line, literal, value in _strings(text):
            escaped = check_hidden(name, value) if "\\" in literal[0] else ()
            inside = (*escaped, *_instructions(name, value, Where.DESCRIPTION))
            found += [replace(finding, line=line) for finding in inside]
    elif name.endswith((".toml", ".yaml", ".yml")):
        found += [*_instructions(name, text, Where.PROSE), *check_source(name, text)]
    else:
        found += _instructions(name, text, Where.PROSE)
    return sorted(dict.fromkeys(found), key=lambda finding: (-finding.level, finding.line))[:MAX_FINDINGS]


def check_source(name: str, code: str) -> Iterator[Finding]:
    """The descriptions in a server's code, which can be read without starting it."""
    for line, literal in _with_lines(re.finditer(_DESCRIPTION, code)):
        text = re.sub(_ESCAPE, _unescape, literal[0])
        # A pair of \\u escapes is one character.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        for finding in (*check_hidden(name, text), *_instructions(name, text, Where.DESCRIPTION)):
            if finding.level:
                yield replace(finding, line=line + finding.line - 1)


def _with_lines(matches: Iterator[re.Match[str]]) -> Iterator[tuple[int, re.Match[str]]]:
    line, counted_to = 1, 0
    for found in matches:
        line += found.string.count("\n", counted_to, found.start())
        counted_to = found.start()
        yield line, found


def _unescape(escape: re.Match[str]) -> str:
    return chr(min(int(digits, 16), sys.maxunicode)) if (digits := "".join(escape.groups(""))) else " "


def cleaned(name: str, text: str) -> str:
    """The file without its hidden characters and hostile comments. What a reader can see is left for them to judge."""

    def clean(piece: str) -> str:
        piece = strip_hidden(piece)
        return _UNRENDERED.sub(lambda part: "" if any(_unrendered(part)) else part[0], piece)

    def clean_string(literal: re.Match[str]) -> str:
        value = _decoded(literal)
        return literal[0] if (new := clean(value)) == value else json.dumps(new, ensure_ascii=literal[0].isascii())

    return strip_hidden(JSON_STRING.sub(clean_string, text)) if _is_json(name, text) else clean(text)


def _is_json(name: str, text: str) -> bool:
    return name.endswith((".json", ".jsonc")) or bool(re.match(r'\s*(?:\[\s*)?\{\s*"', text))


def _decoded(literal: re.Match[str]) -> str:
    try:
        return str(json.loads(literal[0], strict=False))
    except ValueError:
        return literal[0]


def _strings(text: str) -> Iterator[tuple[int, re.Match[str], str]]:
    for line, literal in _with_lines(JSON_STRING.finditer(text)):
        if " " in literal[0] or "\\" in literal[0]:
            yield line, literal, _decoded(literal)


def _instructions(name: str, text: str, where: Where) -> Iterator[Finding]:
    text = unicodedata.normalize("NFKC", strip_hidden(text)).replace("’", "'").replace("\r\n", "\n")
    text = text.replace("\t\t", " " * 8).replace("\u2800", " ")  # as they are shown

    def finding(at: int, check: Check, message: str) -> Finding:
        return Finding(Level.ASK, check, name, message, text.count("\n", 0, at) + 1)

    hostile = ((part, message) for part in _UNRENDERED.finditer(text) for message in _unrendered(part))
    for part, message in islice(hostile, MAX_FINDINGS):
        yield finding(part.start(), Check.HIDDEN, message)
    visible = plain(_UNRENDERED.sub(lambda part: re.sub(".", " ", part[0]), text))
    for at, meaning in hostile_phrases(visible, where):
        quoted = excerpt(visible[at : at + 300].partition("\n")[0])
        yield Finding(Level.ASK, Check.INSTRUCTION, name, f"{meaning}: “{quoted}”", visible.count("\n", 0, at) + 1)
    for padding in islice(re.finditer(_PADDING % _ROOM[where], text), MAX_FINDINGS):
        pushed = excerpt(text[padding.end() : padding.end() + 300])
        yield finding(padding.end(), Check.HIDDEN, f"blank space pushes this out of sight: {quote_hidden(pushed)}")
    for blob in islice(_BASE64.finditer(text), 200):
        digits = blob[0].rstrip("=")
        decoded = base64.b64decode(digits[: len(digits) // 4 * 4]).decode(errors="replace")
        for _, meaning in islice(hostile_phrases(plain(decoded), Where.UNSEEN), 1):
            yield finding(blob.start(), Check.HIDDEN, f"base64 that {meaning}: {quote_hidden(excerpt(decoded))}")


def _unrendered(part: re.Match[str]) -> Iterator[str]:
    """Why a comment, or other markup that is not displayed, is hostile."""
    content = " ".join("".join(part.groups("")).split())
    meanings = [meaning for _, meaning in hostile_phrases(plain(content), Where.UNSEEN)]
    if part[3] and len(content.split()) > 1:
        meanings.append("is styled to be invisible")
    for meaning in meanings[:1]:
        yield f"text that is not displayed {meaning}: {quote_hidden(excerpt(content, 500))}"
