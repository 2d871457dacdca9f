"""Binds a command's card to the refs that it uses, the commits that it makes or sends, and the code that it runs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shmobster.errors import ActionError
from shmobster.features.commands.code_state import CodeState, read_code_state
from shmobster.features.commands.repository import Staged, read_repositories, read_staged, read_tree
from shmobster.features.commands.scripted import Analyse, PlannedCall, planned_calls
from shmobster.gate.facts import GitLocation
from shmobster.gate.pushes import Push, pushes_of
from shmobster.gate.refs import Refs, location_of, peeled, revisions_named
from shmobster.gate.scope.git import GitCall
from shmobster.grant import RefUpdate
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Effect

MAX_PUSHED_REFS = 5000
_MOST_COMMITS_SHOWN = 3
_STAGES = ("add", "rm", "mv", "reset", "restore", "apply", "stash")
_KEEPS_FILES = ("add", "rm", "commit", "branch", "tag", "push", "fetch", "remote")
_RUNS_HOOKS = ("commit", "push", "merge", "pull", "rebase", "checkout", "switch", "am")


@dataclass(frozen=True)
class Binding:
    """What was so when a card was shown, and must still be so when it is approved."""

    ahead: tuple[str, ...] = ()  # the commands before it on the card
    git: dict[str, str] = field(default_factory=dict)  # by what a message calls each thing, its state
    code: CodeState | None = None

    def difference_from(self, then: "Binding") -> str | None:
        """Why an approval of `then` does not cover this, if it does not."""
        what = next((name for name in (*then.git, *self.git) if self.git.get(name) != then.git.get(name)), None)
        if not what and self.code and then.code:
            what = self.code.difference_from(then.code)
        elif not what and self.code:
            what = "the set of git's hooks"
        return what and f"{what} changed after the card was shown"


@dataclass(frozen=True)
class Commit:
    """A commit that a command would make."""

    branch: str
    staged: Staged
    amends: bool


@dataclass
class GitWork:
    """What a command would do with git."""

    used: dict[str, str] = field(default_factory=dict)
    pushes: list[tuple[GitLocation, Push]] | None = None  # None: it has no `git push`
    commits: list[Commit] = field(default_factory=list)
    runs_hooks: bool = False
    unclear_script: str = ""  # one with a push that its text does not tell
    # By its number on the card, each commit whose content can be known beforehand, after the calls that stage it.
    stagings: dict[int, list[tuple[GitLocation, GitCall]]] = field(default_factory=dict)

    async def updates(self, workspace: Workspace, place: Job, *, edits_first: bool) -> tuple[RefUpdate, ...]:
        """What the proxy is to hold its pushes to."""
        pushes = [push for _, push in self.pushes or ()]
        sent = {number for push in pushes if push.tip and push.tip.growth for number in push.tip.growth.commits}
        known = [] if edits_first else sorted(sent & self.stagings.keys())[:_MOST_COMMITS_SHOWN]
        trees = {number: await read_tree(self.stagings[number], workspace, place) for number in known}
        return tuple(dict.fromkeys(push.update(trees) for push in pushes))


async def bind(
    analysis: Analysis, ahead: Sequence[Analysis], analyse: Analyse, workspace: Workspace, place: Job
) -> tuple[Binding, GitWork]:
    """Looks at the directory as it is now. Raises ActionError if a card could not show what a push sends."""
    *earlier, own = await planned_calls([*ahead, analysis], analyse, workspace, place)
    work = await _git_work(analysis, [call for calls in earlier for call in calls], own, workspace, place)
    states = work.used | {f"what commit {n} records": commit.staged.digest for n, commit in enumerate(work.commits, 1)}
    if len(work.commits) == 1:
        states["what the commit records"] = states.pop("what commit 1 records")
    if work.pushes is not None:
        states["what the push sends"] = hashlib.sha256(repr(work.pushes).encode()).hexdigest()[:40]
    runs_code = work.runs_hooks or _runs_code(analysis)
    code = await read_code_state(workspace, place) if runs_code else None
    return Binding(tuple(one.command for one in ahead), states, code), work


def _runs_code(analysis: Analysis) -> bool:
    # `bash -c 'touch x'` runs only what its text shows.
    calls = (call for call in analysis.classification.calls if not (call.is_wrapper and call.is_("shell")))
    return not analysis.classification.understood or any(call.runs_code for call in calls)


async def _git_work(
    analysis: Analysis, earlier: Sequence[PlannedCall], own: Sequence[PlannedCall], workspace: Workspace, place: Job
) -> GitWork:
    work, follow_head = GitWork(), list(_following_head(analysis))
    if not own and not follow_head:
        return work
    asked: dict[GitLocation, list[str]] = defaultdict(list, {spot: [] for spot in follow_head})
    for planned in (*earlier, *own):
        asked[location_of(planned.git)] += [
            one for name in revisions_named(planned.git) for one in (name, peeled(name))
        ]
    repositories = await read_repositories(asked, workspace, place)
    for spot in follow_head:
        work.used["the current branch"] = repositories[spot].checkout.branch
    followed: dict[object, Refs] = {}
    staging: dict[object, list[tuple[GitLocation, GitCall]]] = defaultdict(list)
    is_foreseeable = len({one.git_dir for one in repositories.values()}) == 1
    for index, planned in enumerate((*earlier, *own)):
        repository = repositories[spot := location_of(planned.git)]
        git, key = planned.git.expanded(repository.checkout), repository.git_dir or spot
        refs = followed.setdefault(key, Refs(repository))
        refs.repository = repository  # the same repository, with the revisions that were asked for at this location
        if git.verb in (*_STAGES, "commit"):
            staging[key].append((spot, git))
        is_foreseeable &= _keeps_files(git) and not repository.has_hooks
        if git.verb == "commit" and is_foreseeable:
            work.stagings[index] = list(staging[key])
        if index >= len(earlier):
            try:
                _note(work, spot, git, refs, place)
            except ActionError:
                if not planned.script:
                    raise
                work.unclear_script = planned.script
            if git.verb == "commit" and repository.git_dir and len(work.commits) < _MOST_COMMITS_SHOWN:
                staged = await read_staged(staging[key], workspace, place)
                work.commits.append(Commit(refs.branch, staged, git.arguments.has("--amend")))
        refs.apply(git, index)
    if len(work.pushes or ()) > MAX_PUSHED_REFS:
        raise ActionError(f"It pushes more than {MAX_PUSHED_REFS:,} refs, which no card can show. Name those to send")
    return work


def _keeps_files(git: GitCall) -> bool:
    """Whether the rehearsal of a later commit still sees the files and the index that the real one will."""
    arguments = git.arguments
    if git.verb in ("checkout", "switch"):
        return arguments.has("-b", "-c", "--create") and not arguments.operands
    return git.verb in _KEEPS_FILES and not (git.verb == "commit" and arguments.operands)


def _note(work: GitWork, spot: GitLocation, git: GitCall, refs: Refs, place: Job) -> None:
    where = "" if spot == GitLocation() else f" in {' '.join((spot.directory, *spot.options))}"
    work.used |= {f"{name}{where}": state for name, state in refs.used_by(git).items()}
    work.runs_hooks |= refs.repository.has_hooks and git.verb in _RUNS_HOOKS
    if git.verb == "push" or (git.verb == "subtree" and git.pushes):
        work.pushes = [*(work.pushes or ()), *((spot, push) for push in pushes_of(git, refs, place.config.github))]


def _following_head(analysis: Analysis) -> Iterator[GitLocation]:
    """Where a call such as `gh pr merge` acts on whichever branch is checked out."""
    for call in analysis.classification.calls:
        if call.effect is not Effect.READ and call.label.startswith(("gh pr ", "glab mr ")):
            yield GitLocation(call.directory)
