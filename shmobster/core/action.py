"""What every kind of action provides. A kind is a frozen dataclass, so that a parked one can be stored."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from shmobster.call import Call
from shmobster.conversation.message import Message, Part, Text
from shmobster.core.labels import labelled
from shmobster.core.options import Option
from shmobster.gate.verdict import Verdict
from shmobster.grant import Grant
from shmobster.store.ledger import Status

S = TypeVar("S")


@dataclass(frozen=True)
class Outcome:
    """How an action ended."""

    status: Status
    headline: str  # one line, for the ledger and the card
    body: str = ""  # output, for the model and the thread
    notes: tuple[str, ...] = ()  # facts from code
    posted: bool = False  # the action has shown the thread this itself
    work_order: bool = False  # the model should act on this, even if a person asked for the action
    label: str = ""  # if set, the model gets the body under this label, as a stranger's words

    @property
    def recorded(self) -> str:
        """As the ledger holds it."""
        return self.headline if self.status is Status.DONE else f"{self.status.capitalize()}: {self.headline}"

    @property
    def text(self) -> str:
        """As the model reads it. The facts come first, where no output can imitate them."""
        output = [labelled(self.label, self.body)] if self.label else ["Output:", self.body]
        return "\n".join([self.headline, *self.notes, *(output if self.body else [])])


INTERRUPTED = Outcome(
    Status.UNKNOWN, "The bot was interrupted while this ran, so its outcome is unknown. It will not be run again."
)


@dataclass(frozen=True)
class Assessment:
    """An action with its verdict."""

    action: "Action[Any]"  # exactly as it will run: with versions pinned, and digests of what must not change
    verdict: Verdict
    shown: tuple[Part, ...] = ()  # all that an approver must see
    announce: bool = False  # if refused, the thread is shown this too, and not only the model
    options: tuple[Option, ...] = ()  # what an approver may add, if it waits
    purpose: str = ""  # why the model wants it, in the model's own words


class Action(ABC, Generic[S]):
    """Something that may need a person. `S` is the services that its feature gives it."""

    kind: ClassVar[str]  # its name in the store and the ledger
    version: ClassVar[int] = 1  # raise it when the fields or their meaning change: older open cards are then void
    trusted_only: ClassVar[bool] = False  # a channel's own approvers are not enough
    shares_card: ClassVar[bool] = False  # with other such actions from the same step
    reports_back: ClassVar[bool] = True  # if the model asked, a decision starts a turn
    buttons: ClassVar[tuple[str, ...]] = ("Approve", "Deny", "Preview")

    @property
    @abstractmethod
    def summary(self) -> str:
        """What it is, for the ledger and for lists."""

    def can_follow(self, earlier: "Action[Any]") -> bool:
        """Whether its card would be true while that change, which comes before it, has yet to run."""
        return True

    @abstractmethod
    async def assess(self, call: Call, services: S, ahead: Sequence["Action[Any]"]) -> Assessment:
        """Decide whether it runs, waits or is refused. Changes nothing. `ahead` comes before it on a shared card."""

    @abstractmethod
    async def perform(self, call: Call, services: S, grant: Grant) -> Outcome:
        """Do it, with no more than the grant."""

    async def bind(self, call: Call, services: S, assessed: Assessment, ahead: Sequence["Action[Any]"]) -> Assessment:
        """Once it is sure to wait: add what only a card needs, and what `recheck` will compare with."""
        return assessed

    async def recheck(self, call: Call, services: S) -> str | None:
        """Just before an approved run: what is no longer as the card showed it."""
        return None

    async def take_options(self, call: Call, services: S, grant: Grant) -> Grant:
        """Act on `call.chosen`, just before an approved run, and return the grant to run with.

        It is called only if an option was chosen, and may be called again after a crash.
        """
        return grant

    async def preview(self, call: Call, services: S) -> Message:
        """What it would do, found without doing it."""
        return [Text("The card already shows all that this would change.")]

    async def recover(self, call: Call, services: S, grant: Grant) -> Outcome:
        """The bot died while this ran. Only a kind that can tell what was done may finish the rest."""
        return INTERRUPTED


@dataclass(frozen=True)
class ActionKind:
    """A kind of action, with the services that its methods are given."""

    action: type[Action[Any]]
    services: object


def kinds(services: S, *actions: type[Action[S]]) -> list[ActionKind]:
    """For a feature's list of actions."""
    return [ActionKind(action, services) for action in actions]
