"""Verbs that verify a branch and countersign its receipt."""

import re
from dataclasses import replace
from functools import partial

from pydantic import Field

from shmobster.call import Call
from shmobster.core.action import kinds
from shmobster.core.approvals.authority import NotYoursError
from shmobster.core.approvals.request import Request, State
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import Arguments, Tool
from shmobster.core.verb import ID, Verb, VerbCall, unquoted
from shmobster.features.receipts.actions import Countersign, VerifyBranch, offer
from shmobster.features.receipts.store import ReceiptServices, ReceiptStore
from shmobster.store.ledger import Status

# "Verify this with the team" is for the model.
_VERIFY = (
    r"verify\s+(?!(?:this|that|it|these|those|them|everything)\s)(\S+)\s+with\s+"
    r"(?!(?:the|an?|my|our|your|their|his|her|me|us|him|them|someone)(?:\s|[.?]?$)|<?@)(.+)"
)


class SubmitBranchArguments(Arguments):
    """Have a committed fix verified, in place of pushing it. The regression test must fail at the base and pass at the
    branch, and the whole suite must pass. Put a new test in a new file: existing tests and test configuration may not
    change. If it passes, an approver can countersign it, which pushes it and opens the pull request."""

    branch: str
    regression_command: str = Field(min_length=1, description="Runs the test that shows the bug, from the repo's top.")


async def verify(said: VerbCall) -> None:
    branch, command = said.arguments
    without_full_stop = re.sub(r"(?<=\w)\.$", "", unquoted(command))  # `pytest .` keeps its dot
    await said.submit(VerifyBranch(branch.strip("`"), without_full_stop))


async def countersign(services: ReceiptServices, said: VerbCall) -> None:
    """The id is a card's or a receipt's. Either way it is decided as any approval is."""
    call, name = said.call, said.arguments[0].lower()
    book, requests = ReceiptStore(call, services), services.approvals.requests
    if receipt := book.get(name):
        request = requests.by_key(book.card_key(receipt))
        if request is None or (_ended_without_landing(request) and request.decided_in != call.key):
            # Still the first asker's request, or asking again would be a way round `self_approval`.
            outcome = await offer(receipt, replace(call, asker=request.author) if request else call, services)
            if outcome.status is not Status.WAITING:
                await said.reply(outcome.headline)
            return
        name = request.id
    elif (request := requests.get(name, call.place.channel)) and request.items[0].kind != Countersign.kind:
        raise NotYoursError(f"Request {name} is not a passing receipt, so it cannot be countersigned.")
    await said.approvals.decisions.approve(name, call, said.work)


def _ended_without_landing(request: Request) -> bool:
    outcome = request.items[0].outcome
    return request.state not in (State.WAITING, State.APPROVED) and not (outcome and outcome.status is Status.DONE)


def _submit(given: SubmitBranchArguments, _call: Call) -> VerifyBranch:
    return VerifyBranch(given.branch, given.regression_command)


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
        tools=[Tool.of("submit_branch", SubmitBranchArguments, _submit, lambda call: call.policy.verify is not None)],
        actions=kinds(own, VerifyBranch, Countersign),
        verbs=[
            Verb("verify BRANCH with COMMAND", "prove a fix", _VERIFY, verify, verbatim=True),
            Verb(
                "countersign ID",
                "push a proved fix, and open its pull request",
                rf"countersign\s+{ID}",
                partial(countersign, own),
                urgent=True,
            ),
        ],
    )
