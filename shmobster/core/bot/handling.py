"""Sees one event's work through, whatever goes wrong in it."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Text
from shmobster.core.approvals.authority import NotYoursError
from shmobster.core.bot.askers import checked_asker
from shmobster.core.feature import Services
from shmobster.errors import (
    DoorError,
    SettingsError,
    ShmobsterError,
    StoreBusyError,
    StoreError,
    StoreUnavailableError,
    first_cause,
)
from shmobster.settings.fields import is_a_name
from shmobster.store.inbox import Inbox

log = logging.getLogger(__name__)
Handler = Callable[[Event, Call], Awaitable[None]]

RETRY_SECONDS = 2
CANNOT_RECORD = "I cannot write my records (is the disk full?), and I run nothing that I cannot record."
_CLOSED = "This channel is closed, because its policy file cannot be used. I have told the operator why."
_BUG = "Something went wrong in shmobster itself, so I could not finish this. The operator's log has the cause."


async def handle_event(event: Event, handler: Handler, services: Services, inbox: Inbox) -> None:
    """Run the handler to its end. While the store is down it waits, then starts again, which its key makes safe."""
    settings = services.settings
    begun = handled = told = False
    while True:
        try:
            if not begun:
                inbox.begin(event)
                begun = True
            if not handled:
                policy = settings.policy(event.place.channel)
                call = Call(event.key, event.place, event.person, event.origin or event.key, settings.config, policy)
                await _explaining_failures(event, handler, call, services)
                handled = True
            inbox.finish(event)
            return
        except StoreUnavailableError as error:
            is_brief = isinstance(error, StoreBusyError)  # the work only goes on a little later
            if not told and not is_brief and not handled and event.kind is not Kind.OVERHEARD:
                told = True
                log.error("Paused %s. %s", event.key, error)
                with suppress(DoorError):
                    await services.outbox.send_unrecorded(
                        event.place, [Text(f"{CANNOT_RECORD} I will go on once I can.")]
                    )
        await anyio.sleep(RETRY_SECONDS)
        while not services.store.takes_writes():  # or each try would pay for a model call, and lose it
            await anyio.sleep(RETRY_SECONDS)


async def _explaining_failures(event: Event, handler: Handler, call: Call, services: Services) -> None:
    try:
        if services.settings.is_closed(event.place.channel):
            raise SettingsError(_CLOSED)
        event = replace(event, person=await checked_asker(event, call, services))
        if event.place.channel not in services.settings.policies and not event.person.at_keyboard:
            services.tasks.start_soon(_report_first_use, event, services)
        if event.is_partial and event.kind is Kind.MENTION and not event.refusal:
            with services.work.stoppable(event.place, event.person) as waiting:
                event = await services.outbox.complete(event)
            if waiting.cancel_called:
                return
        await handler(event, replace(call, asker=event.person))
    except Exception as raised:
        error = first_cause(raised)
        if isinstance(error, StoreUnavailableError):
            raise error from None
        if not isinstance(error, NotYoursError):
            log.error("Could not handle %s: %s", event.key, error, exc_info=not isinstance(error, ShmobsterError))
        message = [Text(services.workspace.explain(call, error) if isinstance(error, ShmobsterError) else _BUG)]
        with suppress(DoorError):
            if isinstance(error, NotYoursError):
                await services.outbox.whisper(event.place, event.person.id, message)
            elif event.kind is not Kind.OVERHEARD:
                await services.outbox.say(call, message, "failure")


async def _report_first_use(event: Event, services: Services) -> None:
    channel = event.place.channel
    news = (
        f"{event.person.id} is using me in {channel}, which has no policy file, so it gets an empty directory and the "
        f"limits in `defaults`. To set it up, run: shmobster init --channel {channel} --cwd DIRECTORY"
    )
    if named := [name for name in services.settings.policies if is_a_name(name) and name != "terminal"]:
        news += f"\nThese policies have no channel's id, so only `shmobster chat` uses them: {', '.join(named)}."
    with suppress(StoreError):
        await services.outbox.tell_operator(news, key=f"no-policy:{channel}")
