"""The requests that take a branch to a pull request: to verify it, to countersign its receipt, or to submit it bare."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.verb import addressed
from shmobster.errors import ActionError, DoorError
from shmobster.features.receipts import render
from shmobster.features.receipts.git import resolve
from shmobster.features.receipts.github import Repo
from shmobster.features.receipts.proposal import Proposal, UnconfirmedError, land, repos_with, show, tip
from shmobster.features.receipts.receipt import Finding, Receipt
from shmobster.features.receipts.store import ReceiptServices, ReceiptStore
from shmobster.features.receipts.surroundings import FromSetup, UnmendableError
from shmobster.features.receipts.verifier import Claim, Verifier
from shmobster.gate import intents
from shmobster.gate.verdict import Decision
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import check_ref
from shmobster.settings.verify import Verify
from shmobster.store.ledger import Status

log = logging.getLogger(__name__)
_HAS_A_CARD = "An approver now has a card to countersign it, which pushes it and opens or updates the pull request."
_CATCH_UP = (
    "{base} has moved on, and the tests run on the two merged. To get it with no card, call start_branch with this "
    "branch's name, and then run `git merge origin/{base}`."
)
_WAY_ROUND = (
    "If the task itself is to change what the verifier protects, call submit_branch with without_receipt, and say why."
)


@dataclass(frozen=True)
class VerifyBranch(Action[ReceiptServices]):
    """Runs the verifier, and offers a passing receipt to be countersigned."""

    branch: str
    repro: str  # empty for a change that is no bug fix
    title: str = ""
    description: str = ""
    commit: str = ""  # set by `assess`

    kind = "verify"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"verify {self.branch} with {self.repro or 'the suite alone'}"

    async def assess(self, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> Assessment:
        verify = _settings(call)
        if self.branch == verify.base:
            raise ActionError(f"{verify.base} is the base. A change needs a branch of its own")
        if call.by_model and len(ReceiptStore(call, services).failed_attempts()) >= verify.attempts:
            raise ActionError(f"all {verify.attempts} attempts are used. Say what still fails; a person must ask again")
        commit = await _existing_tip(self.branch, call, services, ahead)
        is_named = self.repro.strip() in ("", verify.suite.strip())
        intent = intents.TestRun(None if is_named else services.gate.analyse(call, self.repro))
        what = f"Verify {self.branch} at {commit[:12]}, on clean copies with no network or credentials, with:"
        shown = (Text(what), Code(self.repro or verify.suite, "bash"))
        return Assessment(replace(self, commit=commit), services.gate.decide(call, intent), shown)

    async def recheck(self, call: Call, services: ReceiptServices) -> str | None:
        return await _moved(self.branch, self.commit, call, services)

    async def perform(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        book, to = ReceiptStore(call, services), addressed(call)
        earlier = book.made_here()
        try:
            receipt = earlier or book.add(await self._prove(call, services))
        except UnmendableError as error:
            cause, _, output = services.workspace.explain(call, error).partition("\n")
            headline = f"{self.branch} could not be verified, and no commit can mend that. {cause}"
            await services.outbox.say(call, [*to, Text(headline), *[Code(output)] * bool(output.strip())], "receipt")
            note = "This cost no attempt. The thread has been told. Do not change the branch for it."
            return Outcome(Status.FAILED, headline, output, (note,), posted=True)
        passed, headline, facts = receipt.verdict is Finding.PASS, f"{render.title(receipt)}.", render.facts(receipt)
        again = Text(f"Fix this on {self.branch}, commit, push if you work elsewhere, and ask me to verify it again.")
        message = [*to, *render.summary(receipt), *([again] if to and not passed else [])]
        await services.outbox.say(call, message, "receipt")
        await _attach(receipt, call, services, maybe_sent=earlier is not None)
        if passed:
            offered = await offer(receipt, call, services)
            if offered.status is Status.REFUSED:
                await services.outbox.say(call, [Text(f"It cannot be countersigned. {offered.headline}")], "no-card")
            next_step = _HAS_A_CARD if offered.status is Status.WAITING else offered.headline
            return Outcome(Status.DONE, headline, notes=(*facts, next_step), posted=True)
        left = _settings(call).attempts - len(book.failed_attempts())
        order = f"Fix this on {self.branch}, commit, and call submit_branch again. Attempts left: {left}."
        notes = [*facts, f"Regression test: {receipt.repro or 'none'}"]
        notes.append(order if left > 0 else "No attempts are left. Say what still fails.")
        notes += [_CATCH_UP.format(base=receipt.base)] if receipt.is_behind and left > 0 else []
        notes += [_WAY_ROUND] if receipt.verdict is Finding.REFUSED and not _settings(call).required else []
        is_ours = left > 0 and not to  # a bot that asked is its own fixer
        return Outcome(Status.FAILED, headline, render.last_run(receipt), tuple(notes), posted=True, work_order=is_ours)

    async def recover(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        """The verifier changes nothing, so it can simply run again."""
        return await self.perform(call, services, grant)

    async def _prove(self, call: Call, services: ReceiptServices) -> Receipt:
        verify, repo = _settings(call), await Repo.of(call, services)
        async with repos_with(self.branch, self.commit, repo, call, services) as repos:
            if repo:  # GitHub's base, since the proposer can commit to the local one
                base = await repos.fetch(repo.remote, verify.base)
            else:
                names = f"refs/heads/{verify.base}", f"refs/remotes/origin/{verify.base}"
                base = await resolve(services.workspace, Job("", call.config, call.policy, fresh_home=True), *names)
            if not base:
                raise UnmendableError(f"There is no branch {verify.base}, the base that this channel's policy names.")
            claim = Claim(self.branch, self.commit, verify.base, base, self.repro, repo.name if repo else "")
            furnish = FromSetup(call, services.setups, repos, base) if call.policy.setup else None
            receipt = await Verifier(claim, verify, repos, services.store.redactor, call.progress, furnish).prove()
        return replace(receipt, title=self.title, description=self.description)


@dataclass(frozen=True)
class Countersign(Action[ReceiptServices]):
    """Pushes a verified commit, and opens its pull request."""

    receipt: str
    proposal: Proposal | None = None  # set by `assess`

    kind = "countersign"
    version = 2
    buttons = ("Countersign", "Deny")

    @property
    def summary(self) -> str:
        return f"countersign receipt {self.receipt}"

    async def assess(self, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> Assessment:
        receipt = self._receipt(call, services)
        if why := await self.recheck(call, services):
            raise ActionError(why)
        if not receipt.repo:
            raise ActionError("this channel's policy has no `github_repos` to push to")
        wanted = Proposal(
            receipt.branch, receipt.title, receipt.description, receipt.commit, receipt.repo, receipt.base
        )
        proposal, parts = await show(wanted, f"{render.title(receipt)}.", call, services)
        verdict = services.gate.decide(call, intents.RealChange("only an approver can countersign"))
        return Assessment(replace(self, proposal=proposal), verdict, tuple(parts))

    async def recheck(self, call: Call, services: ReceiptServices) -> str | None:
        receipt = self._receipt(call, services)
        if receipt.verdict is not Finding.PASS:
            return f"receipt {receipt.id} did not pass, and only a passing receipt can be countersigned"
        if newer := ReceiptStore(call, services).superseding(receipt):
            return f"receipt {newer.id} supersedes {receipt.id}"
        return await _moved(receipt.branch, receipt.commit, call, services)

    async def perform(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        return await self._land(call, services, resumed=False)

    async def recover(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        """GitHub is asked what was done, and each step is skipped if it was."""
        return await self._land(call, services, resumed=True)

    async def _land(self, call: Call, services: ReceiptServices, *, resumed: bool) -> Outcome:
        assert self.proposal
        receipt = self._receipt(call, services)
        _, heads = await Repo(receipt.repo, call, services).heads(receipt.base, receipt.branch)
        is_pushed = resumed and heads.get(receipt.branch) == receipt.commit
        if heads.get(receipt.base) != receipt.base_commit and not is_pushed:
            moved = f"{receipt.base} has moved since receipt {receipt.id}, so nothing was pushed."
            await services.outbox.say(call, [Text(f"{moved} Verifying again.")], "moved")
            again = VerifyBranch(receipt.branch, receipt.repro, receipt.title, receipt.description, receipt.commit)
            outcome = await again.perform(call.within("again"), services, Grant())
            return replace(outcome, headline=f"{moved} {outcome.headline}")
        try:
            return await land(self.proposal, render.for_pull_request(receipt), receipt.id, call, services)
        except UnconfirmedError as error:
            raise ActionError(f"{error} `countersign {receipt.id}` offers it again.") from error

    def _receipt(self, call: Call, services: ReceiptServices) -> Receipt:
        if receipt := ReceiptStore(call, services).get(self.receipt):
            return receipt
        raise ActionError(f"this channel has no receipt {self.receipt}")


@dataclass(frozen=True)
class SubmitBranch(Action[ReceiptServices]):
    """Pushes a branch that has no passing receipt, and opens its pull request."""

    proposal: Proposal
    proof: str = ""  # set by `assess`: that it is not verified, and why

    kind = "submit"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"push {self.proposal.branch}, for a pull request"

    async def assess(self, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> Assessment:
        verdict = services.gate.decide(call, intents.RealChange("it pushes to GitHub"))
        if verdict.decision is Decision.REFUSE:
            return Assessment(self, verdict)
        branch, draft = self.proposal.branch, services.drafts.of(call)
        commit = await _existing_tip(branch, call, services, ahead)
        if not (repo := await Repo.of(call, services)):
            raise ActionError("this channel's policy has no `github_repos` to push to")
        base, proof = draft.base if draft and draft.branch == branch else "", "No verifier has tested it."
        if verify := call.policy.verify:
            base, proof = verify.base, f"It is not verified. {_refusal(branch, commit, call, services)}"
        wanted = replace(self.proposal, commit=commit, repo=repo.name, base=base)
        proposal, parts = await show(wanted, proof, call, services)
        return Assessment(SubmitBranch(proposal, proof), verdict, tuple(parts))

    async def recheck(self, call: Call, services: ReceiptServices) -> str | None:
        return await _moved(self.proposal.branch, self.proposal.commit, call, services)

    async def perform(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        proof = render.fenced(self.proof) if call.policy.verify else self.proof  # a refusal quotes the branch
        return await land(self.proposal, proof, call.request_id, call, services)

    async def recover(self, call: Call, services: ReceiptServices, grant: Grant) -> Outcome:
        """GitHub is asked what was done, and each step is skipped if it was."""
        return await self.perform(call, services, grant)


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


def _refusal(branch: str, commit: str, call: Call, services: ReceiptServices) -> str:
    """What the verifier said when it refused this commit. Only such a one may go on without a receipt."""
    if _settings(call).required:
        raise ActionError("this channel requires a passing receipt (`verify.required`)")
    receipts = ReceiptStore(call, services).of_branch(branch)
    if not receipts or (receipts[-1].commit, receipts[-1].verdict) != (commit, Finding.REFUSED):
        raise ActionError("without_receipt is only for a commit that the verifier has refused. Submit it without that")
    return f"The verifier refused it: {receipts[-1].reason}."


def _settings(call: Call) -> Verify:
    if call.policy.verify is None:
        raise ActionError("this channel's policy has no `verify` section")
    return call.policy.verify


async def _existing_tip(branch: str, call: Call, services: ReceiptServices, ahead: Sequence[Action[Any]]) -> str:
    if not call.config.confined:
        raise ActionError("verifying or submitting a branch needs the sandbox, and the config says `sandbox: none`")
    if ahead:
        raise ActionError("a change before it still waits. Submit the branch once that has run")
    check_ref(branch)
    if not (commit := await tip(branch, call, services)):
        raise ActionError(f"there is no branch {branch}")
    return commit


async def _moved(branch: str, commit: str, call: Call, services: ReceiptServices) -> str | None:
    return None if await tip(branch, call, services) == commit else f"{branch} has moved since it was at {commit[:12]}"
