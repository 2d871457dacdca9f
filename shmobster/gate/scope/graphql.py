"""The repos that a query of GitHub's GraphQL API is about."""

import re
from collections.abc import Mapping

from shmobster.gate.scope.targets import (
    CURRENT_REPO,
    EVERY_REPO,
    Target,
    repo_named,
)
from shmobster.shell.classification import Word

_REPO = re.compile(r"\brepository\s*\(([^()]*)\)")
_ROAMS = re.compile(r"\b(search|nodes?|resource|organization|user|repositoryOwner|repositories|enterprise)\s*\(")
_LINKS = re.compile(
    r"\.\.\.|\b(viewer\s*\{.*\{|owner\s*\{|parent\b|forks\b|\w*[rR]epositories|\w*[rR]epository\s*\{)", re.DOTALL
)


def follows_links(query: str) -> bool:
    """Whether it has a field that can lead from one repo to another."""
    return bool(_LINKS.search(query))


def query_targets(query: str, variables: Mapping[str, Word]) -> tuple[list[Target], bool]:
    """What it names, and whether it also asks about gh's current repo."""
    text = _without_comments_or_commas(query)
    names = [
        f"{_argument('owner', given, variables)}/{_argument('name', given, variables)}" for given in _REPO.findall(text)
    ]
    current = [name for name in names if CURRENT_REPO.fullmatch(name)]
    targets: list[Target] = [repo_named(name) for name in names if name not in current]
    asks_who = re.fullmatch(r"\s*+(query)?\s*+\{\s*viewer\s*\{[\w\s]*\}\s*\}\s*", text)
    if _ROAMS.search(text) or not (names or asks_who):
        targets.append(EVERY_REPO)
    return targets, bool(current)


def _without_comments_or_commas(query: str) -> str:
    return re.sub(r'("(?:[^"\\\n]|\\.)*+"?)|#.*|,', lambda found: found[1] or " ", query)


def _argument(name: str, given: str, variables: Mapping[str, Word]) -> str:
    """`?`, which is in no repo's name, if it cannot be told."""
    found = re.search(rf'\b{name}\s*:\s*(?:"([^"]*)"|\$(\w+))', given)
    if not found:
        return "?"
    return found[1] or variables.get(found[2] or "", Word("?")).text
