"""The shapes that Switch sends, and how its ids are written in the settings and the store."""

import re
from dataclasses import dataclass, field
from typing import Any

from shmobster.errors import DoorError
from shmobster.settings.fields import SWITCH_ROOM

NAME = "switch"
_PREFIX = f"{NAME}:"


def channel_of(room: str) -> str:
    """A room as a channel. Its id becomes a folder's name, so an odd one is refused."""
    room_of(channel := _PREFIX + room)
    return channel


def room_of(channel: str) -> str:
    """The room that a channel's id stands for."""
    if not re.fullmatch(SWITCH_ROOM, channel):
        raise DoorError(f"{channel[:100]!r} is not a Switch room. One is written as `switch:` and the room's id.")
    return channel.removeprefix(_PREFIX)


def person_of(sender: str) -> str:
    """A sender as a person's id. It has no `@`, so that showing it can ping nobody."""
    return _PREFIX + sender.removeprefix("@")


@dataclass(frozen=True)
class Frame:
    """One thing that came down the stream. Only a room's events have a sequence number."""

    event: str
    data: dict[str, Any] = field(default_factory=dict)
    id: int | None = None


@dataclass(frozen=True)
class Greeting:
    """A stream's first frame. A server with no `generation` numbers its events anew whenever it starts."""

    agent_id: str
    cursor: int
    generation: int | str | None = None


@dataclass(frozen=True)
class File:
    """A pointer to an attachment."""

    filename: str
    mxc: str
    mimetype: str = ""
    size: int = 0


@dataclass(frozen=True)
class Said:
    """A message, as the stream gives it."""

    message_id: str
    sender: str
    sender_name: str
    body: str
    timestamp: int  # in milliseconds
    addressed: bool = False
    thread_id: str | None = None
    sender_kind: str | None = None
    attachments: tuple[File, ...] = ()


@dataclass(frozen=True)
class Delivery:
    """A message, with its room."""

    room_id: str
    payload: Said
    channel_type: str | None = None


@dataclass(frozen=True)
class Entry:
    """A message or a join, as a room's history gives it. It has no sender if it could not be fetched."""

    id: str
    kind: str = "message"
    sender: str | None = None
    sender_name: str | None = None
    body: str | None = None
    timestamp: int | None = None
    attachments: tuple[File, ...] = ()


@dataclass(frozen=True)
class Thread:
    """A top-level entry, and those of its replies that were reached."""

    root: Entry
    replies: tuple[Entry, ...] = ()


@dataclass(frozen=True)
class History:
    """A room's newest entries."""

    threads: tuple[Thread, ...]
    truncated: bool = False
    oldest_timestamp: int | None = None


@dataclass(frozen=True)
class Participant:
    """A person or an agent in a room."""

    type: str
    name: str
    agent_id: str | None = None


@dataclass(frozen=True)
class Room:
    """A room that the agent is in."""

    room_id: str
    name: str = ""
