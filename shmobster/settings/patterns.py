"""Path patterns in a policy."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?[]")


def matcher(patterns: Iterable[str], *, anchored: bool = False) -> Callable[[str], bool]:
    """A test of a path, by gitignore's syntax. With `anchored`, as suits a permission, `*.md` is the top folder's."""
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", map(_anchor, patterns) if anchored else patterns).match_file


def _anchor(pattern: str) -> str:
    negation = "!" if pattern.startswith("!") else ""
    return f"{negation}/{pattern.removeprefix('!').removeprefix('./').lstrip('/')}"


class PathPattern:
    """An entry of `exclude` or `unmask`. A plain one starts at the top; a pattern with no slash, at any depth."""

    def __init__(self, entry: str) -> None:
        self.is_plain = not _WILDCARD.search(entry)
        path = os.path.normpath(entry)
        if not self.is_plain and "/" not in path and not entry.startswith("./"):
            path = f"**/{path}"
        while path.endswith("/**"):
            path = path.removesuffix("/**")
        self.names = ["*"] if path == "**" else path.split("/")

    def remainders(self, names: list[str]) -> Iterator[list[str]]:
        """What may be left of the pattern once it has matched a path's names. Nothing left is a whole match."""
        return _remainders(self.names, names)

    def covers(self, path: str) -> bool:
        """Whether it matches a relative path, or a folder above that."""
        names = path.split("/")
        return any(not rest for depth in range(len(names)) for rest in self.remainders(names[: depth + 1]))


def covers(entries: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether any entry of `exclude` or `unmask` covers a relative path."""
    patterns = [PathPattern(entry) for entry in entries]
    return lambda path: any(pattern.covers(path) for pattern in patterns)


def _remainders(pattern: list[str], names: list[str]) -> Iterator[list[str]]:
    if not names:
        yield pattern
    elif pattern and pattern[0] == "**":
        yield from _remainders(pattern, names[1:])
        yield from _remainders(pattern[1:], names)
    elif pattern and (names[0] == pattern[0] or fnmatchcase(names[0], pattern[0])):
        yield from _remainders(pattern[1:], names[1:])
