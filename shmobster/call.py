"""Who is asking, where, and under which settings."""

from dataclasses import dataclass, replace

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Person, Place
from shmobster.settings.config import Config
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy


@dataclass(frozen=True)
class Call:
    """One piece of work. It is a plain record, and leads to no service."""

    key: str  # after a crash the work is done again under the same key, and so is not repeated
    place: Place
    asker: Person
    origin: str  # the key of the mention that began the work
    config: Config
    policy: Policy
    by_model: bool = False
    approver: Person | None = None  # set while an approved action runs
    request_id: str = ""  # likewise
    progress: Progress = lambda _text: None
    chosen: tuple[str, ...] = ()  # while an approved action runs: the phrases of its options that were chosen

    @property
    def policy_digest(self) -> str:
        """Everything in the settings that an approval depends on."""
        return f"{self.policy.digest} {self.config.sandbox}"

    @property
    def is_unattended(self) -> bool:
        """Whether an alert or a schedule began it. An app listed under `alerts` counts even if it mentions the bot."""
        return self.asker.is_unattended or self.policy.alert_from(self.asker) is not None

    def within(self, name: object) -> "Call":
        """The call for one part of this work."""
        return replace(self, key=f"{self.key}/{name}")

    def under(self, settings: LiveSettings) -> "Call":
        """The same call, under the settings that are in force now."""
        config, policy = settings.config, settings.policy(self.place.channel)
        return self if config is self.config and policy is self.policy else replace(self, config=config, policy=policy)
