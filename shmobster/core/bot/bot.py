"""Takes events from a door: stores each one, and hands it to a verb or queues it as a turn."""

import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind, Person, Place
from shmobster.conversation.message import Text
from shmobster.core.agent.loop import Steering, take_turn
from shmobster.core.bot.handling import CANNOT_RECORD, Handler, handle_event
from shmobster.core.bot.loop_guard import BotLoopGuard
from shmobster.core.bot.steering import Edits, is_follow_up, say_why_it_waits
from shmobster.core.bot.turns import TurnQueue
from shmobster.core.feature import Listener, Services
from shmobster.core.verb import VerbCall, find_verb
from shmobster.core.work import Work
from shmobster.errors import DoorError, StoreBusyError, StoreError
from shmobster.store.inbox import Inbox

log = logging.getLogger(__name__)

MAX_TEXT = 200_000
MAX_IN_HAND = 2_000  # verbs and turns under way in one channel
# An event that keeps killing the process must not do so for ever, nor cost the work that ran beside it.
SUSPECT_ATTEMPTS, MAX_ATTEMPTS = 10, 25
DRAIN_SECONDS = 30
LAST_CALL_SECONDS = 10  # of those, in which a queued turn may still start
_TOO_BUSY = "I have too much work waiting to take this on, so I did nothing with it. Please ask again later."
_TOO_MANY_BOTS = "Bots have asked too much here, so I will stay quiet to them for now."
_ROTATE = (
    "Your message held what looks like a secret. I did not keep it or pass it on, but others can see it: rotate it."
)


class Bot:
    """The running bot behind one door."""

    def __init__(self, services_for: Callable[[Work], Services]) -> None:
        self.services = services = services_for(self)
        self._tasks = services.tasks
        self.inbox = Inbox(services.store, services.outbox.door_name)
        self.turns = TurnQueue(lambda event: self._spawn(event, self._turn, then=self.turns.finished))
        self.counts: Counter[str] = Counter()
        self._recording = True
        self._loop_guard, self._edits = BotLoopGuard(), Edits()
        self._scopes: dict[anyio.CancelScope, tuple[Place, Person]] = {}
        self._in_hand: Counter[str] = Counter()
        self._idle = anyio.Event()
        self._suspects: set[str] = set()
        self._one_suspect = anyio.Lock()

    def accept(self, event: Event) -> None:
        """Store the event and start on it. If this returns, the door may acknowledge it."""
        with suppress(StoreError):  # it is reported below
            event = replace(event, place=self.services.outbox.late_threads.in_core(event.place))
        if event.kind is Kind.EDITED:
            self._edits.note(event.place)
            return
        try:
            if event.kind is not Kind.OVERHEARD or self._listeners(event):
                self._admit(event)
            if event.kind is Kind.OVERHEARD and is_follow_up(event, self.services, self.turns):
                self._admit(replace(event, key=f"follow-up:{event.key}", kind=Kind.MENTION))
        except StoreBusyError:  # the door tries again
            raise
        except StoreError as error:
            log.error("Could not store %s. %s", event.key, error)
            if self._recording:
                self._recording = False
                self._tasks.start_soon(self.services.outbox.tell_operator, f"{CANNOT_RECORD} {error}")
            if event.kind is not Kind.OVERHEARD:
                self._whisper(event, f"{CANNOT_RECORD} I have told the operator.")
            raise

    def start(self, event: Event) -> None:
        if not self.inbox.has_seen(event):
            self.inbox.add(event)
            self._route(event)

    def resume(self) -> None:
        """Take up what the last run acknowledged and did not finish."""
        gave_up = f"I was restarted {MAX_ATTEMPTS} times while working on this, so I have given up. Please ask again."
        for event, attempts in self.inbox.unhandled():
            if attempts >= SUSPECT_ATTEMPTS:
                self._suspects.add(event.key)
            self._route(replace(event, refusal=gave_up) if attempts >= MAX_ATTEMPTS else event)

    async def idle(self) -> None:
        while self._in_hand.total():
            await self._idle.wait()

    async def drain(self) -> None:
        """Finish the work in hand. What is not done in time stays in the store for the next run."""
        with anyio.move_on_after(DRAIN_SECONDS):
            with anyio.move_on_after(LAST_CALL_SECONDS):
                await self.idle()
            self.turns.paused = True
            await self.idle()

    async def finish_changes(self) -> None:
        """Wait for the running changes, which only their own timeouts end. The next run can do all other work."""
        self.turns.paused = True
        while self._in_hand.total() and self.services.approvals.requests.any_running():
            await anyio.sleep(0.2)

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
        waiting = self.turns.waiting_in(place)
        scopes = [scope for scope, asker in running.items() if allowed(asker)]
        events = [event for event in waiting if allowed(event.person)]
        for scope in scopes:
            scope.cancel()
        for event in events:
            self.inbox.finish(event)
            self.turns.withdraw(event)
        ended = len(scopes) + len(events)
        return ended, len(running) + len(waiting) - ended

    def status(self, channel: str) -> list[str]:
        return [f"Turns here: {self.turns.running[channel]} running, {self.turns.waiting[channel]} waiting"]

    def _listeners(self, event: Event) -> list[Listener]:
        channel = event.place.channel
        policy = self.services.settings.policies.get(channel)
        if policy is None or self._in_hand[channel] >= MAX_IN_HAND:
            return []
        return [listener for listener in self.services.features.listeners if listener.wants(event, policy)]

    async def _overhear(self, event: Event, call: Call) -> None:
        for listener in self._listeners(event):
            await listener.handle(event, call)

    async def _refuse(self, event: Event, call: Call) -> None:
        if event.kind is not Kind.OVERHEARD:
            await self.services.outbox.say(call, [Text(event.refusal)], "refusal")

    def _admit(self, event: Event) -> None:
        if self.inbox.has_seen(event):
            return
        store = self.services.store
        excess = 0 if event.kind is Kind.OVERHEARD else self._loop_guard.excess(event, store.clock())
        if excess > 1:
            self.counts["ignored_bot_messages"] += 1
            return
        refusal = _TOO_MANY_BOTS if excess else event.refusal or self._limit(event)
        typed = "" if refusal else event.text.encode(errors="replace").decode()
        clean = replace(event, text=store.redactor.redact(typed), refusal=refusal)
        self.inbox.add(clean)
        self._recording = True
        self.counts["refused_events" if refusal else "events"] += 1
        if clean.text != typed:
            self._whisper(event, _ROTATE)
        self._route(clean)

    def _limit(self, event: Event) -> str:
        if len(event.text) > MAX_TEXT:
            return f"That message is over my limit of {MAX_TEXT:,} characters, so I did nothing with it."
        channel = event.place.channel
        queue_is_full, swamped = self.turns.is_full(channel), self._in_hand[channel] >= MAX_IN_HAND
        if not (queue_is_full or swamped):
            return ""
        if found := find_verb(self.services.features.verbs, event.text):  # a verb does not queue
            verb, _ = found
            return _TOO_BUSY if swamped and not verb.urgent else ""
        return _TOO_BUSY if queue_is_full else ""

    def _route(self, event: Event) -> None:
        if event.refusal:
            self._spawn(event, self._refuse)
        elif event.kind is Kind.OVERHEARD:
            self._spawn(event, self._overhear)
        elif event.kind is not Kind.DECISION and (found := find_verb(self.services.features.verbs, event.text)):
            verb, arguments = found
            reach = self.services.outbox, self.services.approvals, self
            self._spawn(event, lambda event, call: verb.handle(VerbCall(event, call, arguments, *reach)))
        else:
            self.turns.add(event)
            if event.kind is Kind.MENTION and self.turns.is_waiting(event):
                self._tasks.start_soon(say_why_it_waits, event, self.services.outbox, self.turns)

    async def _turn(self, event: Event, call: Call) -> None:
        steering = Steering(partial(self.turns.promote_asker, event.place), partial(self._edits.take, event.place))
        async with self.services.outbox.working(event) as progress:
            with self.stoppable(event.place, event.person):
                await take_turn(event, replace(call, progress=progress), self.services, steering)
        self.counts["turns"] += 1

    def _spawn(self, event: Event, handler: Handler, then: Callable[[Place], None] = lambda _place: None) -> None:
        async def work() -> None:
            async with self._one_suspect if event.key in self._suspects else nullcontext():
                with _logging_failure(event.key):
                    await handle_event(event, handler, self.services, self.inbox)
            then(event.place)  # not when the bot is ending: the next turn would begin only to be cut short

        self._track(event.place.channel, work)

    def _whisper(self, event: Event, text: str) -> None:
        async def work() -> None:
            with _logging_failure(event.key), suppress(DoorError):
                await self.services.outbox.whisper(event.place, event.person.id, [Text(text)])

        if not event.person.is_bot:
            self._track(event.place.channel, work)

    def _track(self, channel: str, work: Callable[[], Awaitable[None]]) -> None:
        async def tracked() -> None:
            await work()
            self._in_hand[channel] -= 1
            self._idle.set()
            self._idle = anyio.Event()

        self._in_hand[channel] += 1
        self._tasks.start_soon(tracked)


@contextmanager
def _logging_failure(key: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("Work on %s failed", key)
