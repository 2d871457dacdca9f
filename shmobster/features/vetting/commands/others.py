"""Finds installs from registries whose packages are not looked up, so that none of them is passed as vetted."""

import re
from collections.abc import Iterator

from shmobster.features.vetting.commands.english import COMMON
from shmobster.features.vetting.findings import Finding, unchecked
from shmobster.features.vetting.package import Ecosystem, Package
from shmobster.text import excerpt

_WITH_ADVISORIES = {"cargo": Ecosystem.CRATES, "go": Ecosystem.GO, "gem": Ecosystem.RUBYGEMS}
_INSTALL = re.compile(
    r"(?<![\w-])(?:(?P<tool>cargo|gem|go)(?: \+\S+)? (?:b?install|add|get(?= (?:-|\S+\.\S+/))|run(?= \S+@))"
    r"|cargo (?:fetch|update|build)|go mod (?:download|tidy)|bundler? (?:install|add|update)|(?:mvn|gradle)w? [\w:-]+"
    r"|(?:docker|podman|nerdctl) (?:image |compose )?(?:pull|run|build|up)|pacman -S\w*|nix-env -i\w*|cpanm"
    r"|(?:apt|apt-get|aptitude|apk|dnf|yum|zypper|brew|port|snap|flatpak|conda|mamba|micromamba|pixi|choco|winget|scoop"
    r"|composer|dotnet|nuget|helm|nix|deno|cabal|stack|opam|luarocks|conan|vcpkg|pod|pub|rustup|asdf|mise|krew)"
    r"(?: -\S+| tool| profile| global| plugin| repo){0,5} (?:install|add|require|get))"
    r"(?![\w-])(?P<rest>[^\n`;&|]{0,500})"
)
_TAKES_A_VALUE = re.compile(
    r"-[vFjins]|--(?:vers|features|git|path|root|branch|tag|rev|bin|regi|source|target|package).*"
)
_NAME = re.compile(r"(?P<name>\w[\w./-]*)(?:[@:]=?v?(?P<version>\d+\.\d+\.[\w.+-]*\w)|[@:].*)?")


def other_installs(text: str) -> Iterator[Package | Finding]:
    """Each package whose advisories can be asked for, and a finding for each install that names no such package."""
    for found in _INSTALL.finditer(text):
        ecosystem = _WITH_ADVISORIES.get(found["tool"] or "")
        if ecosystem and (packages := list(_named(ecosystem, found["rest"]))):
            yield from packages
        else:
            yield unchecked(excerpt(found[0], 80), "what this installs was not checked")


def _named(ecosystem: Ecosystem, arguments: str) -> Iterator[Package]:
    pinned = re.search(r"(?:-v|--vers(?:ion)?)[ =]['\"]?=?(\d+\.\d+\.[\w.+-]*\w)", arguments)
    words = [word.strip("'\",") for word in arguments.split()]
    for before, word in zip(["", *words], words, strict=False):
        if word in COMMON:
            return
        is_a_value = _TAKES_A_VALUE.fullmatch(before) and "=" not in before
        if not is_a_value and (found := _NAME.fullmatch(word.rstrip("."))):
            yield Package(ecosystem, found["name"], found["version"] or (pinned[1] if pinned else ""))
