"""The App Home: links to the cards that wait for whoever opens it."""

import logging
from contextlib import suppress

import anyio

from shmobster.conversation.connection import Receiver, WaitingCard
from shmobster.conversation.incoming import Person
from shmobster.doors.slack import blocks, messages
from shmobster.doors.slack.api import Api
from shmobster.doors.slack.wire import Json, escape
from shmobster.errors import DoorError, ShmobsterError
from shmobster.text import counted

log = logging.getLogger(__name__)
MAX_CARDS = 25
_CALL_SECONDS = 10


async def publish_home(api: Api, receiver: Receiver, user: str) -> None:
    """Show this user their list. It has no buttons: a card is decided in its own thread, where all of it is shown."""
    try:
        view = await _view(api, list(await receiver.cards_for(Person(user))), user)
        await api.call(
            "views.publish", {"user_id": user, "view": {"type": "home", "blocks": view}}, timeout=_CALL_SECONDS
        )
    except ShmobsterError as error:
        log.warning("The App Home of %s could not be shown: %s", user, error)


async def _view(api: Api, cards: list[WaitingCard], user: str) -> list[Json]:
    may_read = False  # a trusted user can approve in any channel, but can read only those that they are in
    if cards:
        with suppress(DoorError):
            joined = set(await messages.channels_of(api, user, _CALL_SECONDS))
            cards, may_read = [card for card in cards if card.place.channel in joined], True
    if not cards:
        return [blocks.mrkdwn_section("Nothing is waiting for you to approve.")]
    links: dict[WaitingCard, str] = {}

    async def find_link(card: WaitingCard) -> None:
        with suppress(DoorError):
            links[card] = await messages.permalink(api, card.place.channel, card.reference, _CALL_SECONDS)

    async with anyio.create_task_group() as lookups:
        for card in cards[:MAX_CARDS]:
            lookups.start_soon(find_link, card)
    view = [{"type": "header", "text": blocks.plain_text(f"Waiting for you: {counted(len(cards), 'card')}")}]
    for card in cards[:MAX_CARDS]:
        name = f"<{escape(links[card])}|{card.request_id}>" if card in links else card.request_id
        view.append(blocks.mrkdwn_section(f"*{name}* in <#{card.place.channel}>"))
        view += [block.json for block in blocks.context(card.summary if may_read else "")]
    if len(cards) > MAX_CARDS:
        view += [block.json for block in blocks.context(f"These are the newest {MAX_CARDS}.")]
    return view
