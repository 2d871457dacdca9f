"""What a door hands to the core."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Place:
    channel: str
    thread: str = ""  # empty: the channel itself


@dataclass(frozen=True)
class Person:
    id: str
    is_bot: bool = False
    at_keyboard: bool = False  # at this machine's terminal, and so trusted


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    size: int
    url: str


class Kind(StrEnum):
    MENTION = "mention"
    CLICK = "click"  # a button; its text is the verb that it stands for
    OVERHEARD = "overheard"  # said in a channel, but not to the bot
    DECISION = "decision"  # made by the core, to carry a request's result to the model


@dataclass(frozen=True)
class Event:
    key: str  # the same for every delivery of one message
    place: Place
    person: Person
    text: str
    kind: Kind = Kind.MENTION
    ts: str = ""  # orders it among the thread's posts
    attachments: tuple[Attachment, ...] = ()
    origin: str = ""  # for a decision: the key of the mention that began the work
    refusal: str = ""  # set by the core if the event is past a limit


@dataclass(frozen=True)
class Post:
    """A message that is already in a thread or a channel."""

    ts: str
    speaker: str
    text: str
    is_bot: bool = False
    is_own: bool = False
    key: str = ""  # for the bot's own posts: the key that it was sent under
    attachments: tuple[Attachment, ...] = ()
    author: str = ""  # a user's id
