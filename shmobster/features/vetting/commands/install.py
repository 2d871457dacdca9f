"""What one call of a package manager would install."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from shmobster.features.vetting.findings import Check, Finding, Level, unchecked
from shmobster.features.vetting.package import Ecosystem, Elsewhere, Package, parse
from shmobster.shell.classification import Position, Word
from shmobster.text import excerpt


@dataclass(frozen=True)
class Named:
    """A package, and the word that names it."""

    package: Package
    word: Word

    def edit(self, text: str) -> dict[Position, str]:
        return {self.word.position: shlex.quote(self.word.lead + text)} if self.word.position else {}

    def renamed(self, name: str) -> str:
        """The word for another package. A version is dropped: it was the wrong package's."""
        written = self.package.written
        if self.package.ecosystem is Ecosystem.PYPI:
            return name + "".join(written.partition("[")[1:])
        if written.endswith(self.package.name):
            return written.removesuffix(self.package.name) + name
        return re.sub(r"(^|/)create-|/create$", lambda found: found[1] or "", name)


@dataclass
class Install:
    ecosystem: Ecosystem
    named: list[Named] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    requirements: list[Word] = field(default_factory=list)  # files
    constraints: list[str] = field(default_factory=list)  # files
    projects: list[str] = field(default_factory=list)  # directories whose dependencies it installs
    lock_files: tuple[str, ...] = ()  # that it would obey there
    indexes: tuple[str, ...] = ()  # "" stands for the usual ones
    own_registry: str = ""  # that the project's .npmrc puts in place of the usual one
    program: Word = field(default_factory=lambda: Word(""))
    directory: str = "."
    prefers_local: bool = False  # it runs the project's own program of that name, if there is one
    is_server: bool = False
    after_changes: bool = False  # an earlier part of the command may rewrite the files that it reads

    @property
    def brings_in(self) -> bool:
        """Whether there is anything to vet."""
        return bool(self.named or self.findings or self.requirements or self.projects)

    def add(self, words: Iterable[Word]) -> "Install":
        for word in words:
            found = parse(self.ecosystem, word.text)
            if word.is_substituted:
                self.findings.append(unchecked(excerpt(word.text), "the shell decides what this names when it runs"))
                if isinstance(found, Package):
                    self.named.append(Named(replace(found, version="", wanted=""), replace(word, position=())))
            elif isinstance(found, Package):
                self.named.append(Named(found, word))
            elif found is not Elsewhere.LOCAL:
                self.findings.append(foreign(word.text, found))
            elif self.ecosystem is Ecosystem.PYPI and not word.text.endswith((".whl", ".gz", ".zip")):
                self.projects.append(word.text.partition("[")[0])
        return self

    @property
    def packages(self) -> list[Package]:
        return [self.settle(named.package) for named in self.named]

    def settle(self, package: Package) -> Package:
        """The package, as this call would fetch it."""
        # A scope's own registry outranks the general one, however that was set.
        is_scoped = self.ecosystem is Ecosystem.NPM and package.indexes
        indexes = package.indexes if is_scoped else self.indexes or package.indexes
        return replace(package, indexes=indexes, is_server=self.is_server)


def foreign(text: str, kind: Elsewhere = Elsewhere.REMOTE) -> Finding:
    why = "comes from outside a registry" if kind is Elsewhere.REMOTE else "is not a valid package name"
    return Finding(Level.ASK, Check.SOURCE, excerpt(text), f"{why}, so it could not be vetted")
