"""Verbs that verify a branch and countersign its receipt."""

import re
from dataclasses import replace

from shmobster.receipts.actions import Countersign, VerifyBranch, offer
from shmobster.receipts.book import Book
from shmobster.requests.action import Status
from shmobster.requests.deciding import NotYoursError
from shmobster.requests.request import Request, State
from shmobster.verbs.decisions import approve
from shmobster.verbs.verb import ID, Spoken, Verb, unquoted

# "Verify this with the team" is for the model.
_VERIFY = (
    r"verify\s+(?!(?:this|that|it|these|those|them|everything)\s)(\S+)\s+with\s+"
    r"(?!(?:the|an?|my|our|your|their|his|her|me|us|him|them|someone)(?:\s|[.?]?$)|<?@)(.+)"
)


async def verify(spoken: Spoken) -> None:
    branch, command = spoken.arguments
    without_full_stop = re.sub(r"(?<=\w)\.$", "", unquoted(command))  # `pytest .` keeps its dot
    await spoken.submit(VerifyBranch(branch.strip("`"), without_full_stop))


async def countersign(spoken: Spoken) -> None:
    """The id is a card's or a receipt's. Either way it is decided as any approval is."""
    context, name = spoken.context, spoken.arguments[0].lower()
    book, requests = Book(context), context.services.desk.requests
    if receipt := book.get(name):
        request = requests.by_key(book.card_key(receipt))
        if request is None or (_ended_without_landing(request) and request.decided_in != context.key):
            # Still the first asker's request, or asking again would be a way round `self_approval`.
            outcome = await offer(receipt, replace(context, asker=request.asker) if request else context)
            if outcome.status is not Status.WAITING:
                await spoken.reply(outcome.headline)
            return
        name = request.id
    elif (request := requests.get(name, context.place.channel)) and request.items[0].kind != Countersign.kind:
        raise NotYoursError(f"Request {name} is not a passing receipt, so it cannot be countersigned.")
    await approve(replace(spoken, arguments=(name,)))


def _ended_without_landing(request: Request) -> bool:
    outcome = request.items[0].outcome
    return request.state not in (State.WAITING, State.APPROVED) and not (outcome and outcome.status is Status.DONE)


VERBS = (
    Verb("verify BRANCH with COMMAND", "prove a fix", _VERIFY, verify, verbatim=True),
    Verb(
        "countersign ID",
        "push a proved fix, and open its pull request",
        rf"countersign\s+{ID}",
        countersign,
        urgent=True,
    ),
)
