"""The verbs that every bot has: deciding requests, stopping work, and saying how things stand."""

from collections.abc import Callable
from functools import partial

from shmobster.conversation.message import Code, Heading, Part, People, Text
from shmobster.core.approvals.statistics import review_health
from shmobster.core.feature import Feature, Services
from shmobster.core.verb import ID, Verb, VerbCall
from shmobster.gate.describe import describe_policy
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent
from shmobster.text import clipped
from shmobster.waterfall.waterfall import Waterfall

MAX_LISTED = 15


async def approve(said: VerbCall) -> None:
    """Approve a request, with any options that follow its id."""
    await said.approvals.decisions.approve(said.arguments[0], said.call, said.work, said.arguments[1])


async def deny(said: VerbCall) -> None:
    """Deny a request, with any reason that follows its id."""
    await said.approvals.decisions.deny(said.arguments[0], said.call, said.work, "".join(said.arguments[1:]))


async def preview(said: VerbCall) -> None:
    """Rehearse a request."""
    await said.approvals.decisions.preview(said.arguments[0], said.call, said.work)


async def pending(said: VerbCall) -> None:
    """List the channel's open requests."""
    waiting = said.approvals.requests.waiting(said.event.place.channel)
    if not waiting:
        await said.reply("Nothing is waiting in this channel.")
        return
    newest = f", the newest {MAX_LISTED} shown" if len(waiting) > MAX_LISTED else ""
    parts: list[Part] = [Heading(f"{len(waiting)} waiting{newest}")]
    for request in waiting[-MAX_LISTED:]:
        parts += [
            People(f"{request.id}, asked by", (request.asker.id,)),
            Code("\n".join(clipped(item.summary, 300) for item in request.items)),
        ]
    await said.reply(parts)


async def stop(ledger: Ledger, said: VerbCall) -> None:
    """End one's own work in the thread, or as an approver anyone's."""
    call = said.call
    ended, left = said.work.stop(call.place, lambda asker: asker.id == call.asker.id)
    if left and await said.is_approver():  # one's own work never waits for a look-up
        ended += said.work.stop(call.place, lambda asker: asker.id != call.asker.id)[0]
    if ended:
        ledger.record(call, LedgerEvent.STOPPED, "turn", "stop")
        await said.reply("Stopped.")
    elif left:
        await said.whisper("Only the person who asked, or an approver, can stop this.")
    else:
        await said.reply(
            "Nothing is running in this thread. `stop` ends only the work of the thread that it is said in."
        )


async def status(store: Store, waterfall: Waterfall, more: list[Callable[[str], str]], said: VerbCall) -> None:
    """Say what runs and waits, and how the vendors are."""
    channel = said.call.place.channel
    cards = f"Requests waiting here: {said.approvals.requests.count_waiting(channel)}"
    lines = [*said.work.status(channel), *(line(channel) for line in more), cards]
    lines += [*waterfall.status(channel), *review_health(store, channel)]
    await said.reply([Heading("Status"), Text("\n".join(lines))])


async def show_help(verbs: list[Verb], said: VerbCall) -> None:
    """Say what the policy allows here, and list the verbs."""
    width = max(len(verb.usage) for verb in verbs)
    await said.reply(
        [
            Heading("In this channel"),
            Text("\n".join(f"• {fact}" for fact in describe_policy(said.call.config, said.call.policy))),
            Text("Ask in your own words, or use a verb:"),
            Code("\n".join(f"{verb.usage:<{width}}  {verb.meaning}" for verb in verbs)),
        ]
    )


def build(services: Services) -> Feature:
    """The core's own verbs, in the shape of a feature."""
    report = partial(status, services.store, services.waterfall, services.features.status)
    deciding = partial(Verb, urgent=True, for_approvers=True)
    return Feature(
        verbs=[
            deciding("stop", "end the work in this thread", r"\*?stop!*\*?", partial(stop, services.ledger)),
            deciding("status", "show the vendors, spending and queues", "status", report),
            deciding("approve ID", "run a waiting request", rf"approve\s+{ID}(?:\s+((?:for|with)\s+\S.*))?", approve),
            deciding("deny ID", "turn one down", rf"deny\s+{ID}:?", deny),
            deciding("deny ID: REASON", "and tell the model why", rf"`?deny\s+`?{ID}`?\s*:(.+)", deny, verbatim=True),
            Verb(
                "preview ID",
                "rehearse one, and see what it would change",
                rf"preview\s+{ID}",
                preview,
                for_approvers=True,
            ),
            deciding("pending", "list what is waiting here", "pending", pending),
            Verb("help", "show this", "help|", partial(show_help, services.features.verbs)),
        ]
    )
