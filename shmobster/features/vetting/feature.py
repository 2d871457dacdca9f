"""Verbs that vet packages and files. The checks are imported on first use, so that the bot starts fast."""

from functools import partial

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.core.feature import Chore, Feature, Listener, Services
from shmobster.core.reference import VettedText
from shmobster.core.verb import Verb, VerbCall
from shmobster.features.vetting.command_check import InstallCheck
from shmobster.features.vetting.services import VettingServices


async def vet(services: VettingServices, said: VerbCall) -> None:
    from shmobster.features.vetting.channel import Channel
    from shmobster.features.vetting.chat import answer

    event, call, text = said.event, said.call, said.arguments[0].strip()
    if not text and not event.attachments:
        await said.reply("Give `vet` a command, a message or a file's path, or attach a file.")
        return
    async with services.outbox.working(event):
        with said.work.stoppable(event.place, event.person):
            await answer(text, event.attachments, Channel(call, services))


async def watch(services: VettingServices, event: Event, call: Call) -> None:
    """A message was overheard in a channel whose policy has `watch`."""
    from shmobster.features.vetting.channel import Channel
    from shmobster.features.vetting.chat import overhear

    await overhear(event.text, event.attachments, Channel(call, services))


async def recheck_watch_list(services: VettingServices) -> None:
    """Tell each channel of the invented names that have since been registered."""
    from shmobster.features.vetting.memory import due_for_a_look, prune

    prune(services.store)
    if watched := due_for_a_look(services.store, services.outbox.door_name):
        from shmobster.features.vetting.chat import announce_registered

        await announce_registered(watched, services)


def vet_instructions(name: str, text: str) -> VettedText:
    """The text without what is hidden in it, and without each paragraph that has a finding."""
    from shmobster.features.vetting.files.instructions import without_findings

    return without_findings(name, text)


def build(services: Services) -> Feature:
    own = VettingServices(
        services.settings, services.store, services.ledger, services.outbox, services.gate, services.workspace
    )
    meaning = "check a command, a path or an attached file"
    return Feature(
        verbs=[Verb("vet TEXT", meaning, r"`?vet`?(?:\.|:?\s+(.*))?", partial(vet, own), verbatim=True)],
        command_checks=[InstallCheck(own)],
        text_vetters=[vet_instructions],
        listeners=[Listener(lambda _event, policy: policy.watch, partial(watch, own))],
        chores=[Chore(3600, partial(recheck_watch_list, own))],
    )
