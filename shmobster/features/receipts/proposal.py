"""A branch on its way to a pull request: the card that shows it, and the push that follows."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from shmobster.call import Call
from shmobster.conversation.message import Code, Footnote, Part, Text
from shmobster.core.action import Outcome
from shmobster.core.diff_card import named, shown
from shmobster.core.setups import WRITES
from shmobster.errors import ActionError, SandboxError
from shmobster.features.receipts.git import ScratchRepos, resolve
from shmobster.features.receipts.github import MAX_BODY, Pull, Repo
from shmobster.features.receipts.inspection import ADDS_A_SECRET, adds_a_secret, out_of_bounds
from shmobster.features.receipts.store import ReceiptServices, ReceiptStore
from shmobster.store.ledger import Status
from shmobster.text import counted, one_line

MAX_TITLE, MAX_DESCRIPTION = 256, 20_000
MAX_COMMITS = 250  # as many as GitHub lists
_UNCOMMITTED = """
[[ $(git symbolic-ref -q HEAD) == "refs/heads/$1" ]] || exit 0
git -c core.fsmonitor=false status --porcelain -z --no-renames --ignore-submodules
"""
_NOTE_PUSH = 'git -c core.hooksPath=/dev/null update-ref "refs/remotes/origin/$1" "$2"'


class UnconfirmedError(ActionError):
    """The commit is pushed, but GitHub did not confirm its pull request."""


@dataclass(frozen=True)
class Proposal:
    """One commit of a branch, and the pull request that is wanted for it."""

    branch: str
    title: str = ""  # without one, the commit's subject
    description: str = ""
    commit: str = ""
    repo: str = ""
    base: str = ""  # without one, the repo's default branch
    replaces: str = ""  # where GitHub had the branch when the card was shown


async def tip(branch: str, call: Call, services: ReceiptServices) -> str:
    """The commit of the thread's own branch, or else of GitHub's, where another agent may have put it."""
    workspace, job = services.workspace, services.drafts.for_objects(call)
    if own := await resolve(workspace, job, f"refs/heads/{branch}"):
        return own
    if (repo := await Repo.of(call, services)) and (pushed := (await repo.heads(branch))[1].get(branch)):
        return pushed
    return await resolve(workspace, job, f"refs/remotes/origin/{branch}")


@asynccontextmanager
async def repos_with(
    branch: str, commit: str, repo: Repo | None, call: Call, services: ReceiptServices
) -> AsyncIterator[ScratchRepos]:
    """Scratch repositories that have the commit, from the thread's repository or else from GitHub."""
    async with ScratchRepos.open(services.workspace, services.drafts.for_objects(call), commit) as repos:
        if repo and not await repos.has(commit) and await repos.fetch(repo.remote, branch) != commit:
            raise ActionError(f"{branch} has moved since it was at {commit[:12]}")
        yield repos


async def show(proposal: Proposal, proof: str, call: Call, services: ReceiptServices) -> tuple[Proposal, list[Part]]:
    """The proposal exactly as it would land, and its card. `proof` says what the verifier made of it."""
    repo, branch, commit = Repo(proposal.repo, call, services), proposal.branch, proposal.commit
    if not repo.token_name:
        raise ActionError("this channel's policy has no GH_TOKEN among its `credentials`")
    default, heads = await repo.heads(branch, *filter(None, [proposal.base]))
    pushed = heads.get(branch, "")
    pull = await repo.open_pull(branch) if pushed else None
    base = proposal.base if proposal.base in heads else default
    base = pull.base if pull and not call.policy.verify else base
    if not base:
        raise ActionError(f"{repo.name} has no branch to open a pull request against")
    if branch in (base, default):
        raise ActionError(f"{branch} is a base branch. A pull request needs a branch of its own")
    async with repos_with(branch, commit, repo, call, services) as repos:
        base_commit = await repos.fetch(repo.remote, base)
        if not (fork := await repos.copy_verified_objects(base_commit, commit)):
            raise ActionError(f"{branch} shares no history with {base}")
        changes = await repos.changes(fork, commit)
        if why := out_of_bounds(call.policy, changes):
            raise ActionError(why)
        if await adds_a_secret(repos, services.store.redactor, base_commit, commit):
            raise ActionError(ADDS_A_SECRET)
        adds = bool(pushed) and await repos.is_ancestor(pushed, commit)
        proposal = replace(proposal, base=base, replaces=pushed)
        _require_own(proposal, pull, call, services, adds=adds)
        commits = await _log(repos, "%h %s", commit, f"^{base_commit}", *([f"^{pushed}"] if adds else []))
        if len(commits) > MAX_COMMITS:
            raise ActionError(f"it has {len(commits):,} commits, and the limit is {MAX_COMMITS}")
        title = proposal.title or (await _log(repos, "%s", "-1", commit))[0] or branch
        diff = await shown(call, services.workspace, services.store.redactor, await repos.contents(changes))
    title, description = (services.workspace.conceal(call.policy, text) for text in (title, proposal.description))
    proposal = replace(proposal, title=one_line(title, MAX_TITLE), description=description.strip())
    account = "\n".join(filter(None, [proposal.title, proposal.description]))
    parts: list[Part] = [Text(f"The model says: “{account}”" if proposal.description else f"Title: {account}")]
    parts.append(Text(f"{_effect(proposal, pull, len(commits), adds=adds)} {proof}".strip()))
    parts += [Code("\n".join(commits))] if commits else []
    return proposal, [*parts, *await _left_out(branch, call, services), *diff]


async def land(proposal: Proposal, proof: str, mark: str, call: Call, services: ReceiptServices) -> Outcome:
    """Push the commit, and see that a pull request holds the description and then `proof`, once for each `mark`.

    GitHub is asked what was done, so after a crash this finishes the rest.
    """
    repo, branch, commit = Repo(proposal.repo, call, services), proposal.branch, proposal.commit
    pushed = (await repo.heads(branch))[1].get(branch, "")
    if pushed != commit:
        if pushed != proposal.replaces:
            raise ActionError(f"Nothing was pushed: {branch} has changed on GitHub since the card was shown.")
        ReceiptStore(call, services).record_push(repo.name, branch, commit)
        async with repos_with(branch, commit, repo, call, services) as repos:
            await repos.push(repo.remote, commit, branch, pushed, proposal.base)
    if services.drafts.of(call):  # or the draft would count these commits as unsaved work
        with suppress(ActionError, SandboxError):
            await services.workspace.script(services.workspace.job(call, _NOTE_PUSH, WRITES), branch, commit)
    signed = f"Asked for by `{call.asker.id}`, and approved by `{call.approver.id if call.approver else ''}`."
    # An open comment or fence in the description would hide or garble what follows it.
    description = proposal.description.replace("<!--", "&lt;!--")
    description += "\n```" * (sum(line.lstrip().startswith("```") for line in description.split("\n")) % 2)
    mark = f"<!-- shmobster {mark} -->"
    body = "\n\n".join(filter(None, [description, description and "---", mark, proof, signed]))[:MAX_BODY]
    try:
        url = await repo.publish(branch, proposal.base, proposal.title, body, mark)
    except ActionError as error:
        raise UnconfirmedError(f"The commit is pushed, but its pull request is not confirmed. {error}") from error
    return Outcome(Status.DONE, f"Pushed {commit[:12]} to {repo.name}. Pull request: {url}")


def _require_own(proposal: Proposal, pull: Pull | None, call: Call, services: ReceiptServices, *, adds: bool) -> None:
    """Anyone may add to an open pull request. Any other branch on GitHub is changed only from where it was pushed."""
    repo, branch, pushed = proposal.repo, proposal.branch, proposal.replaces
    if pushed in ("", proposal.commit) or (pull and adds):
        return
    if ReceiptStore(call, services).pushed_here(repo, branch, pushed):
        return
    if pull:
        raise ActionError(
            f"pull request #{pull.number} has commits that this {branch} lacks. To add to it, call start_branch with "
            f"that name, which fetches them, and merge origin/{branch}. For other work, use another branch name"
        )
    raise ActionError(f"{repo} already has a branch {branch}, which is not this thread's. Use another branch name")


def _effect(proposal: Proposal, pull: Pull | None, commits: int, *, adds: bool) -> str:
    where = f"{proposal.branch} in {proposal.repo}"
    push = f"Pushes {counted(commits, 'commit')} to {where}" if commits else f"Pushes nothing new to {where}"
    forced = f", in place of the commits up to {proposal.replaces[:12]} there" if proposal.replaces and not adds else ""
    if pull:
        return f"{push}{forced}, and updates pull request #{pull.number}. The diff is that of the whole pull request."
    return f"{push}{forced}, and opens a pull request against {proposal.base}."


async def _log(repos: ScratchRepos, line: str, *revisions: str) -> list[str]:
    printed = await repos.git("log", "--reverse", "-z", f"--format={line}", *revisions)
    return printed.decode(errors="replace").split("\0")[:-1]


async def _left_out(branch: str, call: Call, services: ReceiptServices) -> list[Part]:
    if not services.drafts.of(call):
        return []
    with suppress(ActionError):
        listed = await services.workspace.script(services.workspace.job(call, _UNCOMMITTED), branch)
        if paths := [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]:
            return [Footnote(f"Not committed, and so not pushed: {named(paths)}.")]
    return []
