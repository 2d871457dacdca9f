"""How what is said in a thread bears on the work there: replies with no mention, edits, and messages that wait."""

from contextlib import suppress

import anyio

from shmobster.conversation.incoming import Event, Kind, Place
from shmobster.conversation.message import Text
from shmobster.core.agent.transcript import has_asked
from shmobster.core.bot.turns import TurnQueue
from shmobster.core.feature import Services
from shmobster.core.outbox import Outbox
from shmobster.core.verb import find_verb
from shmobster.errors import DoorError

QUIET_SECONDS = 8  # that a message may wait before its author is told why
_THREADS_REMEMBERED = 10_000
_OWN_TURN = "I will read your message as soon as the step in hand ends. `stop` ends it now."
_OTHERS_TURN = "I am at work for someone else in this thread. Your message is next in line after theirs."
_BUSY = "I have a lot of work in hand. Your message is in the queue."


def is_follow_up(event: Event, services: Services, turns: TurnQueue) -> bool:
    """Whether a message with no mention is for the bot: an asker's reply, or a decision on a card of its thread."""
    policy, person = services.settings.policies.get(event.place.channel), event.person
    if not (policy and policy.follow_ups) or person.is_bot or event.opens_thread or event.to_others:
        return False
    if not (event.text or event.attachments):
        return False
    if (found := find_verb(services.features.verbs, event.text)) and found[1]:
        request = services.approvals.requests.get(found[1][0].lower(), event.place.channel)
        if request and request.place == event.place:
            return True
    at_work = any(asker.id == person.id for asker in turns.askers_in(event.place))
    return at_work or has_asked(services.store, event.place, person)


class Edits:
    """The threads in which a message was edited after the model last read them."""

    def __init__(self) -> None:
        self._places: dict[Place, None] = {}

    def note(self, place: Place) -> None:
        """Record an edit. The oldest are forgotten, which only leaves them for the thread's next mention to find."""
        self._places[place] = None
        if len(self._places) > _THREADS_REMEMBERED:
            del self._places[next(iter(self._places))]

    def take(self, place: Place) -> bool:
        """Whether there was an edit since this was last asked."""
        edited = place in self._places
        self._places.pop(place, None)
        return edited


async def say_why_it_waits(event: Event, outbox: Outbox, turns: TurnQueue) -> None:
    """Tell a message's author, in private, if its turn has still not begun after a while."""
    # In a flood only the first are told, since the answers need the door more.
    if event.kind is not Kind.MENTION or event.person.is_bot or turns.waiting[event.place.channel] > 10:
        return
    await anyio.sleep(QUIET_SECONDS)
    if turns.is_waiting(event):
        asker = turns.asker_at_work(event.place)
        why = _BUSY if asker is None else _OWN_TURN if asker.id == event.person.id else _OTHERS_TURN
        with suppress(DoorError):
            await outbox.whisper(event.place, event.person.id, [Text(why)])
