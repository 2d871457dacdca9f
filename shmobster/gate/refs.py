"""Follows a command's git calls through a repository's refs: which refs it uses, and what its commits will hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from shmobster.gate.facts import Checkout, GitLocation
from shmobster.gate.scope.git import GitCall
from shmobster.shell.classification import Effect, Word
from shmobster.shell.steps import Step

HEADS, TAGS = "refs/heads/", "refs/tags/"
ALWAYS_NEEDED = ("HEAD", "@{upstream}", "HEAD^1", "HEAD^2", "MERGE_HEAD")  # revisions that `Refs` looks up by itself
_MOVES_BRANCH = (
    "merge",
    "rebase",
    "cherry-pick",
    "revert",
    "pull",
    "am",
    "reset",
    "filter-branch",
    "subtree",
)
_USES_NO_REF = ("add", "rm", "mv", "clean", "apply", "config", "remote", "init", "clone", "fetch", "gc", "lfs", "push")
_NAMES_ITS_REFS = ("checkout", "switch", "branch", "tag")  # these use HEAD only to start something new from
_CURRENT_BRANCH = re.compile(
    r"(?:\$\(|`)\s*git (?:branch --show-current|rev-parse --abbrev-ref HEAD|symbolic-ref (?:-q )?--short HEAD)\s*[)`]"
)
_CREATES = ("-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan")
_DELETES = ("-d", "-D", "--delete")


@dataclass(frozen=True)
class Repository:
    """A repository's refs, as they are now. Empty where there is none."""

    git_dir: str = ""
    checkout: Checkout = field(default_factory=Checkout)
    refs: Mapping[str, str] = field(default_factory=dict)  # object ids, by full name
    annotated: frozenset[str] = frozenset()  # the tags that are objects of their own
    revisions: Mapping[str, str] = field(default_factory=dict)  # the ids of those that the command names, and HEAD's
    has_hooks: bool = False


@dataclass(frozen=True)
class Growth:
    """How plain commits and tags move a ref."""

    bases: tuple[str, ...]  # the existing commits that they stand on
    commits: tuple[int, ...] = ()  # the numbers that `Refs.apply` was given for them
    is_tagged: bool = False


@dataclass(frozen=True)
class Tip:
    """Where a ref will stand when a call is reached."""

    commit: str  # as it is now; empty if there is none yet
    moves: bool = False  # an earlier call puts something new there
    growth: Growth | None = None  # what that is, if it can be known beforehand

    def grown(self, *commits: int, bases: Sequence[str] = (), is_tagged: bool = False) -> "Tip":
        """The tip after more commits, or under an annotated tag."""
        if not (now := self.growth if self.moves else Growth(())):
            return self
        bases = tuple(dict.fromkeys(filter(None, (self.commit, *now.bases, *bases))))
        return replace(self, moves=True, growth=Growth(bases, (*now.commits, *commits), is_tagged))


def changing_git_calls(steps: Sequence[Step]) -> list[GitCall]:
    """The calls of git that are not proved reads."""
    return [git for step in steps if step.call.effect is not Effect.READ and (git := GitCall.of(step))]


def revisions_named(git: GitCall) -> Iterator[str]:
    """Each part of a call's operands that could name a commit."""
    for word in git.arguments.operands:
        parts = re.split(r"\.{2,3}|:", word.text.lstrip("+^")) if word.literal else []
        yield from (part for part in parts if 0 < len(part) < 256 and not re.search(r"\s", part))


def peeled(revision: str) -> str:
    """The name of the commit that a revision leads to."""
    return f"{revision}^{{commit}}"


class Refs:
    """One repository's refs, while a command's calls change them in turn."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.branch = repository.checkout.branch  # empty if HEAD is detached, or the text does not tell
        self.tips = {name: Tip(commit) for name, commit in repository.refs.items()}
        self._detached = Tip(repository.revisions.get("HEAD", ""), moves=not repository.git_dir)
        self._has_moved = not repository.git_dir

    @property
    def head(self) -> Tip:
        """Where HEAD stands."""
        return self.tips.get(HEADS + self.branch, Tip("")) if self.branch else self._detached

    def text_of(self, word: Word) -> str | None:
        """A word's value, if it is literal or only asks git for the current branch."""
        if word.literal or not word.is_substituted:
            return word.text
        text = _CURRENT_BRANCH.sub(lambda _: self.branch or "$", word.text)
        return None if re.search(r"[$`{]", text) else text

    def full_name(self, name: str) -> str | None:
        """The ref that a name stands for, in git's own order."""
        if name in ("HEAD", "@"):
            return HEADS + self.branch if self.branch else None
        choices = (name, f"refs/{name}", TAGS + name, HEADS + name, f"refs/remotes/{name}")
        return next((choice for choice in choices if choice in self.tips), None)

    def tip(self, revision: str) -> Tip:
        """Where a ref or any other revision stands."""
        if revision in ("HEAD", "@"):
            return self.head
        if name := self.full_name(revision):
            return self.tips[name]
        is_fixed = re.fullmatch(r"[0-9a-f]{7,64}", revision)
        return Tip(self.repository.revisions.get(revision, ""), self._has_moved and not is_fixed)

    def commit_at(self, revision: str) -> Tip:
        """Where a branch that starts at the revision stands. For an annotated tag, that is the tag's commit."""
        tip = self.tip(revision)
        if tip.moves or self.full_name(revision) not in self.repository.annotated:
            return tip
        return Tip(self.repository.revisions.get(peeled(revision), ""))

    def used_by(self, git: GitCall) -> dict[str, str]:
        """The refs whose present state decides what the call does, each with that state."""
        if git.verb in _USES_NO_REF:
            return {}
        now, arguments = self.repository, git.arguments
        used = {name: now.revisions.get(name, "") for name in revisions_named(git)}
        starts_new = arguments.has(*_CREATES) or (git.verb in ("branch", "tag") and not arguments.has(*_DELETES))
        if git.verb not in _NAMES_ITS_REFS or (starts_new and len(arguments.operands) < 2 - arguments.has(*_CREATES)):
            used["HEAD"] = f"{now.checkout.branch} {now.revisions.get('HEAD', '')}"
        if git.verb == "stash":
            used["the stash"] = now.refs.get("refs/stash", "")
        if git.verb in ("merge", "rebase") and not arguments.operands:
            used["the upstream branch"] = now.revisions.get("@{upstream}", "")
        return used

    def apply(self, git: GitCall, number: int = 0) -> None:
        """Notes what the call does to branches and tags. A commit is known by `number` from then on."""
        arguments = git.arguments
        names = [self.text_of(word) or "" for word in arguments.operands]
        amends = git.verb == "commit" and arguments.has("--amend")
        if git.verb == "commit" and (not amends or self.head.commit == self.repository.revisions.get("HEAD")):
            parents = ("HEAD^1", "HEAD^2") if amends else ("MERGE_HEAD",)
            self._set_head(self.head.grown(number, bases=[self.repository.revisions.get(one, "") for one in parents]))
        elif amends or git.verb in _MOVES_BRANCH:
            self._set_head(Tip(self.head.commit, moves=True))
        elif git.verb in ("checkout", "switch"):
            self._switch(git, names)
        elif git.verb == "branch" and names and arguments.has("-m", "-M", "--move"):
            old = names[0] if len(names) > 1 else self.branch
            self.tips[HEADS + names[-1]] = self.tips.pop(HEADS + old, Tip("", moves=True))
            self.branch = names[-1] if old == self.branch else self.branch
        elif git.verb in ("branch", "tag") and names and not arguments.has(*_DELETES, "-u", "--set-upstream-to"):
            start = (self.tip if git.verb == "tag" else self.commit_at)([*names, "HEAD"][1])
            is_object = git.verb == "tag" and arguments.has("-a", "-s", "-m", "-F", "--annotate", "--message", "--sign")
            self.tips[(TAGS if git.verb == "tag" else HEADS) + names[0]] = (
                start.grown(is_tagged=True) if is_object else start
            )
        elif git.verb == "fetch":
            tracking = (name for name in self.tips if name.startswith("refs/remotes/"))
            self.tips |= {name: Tip(self.tips[name].commit, moves=True) for name in tracking}
        else:
            return
        self._has_moved = True

    def _switch(self, git: GitCall, names: list[str]) -> None:
        if created := git.arguments.values(*_CREATES):
            start = Tip("", moves=True) if git.arguments.has("--orphan") else self.commit_at([*names, "HEAD"][0])
            self.branch = self.text_of(created[-1]) or ""
            self._set_head(start)
        elif len(names) != 1 or Word("--") in git.rest:
            return  # it restores files
        elif HEADS + names[0] in self.tips and not git.arguments.has("--detach", "-d"):
            self.branch = names[0]
        elif remote := [name for name in self.tips if re.fullmatch(f"refs/remotes/[^/]+/{re.escape(names[0])}", name)]:
            self.branch = names[0]
            self._set_head(self.tips[remote[0]])
        elif names[0] in ("", "-") or self.tip(names[0]).commit or (self._has_moved and "." not in names[0]):
            self.branch, self._detached = "", self.commit_at(names[0])

    def _set_head(self, tip: Tip) -> None:
        if self.branch:
            self.tips[HEADS + self.branch] = tip
        else:
            self._detached = tip


def location_of(git: GitCall) -> GitLocation:
    """Where the call looks for its repository if every `cd` before it succeeds."""
    return GitLocation(git.step.call.directory, git.spots()[0].options)
