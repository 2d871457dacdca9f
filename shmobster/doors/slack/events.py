"""Slack's payloads as the core's events and posts."""

import re

from shmobster.conversation.incoming import Event, Kind, Person, Place, Post
from shmobster.doors.slack.api import Identity
from shmobster.doors.slack.attached import attachments, files_in, has_unfinished_files
from shmobster.doors.slack.decoding import block_text, decode, full_text, is_from_app, lacks_previews, typed_text
from shmobster.doors.slack.people import Profile
from shmobster.doors.slack.wire import Json, is_direct

_SPOKEN = (None, "file_share", "thread_broadcast", "bot_message", "me_message")  # the rest are edits and notices
_EDIT_SECONDS = 600
_WORDLESS = "(No words came with this mention. Look at what is attached, or at the thread.)"


def message_event(message: Json, me: Identity) -> Event | None:
    """A message as an event. None for one that is not worth handling."""
    if message.get("subtype") == "message_changed":
        return _edit_event(message, me)
    person = _author(message, me)
    if person is None or message.get("subtype") not in _SPOKEN:
        return None
    channel, ts, written = message["channel"], message["ts"], message.get("text") or ""
    # An edit has its original's key, so it counts only if it adds the mention. Old keys are forgotten in the end.
    if (edit := message.get("edited")) and float(edit.get("ts", "inf")) - float(ts) > _EDIT_SECONDS:
        return None
    place = Place(channel, message.get("thread_ts") or ts)
    direct = message.get("channel_type") == "im" or is_direct(channel)
    addressed = direct or message["type"] == "app_mention" or re.search(rf"<@{me.user}[|>]", written)
    text = typed_text(message, me.user, me.name) if addressed or not person.is_bot else full_text(message)
    if not text and (files_in(message) or (addressed and place.thread != ts)):  # a bare mention asks for help
        text = _WORDLESS
    return Event(
        f"{channel}:{ts}" if addressed else f"overheard:{channel}:{ts}",
        place,
        person,
        text,
        Kind.MENTION if addressed else Kind.OVERHEARD,
        ts,
        attachments(message),
        opens_thread=place.thread == ts,
        to_others=not addressed and bool(re.search("<@|<!subteam", written)),
        is_partial=lacks_previews(message) or has_unfinished_files(message),
    )


def stop_event(stopped: Json) -> Event:
    """A click on Slack's own stop button, as the verb `stop`."""
    place, user = Place(stopped["channel"], stopped.get("thread_ts") or ""), stopped["user"]
    return Event(f"click:{user}:{stopped['event_ts']}:stop", place, Person(user), "stop", Kind.CLICK)


def click_event(payload: Json) -> Event | None:
    """A click on a card's button, as the verb that it stands for."""
    action, where, user = payload["actions"][0], payload.get("container") or {}, payload["user"]["id"]
    message = payload.get("message") or {}
    channel = where.get("channel_id") or payload["channel"]["id"]
    thread = where.get("thread_ts") or message.get("thread_ts") or where.get("message_ts") or message["ts"]
    text = f"{str(action.get('action_id')).partition(':')[0]} {action.get('value') or ''}"
    if not re.fullmatch(r"[a-z]+ [\w-]+( [a-z]+ \S+)?", text):
        return None
    return Event(f"click:{user}:{action['action_ts']}:{text}", Place(channel, thread), Person(user), text, Kind.CLICK)


def post(message: Json, me: Identity, profile: Profile | None) -> Post:
    """A message that was read back. `profile` is its author's, if it has a user who is not the bot."""
    own = _is_own(message, me)
    return Post(
        message["ts"],
        me.name if own else profile.label if profile else _app_name(message),
        (block_text(message.get("blocks")) or decode(message.get("text") or "")) if own else full_text(message),
        is_from_app(message),
        own,
        sent_as(message, me).get("key", ""),
        attachments(message),
        message.get("user") or "",
        at=float(message["ts"]),
        edited="edited" in message,
        is_outsider=not own and (_is_foreign(message, me) or bool(profile and profile.is_outsider)),
    )


def metadata(key: str, page: int) -> Json:
    """What marks one of the bot's posts, so that `sent_as` can find it again."""
    return {"event_type": "shmobster_post", "event_payload": {"key": key, "page": page}}


def sent_as(message: Json, me: Identity) -> Json:
    """The key and page of one of the bot's own messages. Empty for anyone else's."""
    payload: Json = (message.get("metadata") or {}).get("event_payload") or {}
    return payload if _is_own(message, me) else {}


def _is_own(message: Json, me: Identity) -> bool:
    return message.get("user") == me.user or bool(me.bot and message.get("bot_id") == me.bot)


def _author(message: Json, me: Identity) -> Person | None:
    """None for the bot's own message, or nobody's."""
    author = message.get("user") or message.get("bot_id")
    if not author or _is_own(message, me):
        return None
    app_ids = tuple(filter(None, [message.get("bot_id"), message.get("app_id")]))
    return Person(author, is_from_app(message), is_outsider=_is_foreign(message, me), app_ids=app_ids)


def _is_foreign(message: Json, me: Identity) -> bool:
    """Whether the message itself shows that it comes from another company."""
    team = message.get("user_team") or message.get("team") or (message.get("bot_profile") or {}).get("team_id")
    if me.enterprise and message.get("user"):  # a colleague may be in another of its workspaces: the profile tells
        return False
    return bool(me.team and team and team not in (me.team, me.enterprise))


def _edit_event(change: Json, me: Identity) -> Event | None:
    message, channel = change.get("message") or {}, change["channel"]
    if (person := _author(message, me)) is None:
        return None
    place = Place(channel, message.get("thread_ts") or message["ts"])
    return Event(f"edited:{channel}:{change['ts']}", place, person, "", Kind.EDITED, message["ts"])


def _app_name(message: Json) -> str:
    name = message.get("username") or (message.get("bot_profile") or {}).get("name") or "an app"
    return f"{name} ({message['bot_id']})" if message.get("bot_id") else str(name)
