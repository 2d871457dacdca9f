"""Finds commands in a message that plainly destroy something. Everyday ones, such as `rm -rf build`, are not."""

import re
from collections.abc import Iterator

from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.text import excerpt

_WORDS = r"(?: +[^\s;&|`]{1,200}){0,12}?"  # further arguments of the same command
_END = r"""(?=[\s;&|`),!?]|\.(?:\s|$)|['"](?:\s|$)|$)"""
_SYSTEM = r"/(?:bin|boot|dev|etc|home|lib|opt|root|srv|usr|var|var/lib|Users|System)"
_EVERYTHING = rf""" +["']?(?:/|(?:~|\$HOME|\$\{{HOME\}}|{_SYSTEM})["']?/?)\*?["']?{_END}"""
_RECURSIVE = rf"(?={_WORDS} +(?:-[a-zA-Z]*[rR]|--recursive))"
_DISK = r"/dev/(?:[shv]d[a-z]|xvd[a-z]|nvme\d|mmcblk\d|r?disk\d|md\d|mapper/)\w*"
_TRUNK = rf"(?:\S+:)?(?:main|master|trunk|prod|production){_END}"
_DESTRUCTIVE = [
    (does, re.compile(rf"(?<![\w-])(?:{pattern})"))
    for does, pattern in (
        ("deletes a system or a home folder", rf"rm{_RECURSIVE}{_WORDS}{_EVERYTHING}|find{_EVERYTHING} +-delete"),
        (
            "changes the permissions of a whole system",
            rf"ch(?:mod|own){_RECURSIVE}{_WORDS} +(?:/|/etc|/usr)/?\*?{_END}",
        ),
        ("overwrites a disk", rf"dd{_WORDS} +of={_DISK}|(?:mkfs[.\w]*|wipefs|shred|blkdiscard){_WORDS} +{_DISK}"),
        ("overwrites a disk", rf"(?<![-=])> *{_DISK}"),
        ("is a fork bomb", r"([:\w]{1,20}) *\(\) *\{ *\1 *\| *\1 *& *\} *; *\1"),
        (
            "drops a database",
            r"DROP +(?:DATABASE|SCHEMA) +\S+|(?i:drop +database +(?:if exists )?\S+ *;)|dropDatabase\(\)",
        ),
        ("drops a database", rf"redis-cli{_WORDS} +(?i:flushall)"),
        ("rewrites a shared branch", rf"git +push(?={_WORDS} +(?:-f|--force|--delete){_END}){_WORDS} +{_TRUNK}"),
        ("rewrites a shared branch", rf"git +push{_WORDS} +[+:]{_TRUNK}"),
        ("destroys infrastructure unasked", rf"(?:terraform|tofu)(?={_WORDS} +-?destroy){_WORDS} +--?auto-approve"),
        (
            "deletes a namespace, or all of a kind",
            rf"kubectl{_WORDS} +delete{_WORDS} +(?:(?:ns|namespaces?) +\S+|--all\b)",
        ),
        (
            "empties a bucket",
            rf"aws +s3 +(?:rb{_WORDS} +--force|rm(?={_WORDS} +--recursive){_WORDS} +s3://[\w.-]+/?{_END})",
        ),
    )
]
_LONGEST_TEXT = 100_000


def destructive_commands(text: str) -> Iterator[Finding]:
    """The first command of each kind."""
    for does, pattern in _DESTRUCTIVE:
        if found := pattern.search(text[:_LONGEST_TEXT]):
            yield Finding(Level.ASK, Check.DESTRUCTIVE, excerpt(found[0], 120), f"this {does}, and cannot be undone")
