"""Finds the commands in a message or a document, and where each one ends."""

import re
from collections.abc import Iterator

from shmobster.features.vetting.commands import english
from shmobster.features.vetting.commands.find import Plan, plan_of
from shmobster.features.vetting.commands.install import Install, Named
from shmobster.features.vetting.findings import Check, CheckError
from shmobster.features.vetting.popular import is_popular, lookalike
from shmobster.shell.analysis import programs_with

# The package managers that are vetted, and the interpreters that can start them.
_MANAGERS = "|".join(
    name.replace("*", r"[\d.]+")
    for name in (
        *programs_with("ecosystem", "pypi", "npm"),
        *programs_with("check", "python"),
        r"\$\{?PYTHON\w{0,9}\}?",
    )
)
_PROGRAM = re.compile(
    rf"(?<![\w./@-])(?:[\w.~/-]{{0,200}}/)?(?:{_MANAGERS}|curl|wget|(?:claude|codex|gemini) mcp|(?:ba|z)?sh)"
    r"(?:\.exe)?(?= +\S)"
)
_FENCE = re.compile(r"```(?:[\w-]*[ \t]*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_SPAN = re.compile(r"`([^`\n]+)`")
_LEAD_IN = re.compile(r"\s*(?:(?:[-*•>$%]|\d+[.)]|run:|RUN|PS>)\s+|[!%](?=\w))*")
_LINE = re.compile(r"[^\n]*<<-? ?['\"]?(\w+)['\"]?[^\n]*\n(?:[^\n]*\n){0,500}?\s*\1$|(?:\\\n|[^\n])+", re.MULTILINE)
_TOKEN = re.compile(r"""(?:"[^"]{0,500}"|(?<![A-Za-z])'[^']{0,500}'|[$<]\([^()]{0,500}\)|[^\s"'()])+|\S""")
# An aside, a conjunction, an emoji or a dash.
_BREAK = re.compile(r"""["'(]|and|or|then|but|:(?!all:|none:)\w+:|[^\w -~].*""")
_TYPOGRAPHY = str.maketrans("“”‘’\xa0", "\"\"'' ")
_LONGEST = 4000
MAX_COMMAND_TEXT = 100_000


def plans_in(text: str) -> Iterator[Plan]:
    room = MAX_COMMAND_TEXT
    for plan, length in _plans(text):
        yield plan
        if (room := room - length) < 0:
            raise CheckError(f"only its first {MAX_COMMAND_TEXT:,} characters of commands were read")


def _plans(text: str) -> Iterator[tuple[Plan, int]]:
    """Each with how much text was parsed to find it."""
    text = text.translate(_TYPOGRAPHY).replace("\r\n", "\n")
    for at, piece in enumerate(_FENCE.split(text)):
        for line in _LINE.finditer(piece):
            if at % 2:
                yield from _plans_in_line(line[0])
                continue
            spans = [span for span in _SPAN.findall(line[0]) if _PROGRAM.search(span)]
            rest = _SPAN.sub(lambda span: "… . " if _PROGRAM.search(span[1]) else span[1], line[0])
            for part in (*spans, rest):
                yield from _plans_in_line(part)


def _plans_in_line(line: str) -> Iterator[tuple[Plan, int]]:
    lead_in = _LEAD_IN.match(line)
    line = line[lead_in.end() if lead_in else 0 :]
    if not re.search(f"{_MANAGERS}|curl|wget|iwr|irm|mcp", line) or re.match("#+ *(?![A-Z ])", line):
        return
    first = line.split()[0].lstrip("({")
    if (first in english.SHELL_PROGRAMS or re.match(r"[A-Za-z_]+=|\./", first)) and not _PROGRAM.match(line):
        yield plan_of(line), len(line)
        return
    done = 0
    while found := _PROGRAM.search(line, done):
        start = found.start()
        before = line[max(0, start - 40) : start]
        command, ends_sentence = _command_at(line[start : start + _LONGEST])
        done = max(found.end(), start + len(command))
        plan = plan_of(command)
        in_sentence = ends_sentence or bool(start and not before.rstrip().endswith(("&&", "||", ";", "(")))
        as_noun = bool(english.BEFORE_A_NOUN.intersection(before.lower().split()[-1:]))
        for at, install in enumerate(plan.installs, 1):
            dropped = _drop_prose(install, in_sentence=in_sentence, as_noun=as_noun)
            if dropped and len(position := dropped[0].word.position) == 1:
                # What was taken for operands may be the words before another command.
                plan.script = command.encode(errors="replace")[: position[0].start].decode().rstrip()
                plan.installs, done = plan.installs[:at], start + len(plan.script)
                break
        yield plan, len(command)


def _command_at(text: str) -> tuple[str, bool]:
    """The text up to where a sentence plainly takes over, and whether one does."""
    is_download = text.startswith(("curl", "wget"))
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word == ")" or word.startswith("#"):
            return text[: token.start()].rstrip(), False
        if _BREAK.fullmatch(word) or (word == "-" and not is_download) or (is_download and word in english.COMMON):
            return text[: token.start()].rstrip(), True
        bare = word if word.endswith((".*", ":*", "@*", "/.", "/..", ":all:", ":none:")) else word.rstrip(".,:!?*_…")
        if bare and bare != word:
            return text[: token.start() + len(bare)], True
    return text, False


def _drop_prose(install: Install, *, in_sentence: bool, as_noun: bool) -> list[Named]:
    """Take away the operands that are a sentence's words, and return them."""
    named = install.named
    words = [one.word.text for one in named]
    if not in_sentence and not any(w in english.COMMON and not is_popular(install.ecosystem, w) for w in words):
        return []
    kept = next((at for at, one in enumerate(named) if not _is_name(one, at == 0 and not as_noun)), len(named))
    install.named = named[:kept]
    install.findings = [f for f in install.findings if f.check is not Check.SOURCE or re.search("://|^git", f.subject)]
    return named[kept:]


def _is_name(named: Named, benefit_of_doubt: bool) -> bool:
    word, package = named.word.text, named.package
    if word.lower() in english.COMMON or re.fullmatch(r"[\d.]+|e\.g|i\.e", word):
        return False
    if is_popular(package.ecosystem, package.name) or english.PACKAGE_SHAPE.fullmatch(word):
        return True
    if english.INFLECTED.fullmatch(word):
        return False
    return benefit_of_doubt or (len(word) > 5 and lookalike(package.ecosystem, package.name) is not None)
