"""Package managers: when one needs the registries, and when it only runs what is already installed."""

import posixpath
import re

from shmobster.gate.facts import Facts
from shmobster.shell.classification import Installs, Invocation, with_launched
from shmobster.shell.steps import Step

_TOLD_NOT_TO = frozenset({"--offline", "--no-index", "--no-install"})


def installs(step: Step) -> bool:
    """Whether it is, or launches, a package manager at work, which is given the registries with the network."""
    return bool(_installers(step))


def works_offline(step: Step, facts: Facts) -> bool:
    """Whether it is such a package manager, and yet is worth trying with no network."""
    if not (calls := _installers(step)):
        return False
    if _TOLD_NOT_TO.intersection(step.words):
        return True
    if links := installed_links(step):
        return all(_is_a_packages_link(facts.real_paths.get(link, "")) for link in links)
    brings_in = any(word.startswith("--with") or "://" in word for word in step.words)
    return not brings_in and all(call.is_("fetches-missing") for call in calls)


def installed_links(step: Step) -> list[str]:
    """Where the project would have the program that npx is to run."""
    call, tool = step.call, step.call.arguments.operand(0)
    if (
        call.traits.installs is not Installs.MISSING_TOOL
        or call.arguments.options
        or not re.fullmatch(r"\w[\w-]*", tool)
    ):
        return []
    return [posixpath.join(directory, "node_modules/.bin", tool) for directory in step.directories]


def _installers(step: Step) -> list[Invocation]:
    return [call for call in with_launched([step.call], remote=False) if call.network and call.traits.ecosystem]


def _is_a_packages_link(real_path: str) -> bool:
    return "/node_modules/" in real_path and "/.bin/" not in real_path
