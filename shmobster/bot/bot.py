"""Takes events from a door, and sees each one through."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import anyio
from anyio.abc import TaskGroup

from shmobster.agent.loop import take_turn
from shmobster.bot.turns import TurnQueue
from shmobster.conversation.incoming import Event, Kind, Person, Place
from shmobster.conversation.message import Text
from shmobster.errors import DoorError, ShmobsterError
from shmobster.requests.context import Context, Services
from shmobster.requests.deciding import NotYoursError
from shmobster.store.inbox import Inbox
from shmobster.verbs.catalog import find_verb
from shmobster.verbs.verb import Spoken
from shmobster.verbs.vetting import watch

log = logging.getLogger(__name__)
_ROTATE = (
    "Your message held what looks like a secret. I did not keep it or pass it on, but others can see it: rotate it."
)


class Bot:
    def __init__(self, services: Services, tasks: TaskGroup) -> None:
        self.services, self._tasks = services, tasks
        self._inbox = Inbox(services.store, services.outbox.door_name)
        self._turns = TurnQueue(lambda event: self._spawn(event, self._turn))
        self._scopes: dict[anyio.CancelScope, tuple[Place, Person]] = {}
        self._in_hand = 0
        self._idle = anyio.Event()
        self.counts: Counter[str] = Counter()

    def accept(self, event: Event) -> None:
        """Store the event and start on it. Once this returns, the door may acknowledge it."""
        if event.kind is Kind.OVERHEARD and not self.services.settings.policy(event.place.channel).watch:
            return
        clean = replace(event, text=self.services.store.redactor.redact(event.text))
        if self._inbox.add(clean):
            if clean.text != event.text and event.kind is not Kind.DECISION and not event.person.is_bot:
                self._tasks.start_soon(self._warn, event)
            self._route(clean)

    start = accept

    def resume(self) -> None:
        for event, _attempts in self._inbox.unhandled():
            self._route(event)

    async def idle(self) -> None:
        """Wait until all that was accepted has been handled."""
        while self._in_hand:
            await self._idle.wait()

    @contextmanager
    def stoppable(self, place: Place, asker: Person) -> Iterator[anyio.CancelScope]:
        with anyio.CancelScope() as scope:
            self._scopes[scope] = place, asker
            try:
                yield scope
            finally:
                del self._scopes[scope]

    def stop(self, place: Place, allowed: Callable[[Person], bool]) -> tuple[int, int]:
        running = {scope: asker for scope, (where, asker) in self._scopes.items() if where == place}
        waiting = self._turns.waiting_in(place)
        scopes = [scope for scope, asker in running.items() if allowed(asker)]
        events = [event for event in waiting if allowed(event.person)]
        for scope in scopes:
            scope.cancel()
        for event in events:
            self._turns.withdraw(event)
            self._inbox.finish(event)
        ended = len(scopes) + len(events)
        return ended, len(running) + len(waiting) - ended

    def status(self, channel: str) -> list[str]:
        return [f"Turns here: {self._turns.running[channel]} running, {self._turns.waiting[channel]} waiting"]

    def _route(self, event: Event) -> None:
        if event.kind is Kind.OVERHEARD:
            self._spawn(event, watch)
        elif event.kind is not Kind.DECISION and (found := find_verb(event.text)):
            verb, arguments = found
            self._spawn(event, lambda event, context: verb.handle(Spoken(event, context, self, arguments)))
        else:
            self._turns.add(event)

    def _spawn(self, event: Event, work: Callable[[Event, Context], Awaitable[None]]) -> None:
        self._in_hand += 1
        self._tasks.start_soon(self._handle, event, work)

    async def _turn(self, event: Event, context: Context) -> None:
        try:
            async with self.services.outbox.working(event) as progress:
                with self.stoppable(event.place, event.person):
                    await take_turn(event, replace(context, progress=progress))
        finally:
            self._turns.finished(event.place)

    async def _handle(self, event: Event, work: Callable[[Event, Context], Awaitable[None]]) -> None:
        outbox = self.services.outbox
        try:
            await work(event, Context(self.services, event.key, event.place, event.person, event.origin or event.key))
        except NotYoursError as error:
            with suppress(DoorError):
                await outbox.whisper(event.place, event.person.id, [Text(str(error))])
        except Exception as error:
            log.exception("Could not handle %s", event.key)
            text = str(error) if isinstance(error, ShmobsterError) else "Something went wrong in shmobster itself."
            with suppress(DoorError):
                await outbox.send_unrecorded(event.place, [Text(text)])
        self._inbox.finish(event)
        self._in_hand -= 1
        self._idle.set()
        self._idle = anyio.Event()

    async def _warn(self, event: Event) -> None:
        with suppress(DoorError):
            await self.services.outbox.whisper(event.place, event.person.id, [Text(_ROTATE)])
