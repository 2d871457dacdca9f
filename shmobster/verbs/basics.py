"""Verbs that run a command, stop work and report on the bot."""

from shmobster.actions.vetted import VettedShell
from shmobster.conversation.message import Heading, Text
from shmobster.requests.authority import is_approver
from shmobster.verbs.verb import Spoken, Verb, unquoted
from shmobster.vetting.health import review_health


async def run(spoken: Spoken) -> None:
    await spoken.submit(VettedShell(unquoted(spoken.arguments[0])))


async def stop(spoken: Spoken) -> None:
    context, person = spoken.context, spoken.event.person
    may_stop_any = is_approver(person, context.config, context.policy)
    ended, left = spoken.work.stop(context.place, lambda asker: may_stop_any or asker.id == person.id)
    if ended:
        context.record("stopped", "turn", "stop")
        await spoken.reply("Stopped.")
    elif left:
        await spoken.whisper("Only the person who asked, or an approver, can stop this.")
    else:
        await spoken.reply(
            "Nothing is running in this thread. `stop` ends only the work of the thread that it is said in."
        )


async def status(spoken: Spoken) -> None:
    services, channel = spoken.context.services, spoken.event.place.channel
    cards = f"Requests waiting here: {services.desk.requests.count_waiting(channel)}"
    reviews = review_health(services.store, channel)
    lines = [*spoken.work.status(channel), cards, *services.waterfall.status(channel), *reviews]
    await spoken.reply([Heading("Status"), Text("\n".join(lines))])


VERBS = (
    Verb("$ COMMAND", "send a command straight to the gate", r"\$\s+(\S.*)", run, verbatim=True),
    Verb("stop", "end the work in this thread", r"\*?stop!*\*?", stop, urgent=True),
    Verb("status", "show the vendors, spending and queues", "status", status, urgent=True),
)
