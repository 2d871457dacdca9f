"""Verbs that vet packages and files. The checks are imported on first use, so that the bot starts fast."""

from functools import partial

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.core.action import kinds
from shmobster.core.feature import Chore, Feature, Listener, Services
from shmobster.core.reference import VettedText
from shmobster.core.verb import Verb, VerbCall
from shmobster.features.vetting.clearing import ClearPackages
from shmobster.features.vetting.command_check import InstallCheck
from shmobster.features.vetting.services import VettingServices
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.job import Job, Result

_VERSION = r"[^\s,]{1,300}(?:@|==)[^\s,@]{1,100}"


async def vet(services: VettingServices, said: VerbCall) -> None:
    """Answer with the findings on a text, a file or some attachments."""
    from shmobster.features.vetting.channel import Channel
    from shmobster.features.vetting.chat import answer

    event, call, text = said.event, said.call, said.arguments[0].strip()
    if not text and not event.attachments:
        await said.reply("Give `vet` a command, a message or a file's path, or attach a file.")
        return
    async with services.outbox.working(event):
        with said.work.stoppable(event.place, event.person):
            await answer(text, event.attachments, Channel(call, services))


async def approve(services: VettingServices, said: VerbCall) -> None:
    """Clear exact versions for the channel."""
    from shmobster.features.vetting.channel import Channel
    from shmobster.features.vetting.decisions import approve_packages

    await approve_packages(said, Channel(said.call, services))


async def packages(services: VettingServices, said: VerbCall) -> None:
    """List what was decided about packages in the channel."""
    from shmobster.features.vetting.channel import Channel
    from shmobster.features.vetting.decisions import list_packages

    await list_packages(said, Channel(said.call, services))


async def guard(services: VettingServices, job: Job, backend: Backend) -> Result:
    """Run a job that could install. With no sandbox there is no proxy, and so nothing to inspect."""
    if not job.config.confined:
        return await backend.run(job)
    from shmobster.features.vetting.serving.guard import run_inspected

    return await run_inspected(services, job, backend)


def recalled(services: VettingServices, channel: str) -> list[str]:
    """The versions that a channel installed before they became a stop."""
    from shmobster.features.vetting.memory import Memory

    return Memory(services.store, channel, services.outbox.door_name).recalled()


async def recheck_served(services: VettingServices) -> None:
    """Tell each channel of the packages that were reported after it installed them."""
    from shmobster.features.vetting.memory import served_channels

    for channel in served_channels(services.store, services.outbox.door_name):
        from shmobster.features.vetting.serving.recalls import recall_malware

        await recall_malware(channel, services)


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
        verbs=[
            Verb("vet TEXT", meaning, r"`?vet`?(?:\.|:?\s+(.*))?", partial(vet, own), verbatim=True),
            Verb(
                "approve NAME@VERSION",
                "clear a package for this channel",
                rf"approve((?:[\s,]+{_VERSION})++)",
                partial(approve, own),
                for_approvers=True,
            ),
            Verb("packages", "list what was approved, held or stopped here", "packages", partial(packages, own)),
        ],
        actions=kinds(own, ClearPackages),
        registry_guards=[partial(guard, own)],
        recalls=[partial(recalled, own)],
        command_checks=[InstallCheck(own)],
        text_vetters=[vet_instructions],
        listeners=[Listener(lambda _event, policy: policy.watch, partial(watch, own))],
        chores=[Chore(3600, partial(recheck_watch_list, own)), Chore(3600, partial(recheck_served, own))],
    )
