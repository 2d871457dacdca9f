"""Package managers: when one needs the registries, and when it only runs what is already installed."""

import posixpath
import re

from shmobster.gate.facts import Facts
from shmobster.shell.steps import Step

_INSTALLERS = re.compile(
    r"pip[\d.]*|pipx|pipenv|uv|uvx|poetry|pdm|hatch|npm|npx|pnpm|pnpx|yarn|bun|bunx|cargo|go|gem|bundle|composer"
)
_TOLD_NOT_TO = frozenset({"--offline", "--no-index", "--no-install"})
# These fetch only what the project lacks.
_BUILDS = {"cargo": ("build", "check", "test", "run"), "uv": ("run",)}


def installs(step: Step) -> bool:
    """Whether it is a package manager at work, which is given the registries with the network."""
    return step.call.network and bool(_INSTALLERS.fullmatch(step.name))


def works_offline(step: Step, facts: Facts) -> bool:
    """Whether it is such a package manager, and yet is worth trying with no network."""
    if not installs(step):
        return False
    if _TOLD_NOT_TO.intersection(step.words):
        return True
    if links := installed_links(step):
        return all(_is_a_packages_link(facts.real_paths.get(link, "")) for link in links)
    brings_in = any(word.startswith("--with") or "://" in word for word in step.words)
    return not brings_in and " ".join(step.call.subcommand) in _BUILDS.get(step.name, ())


def installed_links(step: Step) -> list[str]:
    """Where the project would have the program that npx is to run."""
    if step.name not in ("npx", "bunx") or not step.words or not re.fullmatch(r"\w[\w-]*", step.words[0]):
        return []
    return [posixpath.join(directory, "node_modules/.bin", step.words[0]) for directory in step.directories]


def _is_a_packages_link(real_path: str) -> bool:
    return "/node_modules/" in real_path and "/.bin/" not in real_path
