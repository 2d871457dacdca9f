"""Verbs that verify a branch and countersign its receipt."""

from dataclasses import replace

from shmobster.receipts.actions import Countersign, VerifyBranch, offer
from shmobster.receipts.book import Book
from shmobster.requests.action import Status
from shmobster.requests.deciding import NotYoursError
from shmobster.requests.request import State
from shmobster.verbs.decisions import approve
from shmobster.verbs.verb import ID, Spoken, Verb, unquoted


async def verify(spoken: Spoken) -> None:
    branch, command = spoken.arguments
    await spoken.submit(VerifyBranch(branch.strip("`"), unquoted(command)))


async def countersign(spoken: Spoken) -> None:
    """The id is a card's or a receipt's. Either way it is decided as any approval is."""
    context, name = spoken.context, spoken.arguments[0].lower()
    book, requests = Book(context), context.services.desk.requests
    if receipt := book.get(name):
        request = requests.by_key(book.card_key(receipt))
        if request is None or not (
            request.state in (State.WAITING, State.APPROVED) or request.decided_in == context.key
        ):
            outcome = await offer(receipt, context)
            if outcome.status is not Status.WAITING:
                await spoken.reply(outcome.headline)
            return
        name = request.id
    elif (request := requests.get(name, context.place.channel)) and request.items[0].kind != Countersign.kind:
        raise NotYoursError(f"Request {name} is not a passing receipt, so it cannot be countersigned.")
    await approve(replace(spoken, arguments=(name,)))


VERBS = (
    Verb("verify BRANCH with COMMAND", "prove a fix", r"verify\s+(\S+)\s+with\s+(.+)", verify, verbatim=True),
    Verb(
        "countersign ID",
        "push a proved fix, and open its pull request",
        rf"countersign\s+{ID}",
        countersign,
        urgent=True,
    ),
)
