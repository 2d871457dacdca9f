"""The bot as its door sees it."""

from shmobster.call import Call
from shmobster.conversation.connection import WaitingCard
from shmobster.conversation.incoming import Event, Person, Place
from shmobster.core.approvals.authority import objection
from shmobster.core.bot.bot import Bot
from shmobster.store.door_notes import DoorNotes
from shmobster.text import excerpt

_IN_FLIGHT_SECONDS = 60  # a dead connection, or a clock that is a little off, can hide this much
_RECENT_SECONDS = 86_400
_MAX_RECENT_THREADS = 30


class Reception:
    """Gives a door the few things that it needs of the bot, as a `Receiver`."""

    def __init__(self, bot: Bot) -> None:
        self._bot, self._services = bot, bot.services
        self._store, self._door = bot.services.store, bot.services.outbox.door_name
        self.notes = DoorNotes(self._store, self._door)

    def accept(self, event: Event) -> None:
        self._bot.accept(event)

    async def idle(self) -> None:
        await self._bot.idle()

    async def tell_operator(self, text: str) -> None:
        await self._services.outbox.tell_operator(text)

    async def cards_for(self, person: Person) -> list[WaitingCard]:
        settings, approvals = self._services.settings, self._services.approvals
        theirs = []
        for channel in approvals.requests.channels_with_cards():
            is_private = self._services.outbox.directory.is_private(Place(channel))
            call = Call("", Place(channel), person, "", settings.config, settings.policy(channel))
            approvers = await approvals.authority.approvers(call, [person])
            theirs += [
                request
                for request in approvals.requests.waiting(channel)
                if not objection(person, request, approvers, call, approving=True)
                and person.id not in request.approved_by
                and (not is_private or request.asker.id == person.id)
            ]
        return [
            WaitingCard(request.id, request.place, reference, excerpt(request.items[0].summary))
            for request in sorted(theirs, key=lambda request: -request.expires)
            if (reference := approvals.cards.reference(request))
        ]

    def heard_until(self) -> float | None:
        heard = self._store.query("SELECT heard_until FROM doors WHERE name = ?", self._door).fetchone()
        if heard is None:
            return None
        return float(max(heard[0], self._services.ledger.restored_at() + 1))

    def mark_heard(self, until: float) -> None:
        # The first mark has no margin, so that nothing from before this store is ever taken up.
        self._store.write(
            "INSERT INTO doors VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET heard_until = max(heard_until, ?)",
            *(self._door, until, until - _IN_FLIGHT_SECONDS),
        )

    def recent_threads(self) -> list[Place]:
        sql = (
            "SELECT channel, thread, at FROM (SELECT * FROM ledger ORDER BY seq DESC LIMIT 2000) WHERE at > ?1 "
            "UNION ALL SELECT channel, thread, at FROM (SELECT * FROM turns ORDER BY id DESC LIMIT 2000) WHERE at > ?1"
        )
        rows = self._store.query(f"{sql} ORDER BY at DESC", self._store.clock() - _RECENT_SECONDS)
        places = dict.fromkeys(Place(row["channel"], row["thread"]) for row in rows if row["thread"])
        return list(places)[:_MAX_RECENT_THREADS]
