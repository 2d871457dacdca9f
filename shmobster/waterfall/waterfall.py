"""The ordered walk over the vendors."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

import anyio

from shmobster.errors import VendorError
from shmobster.settings.live import LiveSettings
from shmobster.settings.vendor import Vendor
from shmobster.store.database import Store
from shmobster.waterfall.faults import Fault, Trouble
from shmobster.waterfall.health import Counters, Health
from shmobster.waterfall.history import Question, Reply
from shmobster.waterfall.line import Line
from shmobster.waterfall.notices import Notices
from shmobster.waterfall.spending import Spending, Usage, money

log = logging.getLogger(__name__)
_WORTH_WAITING = 10  # seconds of Retry-After, when no other vendor is left
_RATE_LIMITS_IN_A_ROW = 3  # fewer are part of a normal day
_REJECTIONS_IN_A_ROW = 5  # by then the fault is in the vendor's settings, and not in the requests
_NO_VENDOR = (
    "No model vendor is set up. Add one under `waterfall` in config/shmobster.yaml, with a `name`, a `model` such as "
    "`anthropic/claude-sonnet-5` and an `api_key`. It applies at once."
)


@dataclass
class _Rung:
    vendor: Vendor
    health: Health
    counters: Counters
    line: asyncio.Task[Line | Fault] | None = None


class Waterfall:
    def __init__(self, settings: LiveSettings, store: Store, tell_operator: Callable[[str], Awaitable[None]]) -> None:
        self._settings, self._store = settings, store
        self.spending = Spending(store)
        self._notices = Notices(tell_operator, store.clock)
        self._known: dict[Vendor, _Rung] = {}
        self._counters: dict[str, Counters] = {}
        self._building = anyio.Lock()
        self._any_line: Line | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Waterfall"]:
        try:
            yield self
        finally:
            for rung in self._known.values():
                if rung.line:
                    rung.line.cancel()
            with anyio.move_on_after(2, shield=True):
                if self._any_line:
                    await self._any_line.close()
                await self._notices.sent()
            self._notices.abandon()

    async def warm(self) -> None:
        """Load LiteLLM, which takes seconds, ahead of the first question."""
        for rung in self._rungs():
            with suppress(Fault):  # reported when the vendor is first needed
                await self._line(rung)

    def status(self, channel: str) -> list[str]:
        spending = self.spending
        lines = [
            f"{r.vendor.name}: {r.health}. Today: {spending.of_vendor_today(r.vendor.name)}." for r in self._rungs()
        ]
        if not lines:
            return [_NO_VENDOR]
        cap = self._settings.policy(channel).daily_budget
        limit = "" if cap is None else f" Its daily cap is {money(cap)}."
        lines.append(f"This channel today (UTC): {spending.of_channel_today(channel)}.{limit}")
        if last := spending.of_last_turn(channel):
            lines.append(f"Its last turn: {last}.")
        return lines

    def counters(self) -> list[Counters]:
        return [replace(rung.counters, ready=not rung.health.wait) for rung in self._rungs()]

    async def complete(self, question: Question) -> Reply:
        if not (rungs := self._rungs()):
            raise VendorError(_NO_VENDOR)
        self._check_cap(question.channel)
        setbacks = {rung.vendor.name: rung.health.setbacks for rung in rungs}
        faults: dict[str, Trouble] = {}
        for rung in rungs:
            if rung.health.ready:
                with suppress(Fault):
                    await self._line(rung)
                await rung.health.queue(question.channel)
            if rung.health.ready and (reply := await self._ask(rung, question, faults)):
                return reply
        # None is left that is ready. Try the one due first, unless it has failed since this question was asked
        # and did not say when to come back.
        if willing := [r for r in rungs if r.vendor.name not in faults or not faults[r.vendor.name].is_the_requests]:
            rung = min(willing, key=lambda rung: rung.health.until)
            health, earlier = rung.health, setbacks[rung.vendor.name]
            if health.asked_to_wait and health.wait <= _WORTH_WAITING:
                earlier = health.setbacks
                await anyio.sleep(health.wait)
            await health.follow_scout(to_the_end=True)
            if health.setbacks == earlier and (reply := await self._ask(rung, question, faults)):
                return reply
        raise VendorError(_nobody_answers(rungs, faults))

    def _rungs(self) -> list[_Rung]:
        self._known = {
            vendor: self._known.get(vendor)
            or _Rung(vendor, Health(vendor, self._store), self._counters.setdefault(vendor.name, Counters(vendor.name)))
            for vendor in self._settings.config.waterfall
        }
        return list(self._known.values())

    def _check_cap(self, channel: str) -> None:
        cap = self._settings.policy(channel).daily_budget
        if cap is None:
            return
        spent = self.spending.of_channel_today(channel)
        if spent.dollars >= cap:
            raise VendorError(
                f"This channel has reached its daily spending cap of {money(cap)} (`daily_budget`). "
                "The budget starts again at 00:00 UTC."
            )
        if spent.unpriced:
            self._notices.once(
                f"cap {channel}",
                f"Channel {channel} has a `daily_budget`, but calls of unknown price cannot count against it. "
                "Set `input_price` and `output_price` for that vendor.",
            )

    async def _line(self, rung: _Rung) -> Line:
        # A task of its own, so that stopping the turn that began it does not strand the others that wait for it.
        rung.line = rung.line or asyncio.create_task(self._build(rung.vendor))
        line = await asyncio.shield(rung.line)
        if isinstance(line, Fault):
            rung.line = None  # a login may mend it with no change to the settings
            raise Fault(line.trouble, line.detail)
        return line

    async def _build(self, vendor: Vendor) -> Line | Fault:
        async with self._building:
            try:
                line = await anyio.to_thread.run_sync(
                    Line, vendor, self._store.redactor, self._store.clock, abandon_on_cancel=True
                )
            except Fault as fault:
                return fault
        self._any_line = line
        return line

    async def _ask(self, rung: _Rung, question: Question, faults: dict[str, Trouble]) -> Reply | None:
        health, counters, setbacks = rung.health, rung.counters, rung.health.setbacks

        def record(usage: Usage) -> None:
            counters.input_tokens += usage.input_tokens
            counters.output_tokens += usage.output_tokens
            counters.dollars += usage.dollars or 0
            self.spending.record(question.channel, question.turn, rung.vendor.name, usage)

        try:
            with health.dialling():
                reply = await (await self._line(rung)).ask(question, record)
        except Fault as fault:
            faults[rung.vendor.name] = fault.trouble
            self._note(rung, fault, setbacks)
            return None
        counters.answers += 1
        health.answered(setbacks)
        return reply

    def _note(self, rung: _Rung, fault: Fault, setbacks: int) -> None:
        name, health, trouble = rung.vendor.name, rung.health, fault.trouble
        rung.counters.failures[trouble.name.lower()] += 1
        log.warning("Vendor %s: %s. %s", name, trouble.words, fault.excerpt(self._store.redactor))
        if trouble.is_the_requests:
            health.rejections += 1
            if health.rejections == _REJECTIONS_IN_A_ROW:
                news = f"The model vendor {name} has taken none of its last {health.rejections} requests"
                self._notices.once(f"{name} {trouble}", f"{news} ({trouble.words}). {trouble.fix}")
            return
        before, streak = health.trouble, health.streak
        health.failed(fault, setbacks)
        if trouble is Trouble.RATE_LIMITED:
            has_died = streak < health.streak == _RATE_LIMITS_IN_A_ROW
        else:
            has_died = before in (None, Trouble.RATE_LIMITED) or (trouble.needs_a_person and trouble is not before)
        if has_died:
            self._notices.once(f"{name} {trouble}", f"The model vendor {name} is {health}. {trouble.fix}")


def _nobody_answers(rungs: list[_Rung], faults: dict[str, Trouble]) -> str:
    troubles = {rung.vendor.name: faults.get(rung.vendor.name) or rung.health.trouble for rung in rungs}
    reasons = "; ".join(f"{name}: {trouble.words}" for name, trouble in troubles.items() if trouble)
    if all(trouble and trouble.is_the_requests for trouble in troubles.values()):
        return f"No model vendor would take this request ({reasons}). Try again in a new thread."
    return f"No model vendor is answering right now ({reasons})."
