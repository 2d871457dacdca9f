"""Making a schedule in chat, and the verbs that list and end one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import Any

import anyio
from pydantic import Field

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Code, Heading, Part, Text
from shmobster.core.action import Action, Assessment, Outcome, kinds
from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.tool import ChangeArguments, Tool
from shmobster.core.verb import Verb, VerbCall
from shmobster.errors import ActionError
from shmobster.features.schedules.timetable import Entry, Timetable, name_for
from shmobster.gate import intents
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.settings.triggers import Schedule
from shmobster.store.ledger import Ledger, LedgerEvent, Status
from shmobster.text import one_line

MAX_SCHEDULES = 500  # in one channel
MODEL_MINUTES = 15  # between the runs of a schedule from chat that pays for a model
_MAX_LISTED = 25
_RUNS_SHOWN = 3


@dataclass(frozen=True)
class ScheduleServices:
    """What making and ending a schedule takes."""

    timetable: Timetable
    gate: Gate
    ledger: Ledger


class AddScheduleArguments(ChangeArguments):
    """Propose that something be done at set times in this channel. It waits for approval, as will its changes."""

    cron: str = Field(description='Five fields, such as "0 9 * * 1-5".')
    timezone: str = Field(description="An IANA name, such as Europe/Berlin. Ask, if you do not know the asker's.")
    say: str = Field(description="A request that stands on its own; or `$ COMMAND`, which needs no model.")


@dataclass(frozen=True)
class AddSchedule(Action[ScheduleServices]):
    """The request that makes a schedule."""

    schedule: Schedule

    kind = "schedule"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"schedule {self.schedule.say} at {self.schedule.cron} {self.schedule.timezone}"

    async def assess(self, call: Call, services: ScheduleServices, ahead: Sequence[Action[Any]]) -> Assessment:
        schedule, entries = self.schedule, services.timetable.entries(call.place.channel)
        if len(entries) >= MAX_SCHEDULES:
            raise ActionError(f"this channel has {MAX_SCHEDULES} schedules already")
        if same := next((entry for entry in entries if entry.schedule.model_dump() == schedule.model_dump()), None):
            raise ActionError(f"schedule {same.id} already does that")
        times = list(islice(schedule.times(services.timetable.now()), 61))
        if not schedule.is_command and any(later - time < MODEL_MINUTES * 60 for time, later in pairwise(times)):
            raise ActionError(f"a schedule that needs the model runs at most every {MODEL_MINUTES} minutes")
        when = f"{schedule.explain()}. Next: {'; '.join(map(schedule.local, times[:3]))}."
        shown = (Text("Ask me this on a schedule:"), Code(schedule.say), Text(when))
        why = "its reads will run with nobody asking. Its changes will each get a card"
        return Assessment(self, services.gate.decide(call, intents.Administration(why)), shown)

    async def perform(self, call: Call, services: ScheduleServices, grant: Grant) -> Outcome:
        name = name_for(call.request_id)
        services.timetable.add(name, call.place.channel, self.schedule, call.asker.id)
        return Outcome(Status.DONE, f"Scheduled as {name}. `unschedule {name}` ends it.")

    async def recover(self, call: Call, services: ScheduleServices, grant: Grant) -> Outcome:
        return await self.perform(call, services, grant)


async def list_schedules(timetable: Timetable, said: VerbCall) -> None:
    """Show all of the channel's schedules. Those in whose latest runs something went wrong come first."""
    troubled: list[str] = []
    sound: list[str] = []
    for entry in timetable.entries(said.call.place.channel):
        runs = list(islice((run for at, run in enumerate(timetable.history(entry)) if run[1] or not at), _RUNS_SHOWN))
        (troubled if any(trouble for _, trouble in runs) else sound).append(_described(entry, runs))
        await anyio.lowlevel.checkpoint()
    listed = [*troubled, *sound]
    parts: list[Part] = [Heading(f"Schedules here: {len(listed):,}"), *map(Text, listed[:_MAX_LISTED])]
    if rest := listed[_MAX_LISTED:]:
        parts.append(Code("\n\n".join(rest)))  # a door sends a long one as a file
    await said.reply(parts if listed else "This channel has no schedules.")


def _described(entry: Entry, runs: list[tuple[float, str]]) -> str:
    schedule = entry.schedule
    lines = [
        f"{entry.id}, from {entry.author or 'the policy'}: {one_line(schedule.say, 200)}",
        f"{schedule.explain()}. Next: {schedule.local(entry.due)}.",
    ]
    return "\n".join([*lines, *(f"{schedule.local(due)}: {trouble or 'ran'}" for due, trouble in runs)])


async def unschedule(services: ScheduleServices, said: VerbCall) -> None:
    """End a schedule that was made in chat."""
    name, call = said.arguments[0].lower(), said.call
    entry = next((entry for entry in services.timetable.entries(call.place.channel) if entry.id == name), None)
    if entry is None:
        raise ActionError(f"This channel has no schedule {name}. `schedules` lists them.")
    if not entry.author:
        raise ActionError(f"Schedule {name} is in this channel's policy file. An operator can take it out there.")
    if call.asker.id != entry.author and not await said.is_approver():
        raise ActionError(f"Only the person who asked for schedule {name}, or an approver, can end it.")
    services.timetable.remove(name)
    services.ledger.record(call, LedgerEvent.STOPPED, AddSchedule.kind, f"{name}: {entry.schedule.say}")
    await said.reply(f"Schedule {name} has ended.")


def _propose(given: AddScheduleArguments, _call: Call) -> AddSchedule:
    return AddSchedule(Schedule(cron=given.cron, timezone=given.timezone, say=given.say))


def build(services: Services) -> Feature:
    timetable = Timetable(
        services.settings, services.store, services.outbox, services.approvals.requests, services.work
    )
    own = ScheduleServices(timetable, services.gate, services.ledger)

    async def note_answer(event: Event, call: Call, _answer: str) -> None:
        if event.person.is_unattended:
            timetable.note_answer(call.origin)

    return Feature(
        tools=[Tool.of("add_schedule", AddScheduleArguments, _propose, lambda call: not call.is_unattended)],
        verbs=[
            Verb("schedules", "list this channel's schedules", "schedules", partial(list_schedules, timetable)),
            Verb("unschedule ID", "end one", r"unschedule\s+(s-\w+)", partial(unschedule, own)),
        ],
        actions=kinds(own, AddSchedule),
        chores=[Chore(0.5, timetable.tick, at_start=True)],
        after_turn=[note_answer],
    )
