"""Verbs that vet packages and files. The checks are imported on first use, so that the bot starts fast."""

from shmobster.actions.workplace import directory
from shmobster.conversation.incoming import Event
from shmobster.requests.context import Context
from shmobster.verbs.verb import Spoken, Verb


async def vet(spoken: Spoken) -> None:
    from shmobster.vetting.channel import Channel
    from shmobster.vetting.room import answer

    event, context, text = spoken.event, spoken.context, spoken.arguments[0].strip()
    if not text and not event.attachments:
        await spoken.reply("Give `vet` a command, a message or a file's path, or attach a file.")
        return
    async with context.services.outbox.working(event):
        with spoken.work.stoppable(event.place, event.person):
            await answer(text, event.attachments, Channel(context, directory(context)))


VERBS = (
    Verb("vet TEXT", "check a command, a path or an attached file", r"`?vet`?(?:\.|:?\s+(.*))?", vet, verbatim=True),
)


async def watch(event: Event, context: Context) -> None:
    """A message was overheard in a channel whose policy has `watch`."""
    from shmobster.vetting.channel import Channel
    from shmobster.vetting.room import overhear

    await overhear(event.text, event.attachments, Channel(context, directory(context)))


async def recheck_watch_list(context: Context) -> None:
    """Called hourly. The context has no place."""
    from shmobster.vetting.memory import due_for_a_look, prune

    prune(context.services.store)
    if watched := due_for_a_look(context.services.store, context.services.outbox.door_name):
        from shmobster.vetting.room import announce_registered

        await announce_registered(watched, context)
