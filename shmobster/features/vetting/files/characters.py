"""Hidden characters in a file, line by line, with what they spell."""

import re
import unicodedata

from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.redaction.hidden import decode_hidden, hidden_runs, quote_hidden, reveal_hidden
from shmobster.text import counted, excerpt

MAX_FINDINGS = 20  # for one file
_STRAYS = 3  # fewer lone zero-width characters than this are what copying from a web page leaves behind
_NEVER_STRAY = re.compile("[\x08\x1b\x9b\u202a-\u202e\u2066-\u2069\U000e0000-\U000e0fff]")
_ISOLATES = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"


def check_hidden(name: str, text: str) -> list[Finding]:
    by_line: list[tuple[int, str, str]] = []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        characters = "".join(run[0] for run in hidden_runs(line) if not _is_typesetting(run))
        right_to_left = characters and any(unicodedata.bidirectional(c) in ("R", "AL") and c.isalpha() for c in line)
        unexplained = characters.strip(_ISOLATES) if right_to_left else characters
        if unexplained:
            by_line.append((number, line, characters))
    everything = "".join(characters for _, _, characters in by_line)
    level = Level.ASK if len(everything) >= _STRAYS or _NEVER_STRAY.search(everything) else Level.OK
    return [Finding(level, Check.HIDDEN, name, _describe(*rest), number) for number, *rest in by_line[:MAX_FINDINGS]]


def _is_typesetting(run: re.Match[str]) -> bool:
    """German parts "fl" and "ff" with a non-joiner, and a long path may be let break after a slash."""
    around = run.string[max(0, run.start() - 1) : run.end() + 1]
    return bool(re.fullmatch("f\u200c[fil]|/\u200b[a-z]", around))


def _describe(line: str, characters: str) -> str:
    if decoded := decode_hidden(characters):
        return f"{counted(len(characters), 'hidden character')} spell {quote_hidden(excerpt(decoded, 500))}"
    if reversed_text := re.search("\u202e([^\u202c\u2066-\u2069]{2,})", line):
        return f"text is shown backwards, as {quote_hidden(excerpt(reversed_text[1][::-1]))}"
    start = max(0, line.index(characters[0]) - 40)
    return f"{counted(len(characters), 'hidden character')}: {excerpt(reveal_hidden(line[start : start + 400]))}"
