"""What every kind of action provides. A kind is a frozen dataclass, so that a parked one can be stored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from shmobster.conversation.message import Message, Part, Text
from shmobster.gate.verdict import Verdict
from shmobster.grant import Grant
from shmobster.requests.context import Context


class Status(StrEnum):
    DONE = "done"
    FAILED = "failed"
    REFUSED = "refused"
    WAITING = "waiting"
    UNKNOWN = "unknown"  # it was cut short, so it may have done part of its work


@dataclass(frozen=True)
class Outcome:
    status: Status
    headline: str  # one line, for the ledger and the card
    body: str = ""  # output, for the model and the thread
    notes: tuple[str, ...] = ()  # facts from code
    posted: bool = False  # the action has shown the thread this itself
    work_order: bool = False  # the model should act on this, even if a person asked for the action

    @property
    def recorded(self) -> str:
        """As the ledger holds it."""
        return self.headline if self.status is Status.DONE else f"{self.status.capitalize()}: {self.headline}"

    @property
    def text(self) -> str:
        """As the model reads it. The facts come first, where no output can imitate them."""
        return "\n".join([self.headline, *self.notes, *(["Output:", self.body] if self.body else [])])


@dataclass(frozen=True)
class Assessment:
    action: "Action"  # exactly as it will run: with versions pinned, and digests of what must not change
    verdict: Verdict
    shown: tuple[Part, ...] = ()  # all that an approver must see
    announce: bool = False  # if refused, the thread is shown this too, and not only the model


class Action(ABC):
    kind: ClassVar[str]  # its name in the store and the ledger
    trusted_only: ClassVar[bool] = False  # a channel's own approvers are not enough
    shares_card: ClassVar[bool] = False  # with other such actions from the same step
    reports_back: ClassVar[bool] = True  # if the model asked, a decision starts a turn
    buttons: ClassVar[tuple[str, ...]] = ("Approve", "Deny", "Preview")

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it is, for the ledger and for lists."""

    @abstractmethod
    async def assess(self, context: Context) -> Assessment:
        """Decide whether it runs, waits or is refused. Changes nothing."""

    @abstractmethod
    async def perform(self, context: Context, grant: Grant) -> Outcome: ...

    async def recheck(self, context: Context) -> str | None:
        """Just before an approved run: what is no longer as the card showed it."""
        return None

    async def preview(self, context: Context) -> Message:
        return [Text("The card already shows all that this would change.")]

    async def recover(self, context: Context, grant: Grant) -> Outcome:
        """The bot died while this ran. Only a kind that can tell what was done may finish the rest."""
        return Outcome(
            Status.UNKNOWN,
            "The bot was interrupted while this ran, so its outcome is unknown. It will not be run again.",
        )
