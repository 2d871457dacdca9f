"""Where a repository's config sends git: default remotes, groups, rewritten URLs and submodules."""

import posixpath
import re
from collections.abc import Collection

from shmobster.gate.facts import Checkout
from shmobster.shell.classification import Word


def urls_of(place: Word, checkout: Checkout, *, pushing: bool = False) -> list[Word]:
    """The URLs that git would use for a remote's name, or for a URL, once `insteadOf` is applied."""
    if pushing and (explicit := checkout.values(f"remote.{place.text}.pushurl")):
        return [Word(_rewritten(url, checkout, "insteadof") or url) for url in explicit]
    urls = checkout.values(f"remote.{place.text}.url") or [place.text]
    for_push = [new for url in urls if pushing and (new := _rewritten(url, checkout, "pushinsteadof"))]
    urls = for_push or [_rewritten(url, checkout, "insteadof") or url for url in urls]
    return [Word(url, place.literal) for url in urls]


def _rewritten(url: str, checkout: Checkout, key: str) -> str | None:
    rules = [(base, prefix) for base, prefix in checkout.section("url", key) if url.startswith(prefix)]
    base, prefix = max(rules, key=lambda rule: len(rule[1]), default=(None, ""))
    return None if base is None else base + url[len(prefix) :]


def default_remotes(checkout: Checkout, named: Collection[str], *, pushing: bool) -> list[Word]:
    """The remotes that a call which names none may use."""
    branches = {name for key in ("remote", "pushremote") for name, _ in checkout.section("branch", key)}
    only = checkout.remotes[0] if len(checkout.remotes) == 1 else "origin"
    remotes = []
    for branch in (checkout.branch, *sorted(name for name in branches if name in named)):
        for_push = checkout.last(f"branch.{branch}.pushremote") or checkout.last("remote.pushdefault")
        remotes.append(Word((pushing and for_push) or checkout.last(f"branch.{branch}.remote") or only))
    return [*remotes, *(Word(name) for name in checkout.remotes if name in named)]


def ungrouped(names: list[Word], checkout: Checkout) -> list[Word]:
    """With each group's name replaced by its members."""
    remotes = []
    for name in names:
        members = " ".join(checkout.values(f"remotes.{name.text.lower()}")).split()
        remotes += [Word(member) for member in members] or [name]
    return remotes


def submodule_url(url: Word, remotes: list[Word], checkout: Checkout) -> Word:
    """A submodule's relative URL starts from its parent's."""
    if not url.text.startswith(("./", "../")):
        return url
    parent = urls_of(remotes[0], checkout)[0].text
    origin = re.match(r"[\w+]+://[^/]*|[^/]*:|", parent)
    start = origin[0] if origin else ""
    return Word(start + posixpath.normpath(f"{parent[len(start) :]}/{url.text}"), url.literal)
