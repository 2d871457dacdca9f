"""What a door hands to the core."""

from dataclasses import dataclass
from enum import StrEnum


def door_of(channel: str) -> str:
    """The door that serves a channel of the settings. Every door but Slack starts its ids with its name and a colon."""
    return channel.partition(":")[0] if ":" in channel else "slack"


@dataclass(frozen=True)
class Place:
    """A channel, or a thread in it. Like every id here, these mean something only to their door."""

    channel: str
    thread: str = ""  # empty: the channel itself


@dataclass(frozen=True)
class Person:
    """Whoever spoke or clicked."""

    id: str
    is_bot: bool = False
    at_keyboard: bool = False  # at this machine's terminal, and so trusted
    is_outsider: bool = False  # a guest, or from another company. For an asker it is settled before any work begins
    is_unattended: bool = False  # it stands for an alert or a schedule, so nobody watches what it asks for
    app_ids: tuple[str, ...] = ()  # for a bot: the other ids that it goes by, such as its app's


@dataclass(frozen=True)
class Attachment:
    """A file that came with a message."""

    name: str
    media_type: str
    size: int
    url: str


class Kind(StrEnum):
    """How an event came about."""

    MENTION = "mention"
    CLICK = "click"  # a button; its text is the verb that it stands for
    OVERHEARD = "overheard"  # said in a channel, but not to the bot
    EDITED = "edited"  # someone changed an earlier message. It has no text, and is never a request
    TRIGGERED = "triggered"  # by an alert or a schedule. Its text is a `$` command, or is labelled for the model
    DECISION = "decision"  # made by the core, to carry a request's result to the model


@dataclass(frozen=True)
class Event:
    """One thing for the bot to deal with."""

    key: str  # the same for every delivery of one message
    place: Place
    person: Person
    text: str
    kind: Kind = Kind.MENTION
    ts: str = ""  # the id of its message
    attachments: tuple[Attachment, ...] = ()
    origin: str = ""  # for a decision: the key of the mention that began the work
    refusal: str = ""  # the whole answer, if the event is past a limit or reached its door too late
    opens_thread: bool = False  # its message is the thread's first, so there is nothing earlier to read
    to_others: bool = False  # it is overheard, and mentions someone else
    is_partial: bool = False  # its door can add previews or files, through `Door.complete`


@dataclass(frozen=True)
class Post:
    """A message that is already in a thread or a channel."""

    ts: str  # its id
    speaker: str
    text: str
    is_bot: bool = False
    is_own: bool = False
    key: str = ""  # for the bot's own posts: the key that it was sent under
    attachments: tuple[Attachment, ...] = ()
    author: str = ""  # a user's id
    at: float = 0.0  # when it was posted, in seconds since 1970
    edited: bool = False
    is_outsider: bool = False  # by a guest, someone from another company, or someone who could not be looked up
