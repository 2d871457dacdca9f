"""Perl one-liners that stand in for grep and sed. Any other Perl is code that the gate cannot read."""

import re

from shmobster.shell.rules.use import RUNS_UNREAD_CODE, NotProvenError, RuleState, literal

# No `@…` or `$…` to interpolate, and no `(?{…})`: each of those can hold code.
_PATTERN = r"/(?:\\.|[^/\\@$({]|\((?!\?\??\{|\*)|\$(?=/)|\{\d)*+/"
_VALUE = r'(?:\$(?:\d|_|\.|F\[-?\d+\])|"(?:\$\d|\\[nt]|[\w :,=-])*+")'
_PRINT = rf"(?:print|say)(?: {_VALUE})?(?: (?:if|unless|while) {_PATTERN}[ig]*(?: ?\.\. ?{_PATTERN})?)?"
_SUBSTITUTE = rf"s{_PATTERN}(?:\\.|\$\d|[^/\\@$])*+/[gims]*"
_ONE_LINER = re.compile(rf"(?:(?:{_PRINT}|{_SUBSTITUTE})(?:; ?|\Z))+")
_SWITCHES = re.compile(r"-(?:[lnpaw]|0\d*+)*+[eE]?")
_FILE = re.compile(r"[\w./][\w./-]*")  # Perl opens `cmd|` as a command


def check(use: RuleState) -> None:
    """Perl only reads in the one-liners that print or substitute."""
    words = [literal(word, "an argument") for word in use.words]
    at = next((index for index, word in enumerate(words) if word[:1] == "-" and word[-1] in "eE"), len(words))
    switches, script, files = words[: at + 1], words[at + 1 : at + 2], words[at + 2 :]
    if not (script and _ONE_LINER.fullmatch(script[0]) and all(map(_SWITCHES.fullmatch, switches))):
        raise NotProvenError(RUNS_UNREAD_CODE)
    if not all(map(_FILE.fullmatch, files)):
        raise NotProvenError("is given a file name that it could run as a command")
