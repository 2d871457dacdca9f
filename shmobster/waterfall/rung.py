"""One rung at work: its accounts, its client, and what it has done since the bot started."""

from collections import Counter
from dataclasses import dataclass, field

import anyio

from shmobster.settings.vendor import Vendor
from shmobster.store.database import Store
from shmobster.waterfall.client import VendorClient
from shmobster.waterfall.health import Health


@dataclass
class Counters:
    """A rung's totals since the bot started."""

    vendor: str
    ready: bool = True
    answers: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float = 0.0


@dataclass(eq=False)
class RungAccount:
    """One key or region of a rung. Each rests by itself."""

    rung: "Rung"
    index: int
    name: str
    health: Health


class Rung:
    """The state that lasts for as long as a vendor's settings stay the same."""

    def __init__(self, vendor: Vendor, store: Store, counters: Counters) -> None:
        self.vendor, self.counters, self._store = vendor, counters, store
        self.accounts = [
            RungAccount(self, index, account.name, Health(account, store))
            for index, account in enumerate(vendor.each_account())
        ]
        self.client: VendorClient | None = None
        self._building = anyio.Lock()

    async def connect(self) -> VendorClient:
        """Return the client, built on first use. Raises CallError, which is not kept, since a login may mend it."""
        if self.client:
            return self.client
        async with self._building:
            self.client = self.client or await anyio.to_thread.run_sync(
                VendorClient, self.vendor, self._store.redactor, self._store.clock, abandon_on_cancel=True
            )
        return self.client
