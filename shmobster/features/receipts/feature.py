"""The tool that submits a branch, and the verbs that verify one, countersign its receipt and list receipts."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator, Field

from shmobster.call import Call
from shmobster.core.action import kinds
from shmobster.core.approvals.authority import NotYoursError
from shmobster.core.approvals.request import Request, State
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import Arguments, Tool
from shmobster.core.verb import ID, Verb, VerbCall, unquoted
from shmobster.features.receipts import render
from shmobster.features.receipts.actions import Countersign, SubmitBranch, VerifyBranch, offer
from shmobster.features.receipts.proposal import MAX_DESCRIPTION, MAX_TITLE, Proposal
from shmobster.features.receipts.receipt import Finding, Receipt
from shmobster.features.receipts.store import ReceiptServices, ReceiptStore
from shmobster.store.ledger import Status
from shmobster.text import excerpt

_LISTED = 20
# "Verify this with the team" is for the model.
_VERIFY = (
    r"verify\s+(?!(?:this|that|it|these|those|them|everything)\s)(\S+)\s+with\s+"
    r"(?!(?:the|an?|my|our|your|their|his|her|me|us|him|them|someone)(?:\s|[.?]?$)|<?@)(.+)"
)


class SubmitBranchArguments(Arguments):
    """Offer a committed branch as a pull request, in place of pushing it. One card shows its commits and diff. After
    review feedback, commit to the same branch and call this again: the same pull request is updated. If the channel has
    a verifier, that first runs the suite on clean copies. You may add tests, also to existing files, but the base's own
    tests must still pass, and test configuration may not change."""

    branch: str
    title: str = Field(default="", max_length=MAX_TITLE, description="The pull request's title. Always give one.")
    description: str = Field(
        default="",
        max_length=MAX_DESCRIPTION,
        description="Its body, also on the card: what changed, why, and how you tested it. In an update, what is new.",
    )
    regression_command: Annotated[str, BeforeValidator(lambda value: value or "")] = Field(
        default="",
        description="For a bug fix: runs the test that shows the bug, from the repo's top. It must start and fail at "
        "the base, and pass at the branch. Leave it out for any other change.",
    )
    without_receipt: bool = Field(
        default=False, description="Only after the verifier refused this commit: offer it all the same, marked as such."
    )


async def verify(said: VerbCall) -> None:
    """Have a branch verified."""
    branch, command = said.arguments
    without_full_stop = re.sub(r"(?<=\w)\.$", "", unquoted(command))  # `pytest .` keeps its dot
    await said.submit(VerifyBranch(branch.strip("`"), without_full_stop))


async def countersign(services: ReceiptServices, said: VerbCall) -> None:
    """Approve the card that has this id, or that belongs to the receipt with it. A closed card is offered again."""
    call, name = said.call, said.arguments[0].lower()
    book, requests = ReceiptStore(call, services), services.approvals.requests
    if receipt := book.get(name):
        request = requests.by_key(book.card_key(receipt))
        if request is None or (_ended_without_landing(request) and request.decided_in != call.key):
            # Still the first asker's request, or asking again would be a way round `self_approval`.
            again = replace(call, asker=request.author) if request else call
            if request and services.drafts.of(there := replace(again, place=request.place)):
                again = there  # only that thread has the branch
            outcome = await offer(receipt, again, services)
            if outcome.status is not Status.WAITING:
                await said.reply(outcome.headline)
            elif again.place != call.place:
                await said.reply(f"Receipt {receipt.id} has a new card, in the thread that it came from.")
            return
        name = request.id
    elif (request := requests.get(name, call.place.channel)) and request.items[0].kind != Countersign.kind:
        raise NotYoursError(f"Request {name} is not a passing receipt, so it cannot be countersigned.")
    await said.approvals.decisions.approve(name, call, said.work)


def _ended_without_landing(request: Request) -> bool:
    outcome = request.items[0].outcome
    return request.state not in (State.WAITING, State.APPROVED) and not (outcome and outcome.status is Status.DONE)


async def receipts(services: ReceiptServices, said: VerbCall) -> None:
    """List the channel's latest receipts."""
    book = ReceiptStore(said.call, services)

    def line(receipt: Receipt) -> str:
        request = services.approvals.requests.by_key(book.card_key(receipt))
        outcome = request.items[0].outcome if request else None
        state = outcome.headline if outcome else f"Its card, {request.id}, is {request.state.value}." if request else ""
        why = "" if receipt.verdict is Finding.PASS else f"{excerpt(render.facts(receipt)[0])} "
        return f"{render.title(receipt)}, for {receipt.branch} at {receipt.commit[:12]}. {why}{state}".strip()

    lines = [line(receipt) for receipt in book.newest(_LISTED)]
    await said.reply(
        "\n".join(["The latest receipts, newest first:", *lines]) if lines else "This channel has no receipts."
    )


def _submit(given: SubmitBranchArguments, call: Call) -> VerifyBranch | SubmitBranch:
    if call.policy.verify and not given.without_receipt:
        return VerifyBranch(given.branch, given.regression_command.strip(), given.title, given.description)
    return SubmitBranch(Proposal(given.branch, given.title, given.description))


def _can_submit(call: Call) -> bool:
    policy = call.policy
    return bool(policy.verify or policy.github_repos) and call.config.confined and policy.mode != "read-only"


def build(services: Services) -> Feature:
    own = ReceiptServices(
        services.store,
        services.ledger,
        services.outbox,
        services.gate,
        services.workspace,
        services.approvals,
        services.drafts,
        services.setups,
    )
    return Feature(
        tools=[Tool.of("submit_branch", SubmitBranchArguments, _submit, _can_submit)],
        actions=kinds(own, VerifyBranch, Countersign, SubmitBranch),
        verbs=[
            Verb("verify BRANCH with COMMAND", "prove a fix", _VERIFY, verify, verbatim=True),
            Verb(
                "countersign ID",
                "push a proved fix, and open its pull request",
                rf"countersign\s+{ID}",
                partial(countersign, own),
                urgent=True,
                for_approvers=True,
            ),
            Verb("receipts", "list this channel's receipts", "receipts", partial(receipts, own)),
        ],
    )
