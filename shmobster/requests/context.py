"""Who is asking, where, and under which settings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Person, Place
from shmobster.conversation.message import Message
from shmobster.errors import SettingsError
from shmobster.gate.judge import Gate
from shmobster.outbox import Outbox
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.store.database import Store
from shmobster.store.ledger import Entry, Ledger
from shmobster.waterfall.waterfall import Waterfall

if TYPE_CHECKING:
    from shmobster.requests.action import Action
    from shmobster.requests.desk import Desk


@dataclass
class Services:
    """The parts that last as long as the process."""

    settings: LiveSettings
    store: Store
    ledger: Ledger
    outbox: Outbox
    sandbox: Sandbox
    waterfall: Waterfall
    desk: Desk
    gate_problem: str = ""  # why the newest rules are not in force
    _gate: tuple[Config, Gate] | None = None

    @property
    def gate(self) -> Gate:
        config = self.settings.config
        if self._gate is None or self._gate[0] is not config:
            try:
                self._gate, self.gate_problem = (config, Gate(config)), ""
            except SettingsError as error:
                if self._gate is None:
                    raise
                self._gate, self.gate_problem = (config, self._gate[1]), str(error)
        return self._gate[1]


@dataclass(frozen=True)
class Context:
    services: Services
    key: str  # names this piece of work. After a crash it is done again under the same key, and not repeated
    place: Place
    asker: Person
    origin: str  # the key of the mention that began the work
    by_model: bool = False
    approver: Person | None = None  # set while an approved action runs
    request_id: str = ""  # likewise
    ahead: tuple[Action, ...] = ()  # while assessing: what comes before this on a shared card
    hold: str = ""  # while assessing: why a change that the policy would let run must wait
    progress: Progress = lambda _text: None

    @property
    def config(self) -> Config:
        return self.services.settings.config

    @property
    def policy(self) -> Policy:
        return self.services.settings.policy(self.place.channel)

    @property
    def terms(self) -> str:
        """Everything in the settings that an approval depends on."""
        return f"{self.policy.digest} {self.config.sandbox}"

    def conceal(self, text: str) -> str:
        """As a command's output is shown: without secrets, or this machine's names and paths."""
        return self.services.sandbox.conceal(text, self.policy)

    def explain(self, error: Exception) -> str:
        return self.conceal(str(error))

    def within(self, name: object) -> Context:
        return replace(self, key=f"{self.key}/{name}")

    async def say(self, message: Message, name: str = "reply") -> str:
        """Post in the thread, once for each `name`."""
        return await self.services.outbox.send(self.place, message, f"{self.key}/{name}")

    def record(self, event: str, kind: str, what: str, outcome: str = "", *, user: str = "") -> None:
        entry = Entry(self.place, user or self.asker.id, event, kind, what, outcome, self.request_id, self.origin)
        self.services.ledger.record(entry)
