"""Says on a command's card what it would do, in plain words."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import anyio.to_thread

from shmobster.conversation.message import Code, Part, Text
from shmobster.features.commands.binding import Commit, GitWork
from shmobster.features.commands.repository import DIFF_BYTES, Commits, read_commits
from shmobster.gate.aims import ClientSettings, describe_aims
from shmobster.gate.pushes import Push
from shmobster.gate.refs import HEADS, TAGS
from shmobster.sandbox.aws import AWS_FILES
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.policy import Policy
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Effect
from shmobster.text import counted

_REFS_TOLD = 4


async def effect_parts(
    analysis: Analysis, work: GitWork, workspace: Workspace, place: Job, *, edits_first: bool
) -> list[Part]:
    """The remote systems that it acts on, the diff of each commit, and the commits of each push."""
    parts: list[Part] = []
    if any(step.call.traits.aims for step in analysis.steps):
        sentences = await anyio.to_thread.run_sync(_aims, analysis, place.policy)
        parts += [Text("\n".join(sentences))] if sentences else []
    parts += [part for commit in work.commits for part in _commit_parts(commit, edits_first or work.runs_hooks)]
    if work.unclear_script:
        parts.append(Text(f"{work.unclear_script} has a push that this card cannot show. It takes `with push`."))
    if work.pushes is None:
        return parts
    pushes = sorted(dict.fromkeys(work.pushes), key=lambda one: (one[1].tip is not None, one[1].ref.startswith(TAGS)))
    told, rest = pushes[:_REFS_TOLD], pushes[_REFS_TOLD:]
    existing = [(spot, push) for spot, push in told if push.tip and push.tip.commit]
    commits = dict(zip(existing, await read_commits(existing, workspace, place), strict=True))
    for spot, push in told:
        parts += _push_parts(push, commits.get((spot, push)))
    if rest:
        lines = [f"{(push.tip.commit[:9] or 'new') if push.tip else 'delete':<10}{push.ref}" for _, push in rest]
        parts += [Text(f"It also sends {counted(len(rest), 'other ref')}, where they differ:"), Code("\n".join(lines))]
    return parts if pushes else [*parts, Text("It has nothing to push: no ref matches.")]


def edits_files(analysis: Analysis) -> bool:
    """Whether the command may change files other than by git, so that a commit in it would record more."""
    calls, by_shell = analysis.classification.calls, analysis.classification.shell_effect
    last_commit = max((at for at, call in enumerate(calls) if call.label == "git commit"), default=len(calls))
    others = (call for call in calls[:last_commit] if call.name != "git")
    return by_shell is not Effect.READ or any(call.effect is not Effect.READ for call in others)


def _aims(analysis: Analysis, policy: Policy) -> list[str]:
    kube, (variable, usual) = policy.credentials.get("KUBECONFIG"), AWS_FILES[0]
    aws = Path(os.environ.get(variable, usual)).expanduser() if policy.aws_profile else None
    return describe_aims(analysis.steps, policy, ClientSettings(_text_of(kube.file if kube else None), _text_of(aws)))


def _text_of(path: Path | None) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", errors="replace") if path else ""
    return ""


def _commit_parts(commit: Commit, edits_first: bool) -> Iterator[Part]:
    staged = commit.staged
    does = "It amends the last commit on" if commit.amends else "It commits to"
    sentence = (
        f"{does} {f'`{commit.branch}`' if commit.branch else 'a detached HEAD'}: {staged.summary or 'no changes'}"
    )
    more = ", and whatever this card changes before that" if edits_first or not staged.is_whole else ""
    cut = f" Only the first {DIFF_BYTES // 1000} kB of the diff are shown." if len(staged.diff) > DIFF_BYTES else ""
    yield Text(f"{sentence}{more}.{cut}")
    if staged.diff.strip():
        yield Code(staged.diff[:DIFF_BYTES], "diff")


def _push_parts(push: Push, commits: Commits | None) -> Iterator[Part]:
    kind = "branch " if push.ref.startswith(HEADS) else "tag " if push.ref.startswith(TAGS) else ""
    name = push.ref.removeprefix(HEADS if kind == "branch " else TAGS)
    where = f"{kind}`{name}` of {push.repo}"
    if push.tip is None:
        yield Text(f"It deletes {where}.")
        return
    count = commits.count if commits else 0
    sent = [*([counted(count, "commit")] if count else []), *(["what this card makes"] if push.tip.moves else [])]
    verb = "force-pushes" if push.is_forced else "pushes"
    sentence = f"It {verb} {' and '.join(sent)} to {where}." if sent else f"It sets {where} to this commit."
    if commits and commits.dropped and push.is_forced:
        sentence += f" As last fetched, that drops {counted(commits.dropped, 'commit')} from it."
    elif push.is_forced:
        sentence += " That drops whatever others have pushed there."
    yield Text(sentence)
    if commits and (count or not sent):
        unlisted = [f"and {count - len(commits.lines):,} more"] if count > len(commits.lines) else []
        yield Code("\n".join([*commits.lines, *unlisted]))
