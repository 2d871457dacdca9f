"""Finds what a policy's `exclude` covers."""

import os
import re
from fnmatch import fnmatchcase, translate

from shmobster.errors import SandboxError
from shmobster.sandbox.files.paths import inode, parents, real, within
from shmobster.sandbox.files.tree import Tree
from shmobster.sandbox.job import WORKSPACE
from shmobster.settings.policy import Policy

_WILDCARD = re.compile(r"[*?[]")


class Exclusions:
    """A plain entry is a path from the top of the directory. A pattern with no slash matches at any depth."""

    def __init__(self, policy: Policy, directory: str) -> None:
        self.directory = directory
        self.entries = {entry: _relative(entry, policy, directory) for entry in policy.exclude}
        self._patterns = [entry.split("/") for entry in self.entries.values() if _WILDCARD.search(entry)]
        self._plain = [f"{directory}/{entry}" for entry in self.entries.values()]  # `[id].env` may be a name, too
        self._plain += [f"{directory}/{entry.removeprefix('**/')}" for entry in self.entries.values()]
        names = re.compile("|".join(translate(pattern[-1]) for pattern in self._patterns))
        self._tree = Tree(directory, names.match)

    @property
    def needs_a_walk(self) -> bool:
        return bool(self._patterns)

    def find(self) -> list[str]:
        """The real paths that are covered now."""
        found = self.plain()
        if self._patterns:
            for folder, listing in self._tree.walk(lambda path: self._matches(path, partly=True)):
                paths = (f"{folder}/{name}" for name in listing.matches)
                found += map(real, filter(self._matches, paths)) if listing.readable else [folder]
        return found

    def plain(self) -> list[str]:
        """Behind a folder that cannot be entered there may be anything, so that folder stands in."""
        found = []
        for path in map(real, dict.fromkeys(self._plain)):
            reached = next((step for step in (path, *parents(path)) if inode(step)), "/")
            if reached == path or (os.path.isdir(reached) and not os.access(reached, os.X_OK)):
                found.append(reached)
        return found

    def _matches(self, path: str, partly: bool = False) -> bool:
        names = path[len(self.directory) + 1 :].split("/")
        return any(_match(pattern, names, partly) for pattern in self._patterns)


def _match(pattern: list[str], names: list[str], partly: bool) -> bool:
    """With `partly`: could something inside this folder match?"""
    if not names or not pattern:
        return not names and partly == bool(pattern)
    if pattern[0] == "**":
        return partly or any(_match(pattern[1:], names[skipped:], partly) for skipped in range(len(names)))
    return fnmatchcase(names[0], pattern[0]) and _match(pattern[1:], names[1:], partly)


def _relative(entry: str, policy: Policy, directory: str) -> str:
    path = os.path.normpath(os.path.expanduser(entry.replace("\\", "/")))
    roots = (directory, str(policy.cwd), WORKSPACE)
    path = next((path[len(root) :] for root in roots if within(path, root)), path)
    if _WILDCARD.search(path) and "/" not in path and not entry.startswith("./"):
        path = f"**/{path}"
    while path.endswith("/**"):
        path = path.removesuffix("/**")
    path = path.lstrip("/")
    if path in ("", ".", "..", "**") or path.startswith("../"):
        raise SandboxError(f"This channel's `exclude` entry {entry!r} is not a path inside its directory.")
    return path
