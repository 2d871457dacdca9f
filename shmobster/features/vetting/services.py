"""The services that vetting is given. The checks themselves load on first use, so that the bot starts fast."""

from dataclasses import dataclass

from shmobster.core.outbox import Outbox
from shmobster.gate.gate import Gate
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger


@dataclass(frozen=True)
class VettingServices:
    """What vetting for a channel takes."""

    settings: LiveSettings
    store: Store
    ledger: Ledger
    outbox: Outbox
    gate: Gate
    workspace: Workspace
