"""The gate's answer, for every kind of action."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from shmobster.grant import Grant
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


class Decision(IntEnum):
    """Ordered, so that combining verdicts is `max`."""

    RUN = 0
    PARK = 1
    REFUSE = 2


class Drafting(Enum):
    """Where a thread's changes go."""

    NO = auto()  # to the channel's directory
    ASKS = auto()  # to its draft, where each waits as it would in the directory
    RUNS = auto()  # to its draft, with no card
    STARTS = auto()  # likewise, but the first one has yet to make the draft

    @classmethod
    def of(cls, config: Config, policy: Policy, allowed: bool | None = None) -> "Drafting":
        """`allowed` tells whether an approver let the thread's draft run, and is None if it has no draft."""
        if not config.confined:
            return cls.NO
        if allowed is None:
            return cls.STARTS if policy.mode == "draft" else cls.NO
        return cls.RUNS if allowed or policy.mode in ("draft", "free") else cls.ASKS

    @property
    def needs_no_card(self) -> bool:
        """Whether a change that stays in the draft runs at once."""
        return self in (Drafting.RUNS, Drafting.STARTS)


@dataclass(frozen=True)
class Verdict:
    """Whether an action runs, waits or is refused, why, and with what."""

    decision: Decision
    reason: str
    grant: Grant = Grant()  # noqa: RUF009  (what it runs with: at once, or when approved)
    changes: bool = True  # False only for a proven read, which is safe to run again after a crash
    notes: tuple[str, ...] = ()  # facts that go with the result
    places: tuple[str, ...] = ()  # the repos and hosts that a command was found to be aimed at
    is_evident: bool = False  # what the card shows is itself why it waits, so the card leaves the reason out
    is_firm: bool = False  # it waits for a cause that no `allow` pattern would remove
