"""Finds what a policy's `exclude` covers."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import translate

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.sandbox.files.paths import real, repositories_above, within
from shmobster.sandbox.files.tree import Listing, Tree
from shmobster.settings.patterns import PathPattern


class Exclusions:
    """The excluded paths in one directory."""

    def __init__(self, entries: Sequence[str], directory: str) -> None:
        self._directory = directory
        self._entries = {entry: PathPattern(entry) for entry in entries}
        self._patterns = [pattern for pattern in self._entries.values() if not pattern.is_plain]
        self._plain = {entry: os.path.normpath(f"{directory}/{entry}") for entry in entries}  # `[id]` may be a name
        last_names = (".git", *(pattern.names[-1] for pattern in self._patterns))
        wanted = re.compile("|".join(map(translate, last_names))).match
        self._tree = Tree(directory, wanted, lambda folder: self._matches(folder, partly=True))
        self._matched: tuple[Mapping[str, Listing], list[str]] = {}, []  # by the patterns, in these listings
        self._matching = threading.Lock()
        self._repositories: list[str] = []  # those that the last walk came across

    async def find(self) -> list[str]:
        """The real paths that are covered."""
        if self._patterns and self._tree.if_unchanged() is not self._matched[0]:
            await anyio.to_thread.run_sync(self._match)
        return [*self.plain(), *map(real, self._matched[1])]

    def _match(self) -> None:
        with self._matching:
            listings, found = self._tree.walk(), list[str]()
            self._repositories = [folder for folder, listing in listings.items() if ".git" in listing.matches]
            for folder, listing in listings.items():
                paths = (f"{folder}/{name}" for name in listing.matches)
                found += filter(self._matches, paths) if listing.readable else [folder]
            self._matched = listings, found

    def plain(self) -> list[str]:
        """The real paths of the entries taken as plain paths, whether or not they exist."""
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
                for rest in pattern.remainders(folder[len(self._directory) :].split("/")[1:]):
                    if rest:
                        yield entry, folder, "/".join(rest)

    def _matches(self, path: str, partly: bool = False) -> bool:
        """With `partly`: could something inside this folder match?"""
        names = path[len(self._directory) + 1 :].split("/")
        return any(bool(rest) == partly for pattern in self._patterns for rest in pattern.remainders(names))
