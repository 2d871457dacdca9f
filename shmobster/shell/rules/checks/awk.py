"""awk programs. A read has no `system`, no pipe, no redirect of `print` and nothing loaded with `@`."""

import re
from collections.abc import Iterator

from shmobster.shell.classification import Effect
from shmobster.shell.rules.use import NotProvenError, RuleState, literal, shown

_MAX_CHARACTERS = 10_000
_TOKEN = re.compile(r'[ \t\r]+|\\\n|#[^\n]*|"(?:[^"\\\n]|\\.)*"|[A-Za-z_]\w*|[\d.]+|\|\||&&|\+\+|--|[^"\\]', re.ASCII)
_REGEX = re.compile(r"/(?:\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]\\\n])*+\]|[^/\\[\n])*+/")
# awks disagree on where these brackets close, and so on where the regex ends.
_ODD_BRACKETS = re.compile(r"\[\^?\]|(?<!\\)\[[^]]*?(?:\\\]|(?<!\\)\[(?!:))")
_BEFORE_REGEX = frozenset({"print", "printf", "return", "case", "in", "else", "do", "exit"})
_STREAMS = ('"/dev/stderr"', '"/dev/stdout"', '"/dev/null"')
_CONTINUES_LINE = frozenset({",", "&&", "||", "?", ":"})
_FILTERS = re.compile(r'"(?:sort(?: -[bfgnruhVk\d,]+| \d[\d,a-z]*)*|column -t|cat(?: 1?>&2)?|head(?: -n)?(?: -?\d+)?)"')


def check(use: RuleState) -> None:
    """An awk program only reads if it writes no file and starts no command."""
    programs = use.arguments.values("-e", "--source") or use.arguments.operands[:1]
    for word in use.arguments.operands:
        if word.start.startswith("/inet"):
            raise NotProvenError("opens a connection")
    text = "\n".join(literal(word, "a program") for word in programs)
    if len(text) > _MAX_CHARACTERS:
        raise NotProvenError(f"is given a program of more than {_MAX_CHARACTERS:,} characters")
    if re.search(r"\w\\\n|\d(?:[ex]\w*)system", text, re.IGNORECASE):
        raise NotProvenError("has a program whose words awks split in different ways")
    if re.search(r"system|[|>@]|/inet", text):
        _check_tokens([*_tokens(text), "\n", "\n"])


def _check_tokens(tokens: list[str]) -> None:
    depth, printing = 0, False
    sets_path = not {"ENVIRON", "SYMTAB"}.isdisjoint(tokens)  # gawk hands its changes to the programs that it starts
    for index, token in enumerate(tokens[:-2]):
        following, ends = tokens[index + 1], tokens[index + 2] in (";", "}", "\n")
        if token in ("system", "@") or token.startswith('"/inet'):
            raise NotProvenError(f"can run other code with {shown(token)}")
        if token == "|" and (sets_path or not (printing and ends and _FILTERS.fullmatch(following))):
            raise NotProvenError("runs a command with `|`")
        if token in ("print", "printf"):
            depth, printing = 0, True
        elif token in (";", "}") or (token == "\n" and depth <= 0):
            printing = False
        elif token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token == ">" and printing and depth <= 0 and not (ends and following in _STREAMS):
            raise NotProvenError("writes a file with `>`", Effect.MUTATE)


def _tokens(text: str) -> Iterator[str]:
    at, last = 0, "\n"
    conditions: list[bool] = []  # for each open parenthesis, whether it follows `if` or its kin
    unclear = False
    while at < len(text):
        ends_value = (last[0].isalnum() or last[0] in '_.")]' or last == "/…/") and last not in _BEFORE_REGEX
        if text[at] == "/" and (unclear or last in ("++", "--", "length", "getline", "$", "case")):
            raise NotProvenError("has a `/` that could divide or start a regex")
        is_regex = text[at] == "/" and not ends_value
        found = (_REGEX if is_regex else _TOKEN).match(text, at)
        if not found or (is_regex and _ODD_BRACKETS.search(found[0])):
            raise NotProvenError(f"has a program that is not understood at {shown(text[at:])}")
        at, token = found.end(), "/…/" if is_regex else found[0]
        if token[0] in " \t\r\\#" or (token == "\n" and last in _CONTINUES_LINE):
            continue
        if token == "(":
            conditions.append(last in ("if", "while", "for"))
        unclear = token == ")" and bool(conditions) and conditions.pop()
        last = token
        yield token
