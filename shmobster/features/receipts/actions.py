"""The two requests of a fix: to verify its branch, and to countersign the receipt."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.errors import ActionError, DoorError
from shmobster.features.receipts import render
from shmobster.features.receipts.git import ScratchRepos, resolve
from shmobster.features.receipts.github import MAX_BODY, Repo
from shmobster.features.receipts.receipt import Finding, Receipt
from shmobster.features.receipts.store import ReceiptServices, ReceiptStore
from shmobster.features.receipts.surroundings import with_setup
from shmobster.features.receipts.verifier import Claim, Verifier
from shmobster.gate import intents
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import check_ref
from shmobster.settings.verify import Verify
from shmobster.store.ledger import Status

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VerifyBranch(Action[ReceiptServices]):
    branch: str
    repro: str
    commit: str = ""  # set by `assess`

    kind = "verify"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"verify {self.branch} with {self.repro}"

    async def assess(self, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> Assessment:
        verify = _settings(call)
        check_ref(self.branch)
        if self.branch == verify.base:
            raise ActionError(f"{verify.base} is the base. A fix needs a branch of its own")
        if call.by_model and len(ReceiptStore(call, services).failed_attempts()) >= verify.attempts:
            raise ActionError(f"all {verify.attempts} attempts are used. Say what still fails; a person must ask again")
        if not (commit := await _commit_of(self.branch, call, services)):
            raise ActionError(f"there is no branch {self.branch}")
        is_named = self.repro.strip() == verify.suite.strip()
        verdict = services.gate.decide(
            call, intents.TestRun(None if is_named else services.gate.analyse(call, self.repro))
        )
        what = (
            f"Verify {self.branch} at {commit[:12]}, on clean copies with no network or credentials. Regression test:"
        )
        return Assessment(replace(self, commit=commit), verdict, (Text(what), Code(self.repro, "bash")))

    async def recheck(self, call: Call, services: ReceiptServices) -> str | None:
        moved = await _commit_of(self.branch, call, services) != self.commit
        return f"{self.branch} has moved since the card was shown" if moved else None

    async def perform(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        book = ReceiptStore(call, services)
        earlier = book.made_here()
        receipt = earlier or book.add(await self._prove(call, services))
        await services.outbox.say(call, render.summary(receipt), "receipt")
        await _attach(receipt, call, services, maybe_sent=earlier is not None)
        headline, facts = f"{render.title(receipt)}.", render.facts(receipt)
        if receipt.verdict is Finding.PASS:
            offered = await offer(receipt, call, services)
            if offered.status is Status.REFUSED:
                await services.outbox.say(call, [Text(f"It cannot be countersigned. {offered.headline}")], "no-card")
            next_step = "An approver now has a card to countersign it, which pushes it and opens the pull request."
            notes = (*facts, next_step if offered.status is Status.WAITING else offered.headline)
            return Outcome(Status.DONE, headline, notes=notes, posted=True)
        left = _settings(call).attempts - len(book.failed_attempts())
        order = f"Fix this on {self.branch}, commit, and call submit_branch again. Attempts left: {left}."
        notes = (
            *facts,
            f"Regression test: {receipt.repro}",
            order if left > 0 else "No attempts are left. Say what still fails.",
        )
        return Outcome(Status.FAILED, headline, render.last_run(receipt), notes, posted=True, work_order=left > 0)

    async def recover(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        """The verifier changes nothing, so it can simply run again."""
        return await self.perform(call, services, grant)

    async def _prove(self, call: Call, services: ReceiptServices) -> Receipt:
        verify, repo = _settings(call), await Repo.of(call, services)
        async with ScratchRepos.open(services.workspace, services.drafts.for_objects(call), self.commit) as repos:
            # GitHub's base, where there is one: the proposer can commit to the local one.
            base = await (
                repos.fetch(repo.remote, verify.base) if repo else _resolve(verify.base, _job(call), services)
            )
            if not base:
                raise ActionError(f"There is no branch {verify.base}, the base that this channel's policy names.")
            claim = Claim(self.branch, self.commit, verify.base, base, self.repro, repo.name if repo else "")
            furnish = partial(with_setup, call, services.setups, repos, base) if call.policy.setup else None
            return await Verifier(claim, verify, repos, services.store.redactor, call.progress, furnish).prove()


@dataclass(frozen=True)
class Countersign(Action[ReceiptServices]):
    receipt: str

    kind = "countersign"
    buttons = ("Countersign", "Deny")
    reports_back = False

    @property
    def summary(self) -> str:
        return f"countersign receipt {self.receipt}"

    async def assess(self, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> Assessment:
        receipt = self._receipt(call, services)
        if why := await self.recheck(call, services):
            raise ActionError(why)
        if not receipt.repo:
            raise ActionError("this channel's policy has no `github_repos` to push to")
        if not Repo(receipt.repo, call, services).token_name:
            raise ActionError("this channel's policy has no GH_TOKEN among its `credentials`")
        what = (
            f"Receipt {receipt.id} passed. Countersigning pushes commit {receipt.commit} to {receipt.repo} "
            f"as {receipt.branch}, and opens a pull request against {receipt.base} with the receipt in it."
        )
        verdict = services.gate.decide(call, intents.RealChange("only an approver can countersign"))
        return Assessment(self, verdict, (Text(what), Code(receipt.diffstat)))

    async def recheck(self, call: Call, services: ReceiptServices) -> str | None:
        receipt = self._receipt(call, services)
        if receipt.verdict is not Finding.PASS:
            return f"receipt {receipt.id} did not pass, and only a passing receipt can be countersigned"
        if (newest := ReceiptStore(call, services).of_branch(receipt.branch)[-1]).id != receipt.id:
            return f"receipt {newest.id} supersedes {receipt.id}"
        if await _commit_of(receipt.branch, call, services) != receipt.commit:
            return f"{receipt.branch} has moved since {receipt.commit[:12]} was verified"
        return None

    async def perform(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        return await self._land(call, services, resumed=False)

    async def recover(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        """GitHub is asked what was done, and each step is skipped if it was."""
        return await self._land(call, services, resumed=True)

    async def _land(self, call: Call, services: ReceiptServices, *, resumed: bool) -> Outcome:
        receipt = self._receipt(call, services)
        repo = Repo(receipt.repo, call, services)
        async with ScratchRepos.open(services.workspace, services.drafts.for_objects(call), receipt.commit) as repos:
            base, pushed = await repos.remote_heads(repo.remote, receipt.base, receipt.branch)
            stale = base != receipt.base_commit and not (resumed and pushed == receipt.commit)
            if not stale and pushed != receipt.commit:
                if pushed and pushed not in [
                    earlier.commit for earlier in ReceiptStore(call, services).of_branch(receipt.branch)
                ]:
                    raise ActionError(
                        f"Nothing was pushed: {repo.name} already has a branch {receipt.branch}, at a commit with no "
                        "receipt. Give the fix another branch name."
                    )
                await repos.push(repo.remote, receipt.commit, receipt.branch, replaces=pushed)
            subject = await repos.subject(receipt.commit)
        if stale:
            moved = f"{receipt.base} has moved since receipt {receipt.id}, so nothing was pushed."
            await services.outbox.say(call, [Text(f"{moved} Verifying again.")], "moved")
            again = VerifyBranch(receipt.branch, receipt.repro, receipt.commit)
            outcome = await again.perform(call.within("again"), services, Grant())
            return replace(outcome, headline=f"{moved} {outcome.headline}")
        url = await self._open_pull_request(receipt, repo, subject, call, services)
        return Outcome(Status.DONE, f"Pushed {receipt.commit[:12]} to {repo.name}. Pull request: {url}")

    async def _open_pull_request(
        self, receipt: Receipt, repo: Repo, subject: str, call: Call, services: ReceiptServices
    ) -> str:
        signer = call.approver.id if call.approver else ""
        signed = f"Asked for by `{call.asker.id}`, and countersigned by `{signer}`.\n\n"
        body = (signed + render.markdown(receipt, MAX_BODY - 2000))[:MAX_BODY]
        title = services.workspace.conceal(call.policy, subject)[:200] or receipt.branch
        try:
            return await repo.publish(receipt.branch, receipt.base, title, body, mark=render.title(receipt))
        except ActionError as error:
            retry = f"`countersign {receipt.id}` offers it again."
            raise ActionError(
                f"The commit is pushed, but its pull request is not confirmed. {error} {retry}"
            ) from error

    def _receipt(self, call: Call, services: ReceiptServices) -> Receipt:
        if receipt := ReceiptStore(call, services).get(self.receipt):
            return receipt
        raise ActionError(f"this channel has no receipt {self.receipt}")


async def offer(receipt: Receipt, call: Call, services: ReceiptServices) -> Outcome:
    """Show the card that countersigns a receipt."""
    call = call.within("countersign")
    ReceiptStore(call, services).set_card_key(receipt, call.within(0).key)
    return await services.approvals.submit(Countersign(receipt.id), call)


async def _attach(receipt: Receipt, call: Call, services: ReceiptServices, *, maybe_sent: bool) -> None:
    outbox, name = services.outbox, render.file_name(receipt)
    try:
        posts = await outbox.thread(call.place) if maybe_sent else ()
        if not any(file.name == name for post in posts if post.is_own for file in post.attachments):
            await outbox.upload(call.place, name, render.markdown(receipt).encode())
    except DoorError as error:
        log.warning("Receipt %s could not be attached: %s", receipt.id, error)


def _settings(call: Call) -> Verify:
    if call.policy.verify is None:
        raise ActionError("this channel's policy has no `verify` section")
    if call.config.sandbox == "none":
        raise ActionError("the verifier needs the sandbox, and the config says `sandbox: none`")
    return call.policy.verify


def _job(call: Call) -> Job:
    return Job("", call.config, call.policy, fresh_home=True)


async def _commit_of(branch: str, call: Call, services: ReceiptServices) -> str:
    return await _resolve(branch, services.drafts.for_objects(call), services)


async def _resolve(branch: str, job: Job, services: ReceiptServices) -> str:
    return await resolve(services.workspace, job, f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
