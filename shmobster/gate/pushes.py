"""Works out which refs a `git push` would update, by git's own rules for refspecs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from shmobster.errors import ActionError
from shmobster.gate.refs import HEADS, TAGS, Refs, Tip
from shmobster.gate.scope.git import GitCall
from shmobster.gate.scope.remotes import default_remotes, urls_of
from shmobster.gate.scope.targets import Local, git_url_target
from shmobster.grant import NewCommits, RefUpdate
from shmobster.settings.github import GitHub
from shmobster.shell.classification import Word

DELETED = "0" * 40
_FORCES = ("-f", "--force", "--force-with-lease", "--mirror")
_WRITE_IT_OUT = "A card must show what a push sends. Write the branch out, as in `git push origin NAME`"


@dataclass(frozen=True)
class Push:
    """One ref that a push would update."""

    repo: str
    remote: str  # its name in the repository's config, or its address
    ref: str
    tip: Tip | None  # None: the ref is deleted
    is_forced: bool = False

    def update(self, trees: Mapping[int, str]) -> RefUpdate:
        """What the proxy is to let through. `trees` has what the card's commits record, where that is known."""
        if self.tip is None or not self.tip.moves:
            return RefUpdate(self.repo, self.ref, self.tip.commit if self.tip else DELETED)
        if not (growth := self.tip.growth):
            return RefUpdate(self.repo, self.ref, "")
        recorded = tuple(trees.get(number, "") for number in growth.commits)
        return RefUpdate(self.repo, self.ref, "", NewCommits(growth.bases, recorded, growth.is_tagged))


def pushes_of(git: GitCall, refs: Refs, github: GitHub) -> Iterator[Push]:
    """Each ref that the call sends, also if the remote has it already. Raises ActionError if the text does not tell."""
    arguments, checkout = git.arguments, refs.repository.checkout
    operands = arguments.operands[1:] if git.verb == "subtree" else arguments.operands
    usual = default_remotes(checkout.on(refs.branch), (), pushing=True)
    remote = (operands[:1] or arguments.values("--repo") or usual)[0]
    if remote.is_substituted:
        raise ActionError(f"`{remote.text[:80]}` is only decided when the command runs. Write the remote out")
    updates: list[tuple[str, Tip | None, bool]]
    if git.verb == "subtree":
        updates = [(_qualified(_text(word, refs), HEADS), Tip("", moves=True), False) for word in operands[1:2]]
    else:
        updates = list(_updates(git, refs, remote.text, operands[1:]))
    for url in urls_of(remote, checkout, pushing=True):
        target = git_url_target(url, github)
        repo = url.text if isinstance(target, Local) else str(target)
        for ref, tip, is_forced in updates:
            yield Push(repo, remote.text, ref, tip, is_forced or arguments.has(*_FORCES))


def _updates(git: GitCall, refs: Refs, remote: str, words: list[Word]) -> Iterator[tuple[str, Tip | None, bool]]:
    arguments, checkout = git.arguments, refs.repository.checkout
    specs = re.sub(r"(^| )tag (?=\S)", rf"\1{TAGS}", " ".join(_text(word, refs) for word in words)).split()
    mirrors = arguments.has("--mirror") or checkout.last(f"remote.{remote}.mirror") == "true"
    if arguments.has("-d", "--delete"):
        specs = [f":{spec}" for spec in specs]
    specs += ["refs/*"] * mirrors + [f"{HEADS}*"] * arguments.has("--all", "--branches")
    specs += [f"{TAGS}*"] * arguments.has("--tags")
    for spec in specs or checkout.values(f"remote.{remote}.push") or _default(refs):
        yield from ((ref, tip, spec.startswith("+")) for ref, tip in _resolved(spec.lstrip("+"), refs, remote))
    if arguments.has("--follow-tags") or checkout.last("push.followtags") == "true":
        tags = ((name, tip) for name, tip in refs.tips.items() if name.startswith(TAGS))
        yield from ((name, tip, False) for name, tip in tags if tip.moves or name in refs.repository.annotated)
    if mirrors or arguments.has("--prune"):
        tracking = f"refs/remotes/{remote}/"
        theirs = (HEADS + name.removeprefix(tracking) for name in refs.tips if name.startswith(tracking))
        yield from ((name, None, False) for name in theirs if name not in refs.tips and name != f"{HEADS}HEAD")


def _default(refs: Refs) -> list[str]:
    match refs.repository.checkout.last("push.default"):
        case "nothing":
            return []
        case "matching":
            return [":"]
    return [refs.branch or "HEAD"]


def _resolved(spec: str, refs: Refs, remote: str) -> Iterator[tuple[str, Tip | None]]:
    source, colon, destination = (f"{HEADS}*" if spec == ":" else spec).partition(":")
    if "*" in source:
        pattern = re.compile(re.escape(source).replace(r"\*", "(.+)"))
        matches = ((pattern.fullmatch(name), tip) for name, tip in refs.tips.items())
        yield from (((destination or source).replace("*", found[1]), tip) for found, tip in matches if found)
    elif not source:
        is_tag = TAGS + destination in refs.tips
        is_branch = {HEADS + destination, f"refs/remotes/{remote}/{destination}"} & refs.tips.keys()
        kinds = (HEADS,) if is_branch else (TAGS,) if is_tag else (HEADS, TAGS)
        yield from dict.fromkeys((_qualified(destination, kind), None) for kind in kinds)
    elif not source.startswith("^"):
        name, tip = refs.full_name(source), refs.tip(source)
        if not colon and name is None and source in ("HEAD", "@"):
            raise ActionError(f"It is not known which branch HEAD will be at the push. {_WRITE_IT_OUT}")
        if tip.commit or tip.moves:
            kind = TAGS if (name or source).startswith(TAGS) else HEADS
            yield _qualified(destination or _mapped(name or source, refs, remote, source), kind), tip


def _mapped(name: str, refs: Refs, remote: str, source: str) -> str:
    """Where the config sends a ref that is pushed with no destination."""
    checkout = refs.repository.checkout
    if source in ("HEAD", "@"):
        return name
    for spec in checkout.values(f"remote.{remote}.push"):
        left, _, right = spec.lstrip("+").partition(":")
        if right and (found := re.fullmatch(re.escape(left).replace(r"\*", "(.+)"), name)):
            return right.replace("*", found[1]) if "*" in left else right
    follows = checkout.last("push.default") in ("upstream", "tracking")
    return (follows and checkout.last(f"branch.{name.removeprefix(HEADS)}.merge")) or name


def _qualified(name: str, kind: str) -> str:
    if name.startswith(("heads/", "tags/")):
        return f"refs/{name}"
    return name if name.startswith("refs/") else kind + name


def _text(word: Word, refs: Refs) -> str:
    if (text := refs.text_of(word)) is None:
        raise ActionError(f"`{word.text[:80]}` is only decided when the command runs. {_WRITE_IT_OUT}")
    return text
