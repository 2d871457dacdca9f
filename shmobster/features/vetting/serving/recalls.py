"""Looks again at what each channel has installed, since malware is often reported only days later."""

import contextlib

from shmobster.conversation.incoming import Place
from shmobster.conversation.message import Text
from shmobster.errors import DoorError
from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.checks import Checks, open_client
from shmobster.features.vetting.findings import Level, worst
from shmobster.features.vetting.memory import Memory
from shmobster.features.vetting.package import from_exact
from shmobster.features.vetting.report import Report
from shmobster.features.vetting.services import VettingServices
from shmobster.settings.hosts import Hosts

_ADVICE = (
    "The caches and `setup` results that may hold it are no longer used, nor is an MCP server that has it. Remove it "
    "from where it is installed, discard the drafts that have it, and replace any credential that it could have read."
)


async def recall_malware(channel: str, services: VettingServices) -> None:
    """Tell the channel of each package that it was served and that has since been reported."""
    store, outbox = services.store, services.outbox
    memory = Memory(store, channel, outbox.door_name)
    async with open_client(services.settings.config, Hosts(), Cache(store)) as client:
        served = [(from_exact(exact), source) for exact, source in memory.served()]
        every = await Checks(client, None, store.clock()).advisories_only(served)
    for vetted in (vetted for vetted in every if worst(vetted.findings) is Level.STOP):
        news = f"A package that was installed here has been reported. {Report([vetted]).headline}. {_ADVICE}"
        with contextlib.suppress(DoorError):
            await outbox.send(Place(channel), [Text(news)], f"recalled:{channel}:{vetted.exact}")
        memory.note([vetted])
