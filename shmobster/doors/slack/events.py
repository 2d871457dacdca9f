"""Slack's payloads as the core's events and posts."""

import re

from shmobster.conversation.incoming import Attachment, Event, Kind, Person, Place, Post
from shmobster.doors.slack.api import Identity
from shmobster.doors.slack.decoding import block_text, decode, full_text, is_from_app, typed_text
from shmobster.doors.slack.wire import Json

_SPOKEN = (None, "file_share", "thread_broadcast", "bot_message", "me_message")  # the rest are edits and notices
_EDIT_SECONDS = 600
_WORDLESS = "(No words came with this mention. Look at what is attached, or at the thread.)"


def message_event(message: Json, me: Identity) -> Event | None:
    """None for a message that is not worth handling."""
    author = message.get("user") or message.get("bot_id")
    if not author or message.get("subtype") not in _SPOKEN or _is_own(message, me):
        return None
    channel, ts = message["channel"], message["ts"]
    # An edit has its original's key, so it counts only if it adds the mention. Old keys are forgotten in the end.
    if (edit := message.get("edited")) and float(edit.get("ts", "inf")) - float(ts) > _EDIT_SECONDS:
        return None
    place, person = Place(channel, message.get("thread_ts") or ts), Person(author, is_bot=is_from_app(message))
    direct = message.get("channel_type") == "im" or channel.startswith("D")
    mentioned = message["type"] == "app_mention" or re.search(rf"<@{me.user}[|>]", message.get("text") or "")
    if direct or mentioned:
        key, kind, text = f"{channel}:{ts}", Kind.MENTION, typed_text(message, me.user, me.name)
        if not text and (message.get("files") or place.thread != ts):  # else it asks for help
            text = _WORDLESS
    else:
        key, kind, text = f"overheard:{channel}:{ts}", Kind.OVERHEARD, full_text(message)
    return Event(key, place, person, text, kind, ts, _attachments(message))


def click_event(payload: Json) -> Event | None:
    action, where, user = payload["actions"][0], payload.get("container") or {}, payload["user"]["id"]
    message = payload.get("message") or {}
    channel = where.get("channel_id") or payload["channel"]["id"]
    thread = where.get("thread_ts") or message.get("thread_ts") or where.get("message_ts") or message["ts"]
    text = f"{str(action.get('action_id')).partition(':')[0]} {action.get('value') or ''}"
    if not re.fullmatch(r"[a-z]+ [\w-]+( [a-z]+ \S+)?", text):
        return None
    return Event(f"click:{user}:{action['action_ts']}:{text}", Place(channel, thread), Person(user), text, Kind.CLICK)


def post(message: Json, me: Identity, speaker: str) -> Post:
    own = _is_own(message, me)
    text = (block_text(message.get("blocks")) or decode(message.get("text") or "")) if own else full_text(message)
    key = sent_as(message, me).get("key", "")
    author = message.get("user") or ""
    return Post(message["ts"], speaker, text, is_from_app(message), own, key, _attachments(message), author)


def metadata(key: str, page: int) -> Json:
    return {"event_type": "shmobster_post", "event_payload": {"key": key, "page": page}}


def sent_as(message: Json, me: Identity) -> Json:
    """The key and page of one of the bot's own messages. Empty for anyone else's."""
    payload: Json = (message.get("metadata") or {}).get("event_payload") or {}
    return payload if _is_own(message, me) else {}


def _is_own(message: Json, me: Identity) -> bool:
    return message.get("user") == me.user or bool(me.bot and message.get("bot_id") == me.bot)


def _attachments(message: Json) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            file.get("name") or file.get("title") or file.get("id") or "a file",
            file.get("mimetype") or "",
            file.get("size") or 0,
            "" if file.get("is_external") else file.get("url_private_download") or file.get("url_private") or "",
        )
        for file in message.get("files") or ()
    )
