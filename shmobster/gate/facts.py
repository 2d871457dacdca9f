"""What the gate must know beyond a command's text. It asks, and its caller finds out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class GitLocation:
    """Where a git command looks for its repository."""

    directory: str = "."  # relative to where the command starts
    options: tuple[str, ...] = ()  # git's own, before the subcommand: -C, -c, --git-dir


@dataclass(frozen=True)
class Checkout:
    """A repository as git sees it from one spot. Empty where there is none."""

    config: tuple[tuple[str, str], ...] = ()  # in order, as `git config --list` spells it
    submodule_urls: tuple[str, ...] = ()  # from .gitmodules
    branch: str = ""
    own: tuple[tuple[str, str], ...] = ()  # the part of `config` that is in the repository's own file

    def unapproved(self) -> "Checkout":
        """As git sees it with no card, when the sandbox hides rewrites, aliases, includes and the home's config."""
        kept = (entry for entry in self.own if re.match(r"(remote|branch|submodule)\..+\.", entry[0]))
        return replace(self, config=tuple(kept))

    def on(self, branch: str) -> "Checkout":
        """The same, with another branch checked out."""
        return replace(self, branch=branch)

    def values(self, key: str) -> list[str]:
        """Every value of a setting."""
        return [value for name, value in self.config if name == key]

    def last(self, key: str) -> str:
        """The value of a setting that counts. Empty if there is none."""
        return next(reversed(self.values(key)), "")

    def section(self, section: str, key: str) -> list[tuple[str, str]]:
        """(subsection, value) for each `section.*.key`."""
        start, end = f"{section}.", f".{key}"
        return [(k[len(start) : -len(end)], v) for k, v in self.config if k.startswith(start) and k.endswith(end)]

    @property
    def remotes(self) -> list[str]:
        return list(dict.fromkeys(name for key in ("url", "pushurl") for name, _ in self.section("remote", key)))


@dataclass(frozen=True)
class Questions:
    """What the gate wants found out."""

    spots: tuple[GitLocation, ...] = ()
    paths: tuple[str, ...] = ()  # where does each lead, once links are followed?

    def __bool__(self) -> bool:
        return bool(self.spots or self.paths)


@dataclass(frozen=True)
class Facts:
    """The answers."""

    checkouts: Mapping[GitLocation, Checkout] = field(default_factory=dict)
    real_paths: Mapping[str, str] = field(default_factory=dict)
    has_jobs: bool = False  # a background job is running in the thread, and may be serving on the loopback


NO_FACTS = Facts()
