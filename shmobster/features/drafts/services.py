"""What this feature's actions are given."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shmobster.conversation.incoming import Place
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.command_host import CommandHost
from shmobster.core.drafts import Drafts
from shmobster.features.drafts.making import Maker
from shmobster.features.drafts.usage import Usage
from shmobster.gate.gate import Gate
from shmobster.sandbox.workspace import Workspace
from shmobster.store.database import Store


@dataclass(frozen=True)
class DraftServices:
    """What making, showing and applying a draft takes."""

    gate: Gate
    workspace: Workspace
    store: Store
    approvals: Approvals
    drafts: Drafts
    maker: Maker
    hosts: Sequence[CommandHost]
    usage: Usage

    def shelf(self, channel: str) -> Path:
        """Holds the contents of the changes that the channel's cards showed."""
        return self.drafts.home.channel_state(channel) / "parcels"

    def has_jobs(self, place: Place) -> bool:
        """Whether a background job is running in the thread."""
        return any(host.has_jobs(place) for host in self.hosts)
