"""Finds the messages that arrived while no socket was open. Slack itself sends one again for only five minutes."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

import anyio

from shmobster.conversation.connection import Receiver
from shmobster.conversation.incoming import Event, Kind, Place
from shmobster.doors.slack import events, messages
from shmobster.doors.slack.api import Api, Identity, RefusedError
from shmobster.doors.slack.socket import Socket
from shmobster.doors.slack.wire import Json, is_channel
from shmobster.errors import DoorError, StoreError
from shmobster.settings.live import LiveSettings

log = logging.getLogger(__name__)
WINDOW_SECONDS = 3_600  # an older request may no longer be what its asker wants
_MARK_SECONDS = 30
_LOOK_SECONDS = 0.5
_RETRY_SECONDS = 10
_READ_SECONDS = 120
_MAX_ROOTS = 200  # a channel's newest messages, whose threads are searched too
_MAX_OTHER_CHANNELS = 50  # DMs, and channels with no policy


async def keep_up(api: Api, socket: Socket, settings: LiveSettings, receiver: Receiver) -> None:
    """Catch up after the start and after each gap, and otherwise record that nothing is being missed."""
    gaps_filled, marked_at = -1, 0.0
    while True:
        now, gaps = time.time(), socket.gaps
        if socket.is_open() and (gaps != gaps_filled or now - marked_at > _MARK_SECONDS):
            try:
                if gaps != gaps_filled and (since := receiver.heard_until()) is not None:
                    await _catch_up(api, receiver, list(settings.policies), since)
                receiver.mark_heard(now)
                gaps_filled, marked_at = gaps, now
            except (DoorError, StoreError) as error:
                log.warning("Missed messages will be looked for again: %s", error)
                await anyio.sleep(_RETRY_SECONDS)
        await anyio.sleep(_LOOK_SECONDS)


async def _catch_up(api: Api, receiver: Receiver, with_policy: list[str], since: float) -> None:
    me, earliest = await api.me(), time.time() - WINDOW_SECONDS
    after, threads = str(int(max(since, earliest))), receiver.recent_threads()
    channels = [*(place.channel for place in threads), *with_policy, *await _joined_channels(api)]
    for channel in filter(is_channel, dict.fromkeys(channels)):
        known = (place.thread for place in threads if place.channel == channel)
        for event in _events(await _posted_after(api, channel, after, known), channel, me):
            receiver.accept(event)  # which knows the ones that it has had
    if since < earliest:
        away, window = (time.time() - since) / 3600, WINDOW_SECONDS // 60
        await receiver.tell_operator(
            f"I was cut off from Slack for {away:.1f} hours. I have taken up the mentions of the last {window} "
            "minutes. Anyone who asked earlier must ask again."
        )


def _events(posted: list[Json], channel: str, me: Identity) -> list[Event]:
    """What was overheard before a mention in its thread is left out: it is that mention's context, not a follow-up."""
    found: list[Event] = []
    asked_later: set[Place] = set()
    for message in reversed(posted):
        try:
            event = events.message_event(message | {"type": "message", "channel": channel}, me)
        except Exception:
            log.exception("Ignoring a missed message that could not be read")
            continue
        if event and (event.kind is Kind.MENTION or event.place not in asked_later):
            found.append(event)
        if event and event.kind is Kind.MENTION:
            asked_later.add(event.place)
    return found[::-1]


async def _joined_channels(api: Api) -> list[str]:
    with suppress(RefusedError):
        return (await messages.channels_of(api, "", _READ_SECONDS))[:_MAX_OTHER_CHANNELS]
    return []


async def _posted_after(api: Api, channel: str, after: str, known_threads: Iterable[str]) -> list[Json]:
    """The channel's messages and replies, oldest first. What the bot may not read is left out."""
    try:
        roots = await messages.history(api, channel, _MAX_ROOTS, timeout=_READ_SECONDS)
    except RefusedError as error:
        log.info("No catching up in %s: %s", channel, error)
        return []
    found = {root["ts"]: root for root in roots if root["ts"] > after}
    last_reply = {root["ts"]: root["latest_reply"] for root in roots if "latest_reply" in root}
    for thread in dict.fromkeys([*last_reply, *known_threads]):
        if thread not in last_reply or last_reply[thread] > after:
            with suppress(RefusedError):
                replies = await messages.replies(api, Place(channel, thread), after, timeout=_READ_SECONDS)
                found |= {reply["ts"]: reply for reply in replies}
    return [found[ts] for ts in sorted(found)]
