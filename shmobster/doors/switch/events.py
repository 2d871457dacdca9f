"""Turns Switch's messages into events and posts."""

import re
from collections.abc import Iterable
from urllib.parse import urlencode

from shmobster.conversation.incoming import Attachment, Event, Kind, Place, Post
from shmobster.doors.switch.people import Roster, SwitchDirectory
from shmobster.doors.switch.rendering import as_typed
from shmobster.doors.switch.wire import NAME, Entry, File, Said, channel_of

_MENTION = re.compile(r"(?<![\w`])@[\w.-]+")
_FIRST_MENTION = re.compile(r"\s*([*~]*)@([\w.-]*\w)\1[.,:]?(?=\s|\Z)")


def event(room: str, said: Said, roster: Roster, directory: SwitchDirectory) -> Event:
    """A message as an event. Whether it is for the bot is Switch's verdict, which applies its own addressing policy."""
    body = _without_address(said.body, directory.own_name.lower(), roster) if said.addressed else said.body
    return Event(
        key=f"{NAME}:{room}:{said.message_id}",
        place=Place(channel_of(room), said.thread_id or said.message_id),
        person=directory.person(room, said.sender, said.sender_name, said.sender_kind),
        text=as_typed(body).strip(),
        kind=Kind.MENTION if said.addressed else Kind.OVERHEARD,
        ts=said.message_id,
        attachments=_attachments(room, said.attachments),
        opens_thread=not said.thread_id,
        to_others=not said.addressed and bool(_MENTION.search(said.body)),
    )


def post(room: str, entry: Entry, key: str, directory: SwitchDirectory) -> Post:
    """An entry of a room's history as a post. It has a `key` if the bot sent it."""
    person = directory.person(room, entry.sender or "", entry.sender_name or "")
    return Post(
        ts=entry.id,
        speaker=f"{entry.sender_name} ({person.id})",
        text=as_typed(entry.body or ""),
        is_bot=person.is_bot or bool(key),
        is_own=bool(key),
        key=key,
        attachments=_attachments(room, entry.attachments),
        author=person.id,
        at=(entry.timestamp or 0) / 1000,
        is_outsider=person.is_outsider and not key,
    )


def messages(entries: Iterable[Entry]) -> list[Entry]:
    """The entries that are messages, oldest first."""
    found = (entry for entry in entries if entry.kind == "message" and entry.sender)
    return sorted(found, key=lambda entry: entry.timestamp or 0)


def _without_address(body: str, own_name: str, roster: Roster) -> str:
    """Drop the mentions that open a message, or the bot's name from its end.

    One that names no participant is the bot's alias, its role, or the bridge's own account.
    """
    others, rest = (roster.agents | roster.people) - {own_name}, body
    while (first := _FIRST_MENTION.match(rest)) and first[2].lower() not in others:
        rest = rest[first.end() :]
    *before, last = rest.rsplit(maxsplit=1) or [""]
    return "".join(before) if rest == body and last.lower() == f"@{own_name}" else rest


def _attachments(room: str, files: Iterable[File]) -> tuple[Attachment, ...]:
    """Each URL is a path under the agent's own, so the key can go nowhere but to Switch."""
    return tuple(
        Attachment(file.filename, file.mimetype, file.size, f"rooms/{room}/media?{urlencode({'mxc': file.mxc})}")
        for file in files
    )
