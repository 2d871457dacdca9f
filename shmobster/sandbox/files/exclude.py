"""Finds what a policy's `exclude` covers."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase, translate

from shmobster.errors import SandboxError
from shmobster.sandbox.files.paths import real, repositories_above, within
from shmobster.sandbox.files.tree import Tree

_WILDCARD = re.compile(r"[*?[]")


class Exclusions:
    """A plain entry is a path from the top of the directory. A pattern with no slash matches at any depth."""

    def __init__(self, entries: Sequence[str], directory: str) -> None:
        self._directory = directory
        self._entries = {entry: _pattern(entry).split("/") for entry in entries}
        self._patterns = [names for entry, names in self._entries.items() if _WILDCARD.search(entry)]
        self._plain = {entry: os.path.normpath(f"{directory}/{entry}") for entry in entries}  # `[id]` may be a name
        last_names = (".git", *(pattern[-1] for pattern in self._patterns))
        self._tree = Tree(directory, re.compile("|".join(map(translate, last_names))).match)
        self._repositories: list[str] = []  # those that the last walk came across

    @property
    def needs_a_walk(self) -> bool:
        return bool(self._patterns)

    def find(self) -> list[str]:
        """The real paths that are covered."""
        found = self.plain()
        if self._patterns:
            listings = dict(self._tree.walk(lambda path: self._matches(path, partly=True)))
            self._repositories = [folder for folder, listing in listings.items() if ".git" in listing.matches]
            for folder, listing in listings.items():
                paths = (f"{folder}/{name}" for name in listing.matches)
                found += map(real, filter(self._matches, paths)) if listing.readable else [folder]
        return found

    def plain(self) -> list[str]:
        """Whether or not they exist."""
        return list(map(real, self._plain.values()))

    def linked(self) -> Iterator[tuple[str, str]]:
        """Each entry that leads through a link to another place in the directory, and that place."""
        for entry, path in self._plain.items():
            if (target := real(path)) != path and within(target, self._directory) and os.path.exists(target):
                yield entry, target

    def refuse_links(self) -> None:
        """A link cannot be mounted over, so a change could remove it and leave its target bare."""
        for entry, target in self.linked():
            if not any(within(target, other) for other in self._plain.values()):
                raise SandboxError(
                    f"This channel's `exclude` entry {entry!r} leads through a symbolic link that a change could "
                    f"remove, so only reads run here. Exclude {os.path.relpath(target, self._directory)!r} as well."
                )

    def in_repositories(self) -> Iterator[tuple[str, str, str]]:
        """Each entry, with each repository whose files it could cover, and its pattern from the top of that."""
        for entry, pattern in self._entries.items():
            nested = (*repositories_above(self._plain[entry], self._directory), *self._repositories)
            for folder in dict.fromkeys((self._directory, *nested)):
                for rest in _remainders(pattern, folder[len(self._directory) :].split("/")[1:]):
                    if rest:
                        yield entry, folder, "/".join(rest)

    def _matches(self, path: str, partly: bool = False) -> bool:
        """With `partly`: could something inside this folder match?"""
        names = path[len(self._directory) + 1 :].split("/")
        return any(bool(rest) == partly for pattern in self._patterns for rest in _remainders(pattern, names))


def _remainders(pattern: list[str], names: list[str]) -> Iterator[list[str]]:
    """What may be left of a pattern once it has matched `names`."""
    if not names:
        yield pattern
    elif pattern and pattern[0] == "**":
        yield from _remainders(pattern, names[1:])
        yield from _remainders(pattern[1:], names)
    elif pattern and (names[0] == pattern[0] or fnmatchcase(names[0], pattern[0])):
        yield from _remainders(pattern[1:], names[1:])


def _pattern(entry: str) -> str:
    path = os.path.normpath(entry)
    if _WILDCARD.search(path) and "/" not in path and not entry.startswith("./"):
        path = f"**/{path}"
    while path.endswith("/**"):
        path = path.removesuffix("/**")
    return "*" if path == "**" else path
