"""What a feature adds to the bot, and the services that it may ask for."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, fields

from anyio.abc import TaskGroup

from shmobster.call import Call
from shmobster.conversation.incoming import Attachment, Event, Place
from shmobster.core.action import ActionKind
from shmobster.core.approvals.approvals import Approvals, BeforeActions
from shmobster.core.command_check import CommandCheck
from shmobster.core.command_host import CommandHost
from shmobster.core.drafts import Drafts
from shmobster.core.outbox import Outbox
from shmobster.core.reference import AttachedFile, Reference, VettedText
from shmobster.core.setups import Setups
from shmobster.core.tool import Tool
from shmobster.core.verb import Verb
from shmobster.core.work import Work
from shmobster.gate.gate import Gate
from shmobster.sandbox.workspace import BeforeChange, JobFilter, Recalls, RegistryGuard, Workspace
from shmobster.settings.config import Config
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger
from shmobster.waterfall.waterfall import Waterfall


@dataclass(frozen=True)
class Chore:
    """Something that the bot does unasked, again and again."""

    seconds: float  # between runs
    run: Callable[[], Awaitable[None]]
    at_start: bool = False  # otherwise its first run leaves the start to the first answers
    per_door: bool = True  # False for what concerns the whole process, which only the first door's bot then does


@dataclass(frozen=True)
class Check:
    """One subject of `shmobster doctor`."""

    subject: str
    problems: Callable[[], Awaitable[list[str] | None]]  # each with its fix; None if the subject is not in use


@dataclass(frozen=True)
class Listener:
    """Hears messages that are not addressed to the bot."""

    wants: Callable[[Event, Policy], bool]
    handle: Callable[[Event, Call], Awaitable[None]]


@dataclass(frozen=True)
class Feature:
    """The lists that a feature adds to. The bot holds one more, which is the sum of them all."""

    tools: list[Tool] = field(default_factory=list)
    # Tools that are known only once the call is: an outside agent's, or a server's.
    tool_sources: list[Callable[[Call], Awaitable[list[Tool]]]] = field(default_factory=list)
    # Further names that a policy may list under `tools`.
    options: list[Callable[[Config], list[str]]] = field(default_factory=list)
    verbs: list[Verb] = field(default_factory=list)
    actions: list[ActionKind] = field(default_factory=list)
    chores: list[Chore] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    listeners: list[Listener] = field(default_factory=list)
    command_checks: list[CommandCheck] = field(default_factory=list)
    command_hosts: list[CommandHost] = field(default_factory=list)  # at most one feature has one
    # Each gives a line about a channel, for `status`.
    status: list[Callable[[str], str]] = field(default_factory=list)
    # Each may alter the jobs of a thread: where they start, and what they see.
    job_filters: list[JobFilter] = field(default_factory=list)
    # Awaited before a thread's actions are assessed. Each may settle where the thread works.
    before_actions: list[BeforeActions] = field(default_factory=list)
    # Awaited before a thread's files are changed. Each returns notes for the result, or raises ActionError.
    before_change: list[BeforeChange] = field(default_factory=list)
    # Runs every job that could install from a registry, whoever starts it. Exactly one feature has one.
    registry_guards: list[RegistryGuard] = field(default_factory=list)
    # Given a channel, each lists the packages that were reported as malware after it had installed them.
    recalls: list[Recalls] = field(default_factory=list)
    # Asked before each turn. The model gets those that say something new.
    references: list[Callable[[Event, Call], Awaitable[list[Reference]]]] = field(default_factory=list)
    # Saves a turn's attachments, and says of each what the model is shown.
    attachment_keepers: list[Callable[[Call, Sequence[Attachment]], Awaitable[list[AttachedFile]]]] = field(
        default_factory=list
    )
    # Given the name and the text of instructions that an outsider may have written. Each blocks.
    text_vetters: list[Callable[[str, str], VettedText]] = field(default_factory=list)
    # Why the model's changes in a thread wait, whatever the policy allows. Empty if they need not.
    holds: list[Callable[[Call], str]] = field(default_factory=list)
    # Given the answer when a turn has ended, perhaps twice after a crash.
    after_turn: list[Callable[[Event, Call, str], Awaitable[None]]] = field(default_factory=list)
    # Given a person's id and the threads that they spoke in, each erases what its feature keeps of them.
    # It may return notes on what it had to keep.
    erasers: list[Callable[[str, list[Place]], Awaitable[list[str] | None]]] = field(default_factory=list)

    def include(self, other: "Feature") -> None:
        """Add all of another feature's entries."""
        for one in fields(self):
            getattr(self, one.name).extend(getattr(other, one.name))

    def unknown_options(self, config: Config, policy: Policy) -> list[str]:
        """A problem for each name in the policy's `tools` that nothing answers to."""
        known = {tool.option for tool in self.tools if tool.option}
        known.update(name for names in self.options for name in names(config))
        choices = ", ".join(sorted(known))
        return [f"`tools` names {name!r}. The choices are {choices}." for name in policy.tools if name not in known]


@dataclass(frozen=True)
class Services:
    """Handed to each feature's `build`, which keeps only those that it needs and starts nothing."""

    settings: LiveSettings
    store: Store
    ledger: Ledger
    outbox: Outbox
    gate: Gate
    workspace: Workspace
    waterfall: Waterfall
    approvals: Approvals
    work: Work
    tasks: TaskGroup  # lasts as long as the bot
    features: Feature  # complete only once every feature is built
    drafts: Drafts
    setups: Setups
