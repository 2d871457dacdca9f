"""Sending and reading single Slack messages."""

import math
from collections.abc import Awaitable, Callable

from shmobster.conversation.incoming import Place
from shmobster.doors.slack import events
from shmobster.doors.slack.api import Api, RefusedError
from shmobster.doors.slack.pages import Page
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError

INERT = {"unfurl_links": False, "unfurl_media": False, "parse": "none", "link_names": False, "mrkdwn": False}
_PAGE_SIZE = 999
_MAX_CHANNELS = 5_000


async def post(api: Api, place: Place, page: Page, key: str, number: int) -> str:
    """Returns the message's ts."""

    async def took_effect() -> Json | None:
        ts = (await already_sent(api, place, key)).get(number)
        return {"ts": ts} if ts else None

    arguments = addressed(place) | {"metadata": events.metadata(key, number)}
    return str((await _show(api, "chat.postMessage", arguments, page, took_effect))["ts"])


async def update(api: Api, place: Place, ts: str, page: Page) -> None:
    """Replace what a message shows."""
    await _show(api, "chat.update", {"channel": place.channel, "ts": ts}, page)


async def whisper(api: Api, place: Place, user: str, page: Page) -> None:
    """Show a page to one user only."""
    # Slack shows nobody a private message in a thread that has no reply yet.
    if place.thread and not await _has_replies(api, place):
        place = Place(place.channel)
    await _show(api, "chat.postEphemeral", addressed(place) | {"user": user}, page)


async def delete(api: Api, place: Place, ts: str) -> None:
    """Remove one of the bot's messages."""
    await api.call("chat.delete", {"channel": place.channel, "ts": ts})


def addressed(place: Place) -> Json:
    """The arguments that put a post in this place."""
    return {"channel": place.channel, "thread_ts": place.thread}


async def recent(api: Api, place: Place) -> list[Json]:
    """Where to look for something whose delivery is in doubt. If the bot may not look, it is sent again."""
    try:
        return await (replies(api, place) if place.thread else history(api, place.channel, 200))
    except RefusedError:
        return []


async def already_sent(api: Api, place: Place, key: str) -> dict[int, str]:
    """The ts of each page that is there under this key."""
    found = await recent(api, place)
    me = await api.me()
    marks = ((events.sent_as(message, me), message["ts"]) for message in found)
    return {int(mark.get("page", 0)): ts for mark, ts in marks if mark.get("key") == key}


async def replies(api: Api, place: Place, after: str = "", before: str = "", timeout: float = math.inf) -> list[Json]:
    """A thread's messages between two ids, oldest first."""
    arguments = {"channel": place.channel, "ts": place.thread, "oldest": after, "latest": before}
    found = await _read(api, "conversations.replies", arguments, math.inf, timeout)
    # Slack puts the root on every page, whatever `oldest` says.
    by_ts = {message["ts"]: message for message in found}
    return [message for ts, message in by_ts.items() if ts > after and (not before or ts < before)]


async def one(api: Api, place: Place, ts: str, timeout: float) -> Json:
    """One message of a thread, as it is now."""
    nearby = await replies(api, place, f"{float(ts) - 1:.6f}", f"{float(ts) + 1:.6f}", timeout)
    if found := next((message for message in nearby if message["ts"] == ts), None):
        return found
    raise DoorError("It has been deleted.")


async def history(api: Api, channel: str, limit: int, before: str = "", timeout: float = math.inf) -> list[Json]:
    """A channel's newest top-level messages, oldest first."""
    found = await _read(api, "conversations.history", {"channel": channel, "latest": before}, limit, timeout)
    return found[:limit][::-1]


async def permalink(api: Api, channel: str, reference: str, timeout: float) -> str:
    """The link to a message, or to the first of those that a reference names."""
    arguments = {"channel": channel, "message_ts": reference.partition(",")[0]}
    return str((await api.call("chat.getPermalink", arguments, timeout=timeout))["permalink"])


async def channels_of(api: Api, user: str, timeout: float) -> list[str]:
    """The channels and DMs that the bot is in. With a user, those that they share."""
    arguments = {"user": user, "types": "public_channel,private_channel,mpim,im", "exclude_archived": "true"}
    found = await _read(api, "users.conversations", arguments, _MAX_CHANNELS, timeout, "channels")
    return [channel["id"] for channel in found]


async def _has_replies(api: Api, place: Place) -> bool:
    try:
        found = await _read(api, "conversations.replies", {"channel": place.channel, "ts": place.thread}, 2, 3)
    except DoorError:
        return False
    return len(found) > 1


async def _read(
    api: Api, method: str, arguments: Json, wanted: float, timeout: float, kind: str = "messages"
) -> list[Json]:
    found: list[Json] = []
    cursor = None
    while cursor != "" and len(found) < wanted:
        paging = {"limit": min(_PAGE_SIZE, wanted - len(found)), "cursor": cursor, "include_all_metadata": "true"}
        answer = await api.call(method, arguments | paging, timeout=timeout)
        found += answer[kind]
        cursor = (answer.get("response_metadata") or {}).get("next_cursor") or ""
    return found


async def _show(
    api: Api,
    method: str,
    arguments: Json,
    page: Page,
    took_effect: Callable[[], Awaitable[Json | None]] | None = None,
) -> Json:
    # Only a post can be told not to unfurl, so nothing else holds links.
    forms = page.forms(rich=api.slack.rich_text, links=method == "chat.postMessage")
    form = next(forms)
    while True:
        try:
            return await api.call(method, arguments | INERT | form, took_effect=took_effect)
        except RefusedError as error:
            about_content = "block" in error.code or error.code in ("msg_too_long", "invalid_arguments")
            if not about_content or not (form := next(forms, {})):
                raise
