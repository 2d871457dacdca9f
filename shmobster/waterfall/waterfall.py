"""The ordered walk over the vendors."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import anyio

from shmobster.errors import TooLongError, VendorError
from shmobster.settings.config import Config
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store
from shmobster.waterfall.budget import Budget
from shmobster.waterfall.client import VendorClient
from shmobster.waterfall.failures import CallError, Failure
from shmobster.waterfall.history import Question, Reply
from shmobster.waterfall.notices import Notices
from shmobster.waterfall.race import Race
from shmobster.waterfall.rung import Counters, Rung, RungAccount
from shmobster.waterfall.sizing import history_size
from shmobster.waterfall.spending import Spending, Usage, money

log = logging.getLogger(__name__)
Failures = dict[RungAccount, Failure]  # the latest of each account, for one question
AskAccount = Callable[[RungAccount, bool], Awaitable[Reply | None]]  # true: as part of the ordered walk
RETRY_PAUSES = (0.5, 1.0, 2.0)  # seconds, when no other vendor is left
_WORTH_WAITING = 45  # seconds of Retry-After, which covers the per-minute limits of small plans
_UNKNOWN_ROOM = 300_000
_NO_VENDOR = (
    "No model vendor is set up. Add one under `waterfall` in config/shmobster.yaml, with a `name`, a `model` such as "
    "`anthropic/claude-sonnet-5` and an `api_key`. It applies at once."
)


class Waterfall:
    """Puts each question to the first vendor that is ready, and to the next if that fails."""

    def __init__(self, settings: LiveSettings, store: Store, tell_operator: Callable[[str], Awaitable[None]]) -> None:
        self._settings, self._store = settings, store
        self.spending = Spending(store)
        self._notices = Notices(tell_operator, store.clock)
        self._budget = Budget(settings, self.spending, self._notices)
        self._config: Config | None = None
        self._by_name: dict[str, Rung] = {}
        self._replaced: list[Rung] = []  # calls may still be under way on these

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Waterfall"]:
        """Be ready for questions, and close the connections afterwards."""
        try:
            async with self._notices.sending():
                yield self
        finally:
            with anyio.move_on_after(2, shield=True):
                for rung in (*self._by_name.values(), *self._replaced):
                    if rung.client:
                        await rung.client.router.close()

    async def warm(self) -> None:
        """Load LiteLLM, which takes seconds, ahead of the first question."""
        for rung in self._all_rungs():
            with suppress(CallError):  # reported when the vendor is first needed
                await rung.connect()

    def status(self, channel: str) -> list[str]:
        """Describe the channel's vendors and what it has spent."""
        try:
            rungs = self._rungs_of(channel)
        except VendorError as error:
            return [str(error)]
        spending, lines = self.spending, []
        for rung in rungs:
            states = "; ".join(f"{account.name}: {account.health}" for account in rung.accounts)
            lines.append(f"{states}. Today: {spending.of_vendor_today(rung.vendor.name)}.")
        cap = self._settings.policy(channel).daily_budget
        limit = "" if cap is None else f" Its daily cap is {money(cap)}."
        lines.append(f"This channel today (UTC): {spending.of_channel_today(channel)}.{limit}")
        if last := spending.of_last_turn(channel):
            lines.append(f"Its last turn: {last}.")
        if (cap := self._settings.config.daily_budget) is not None:
            lines.append(f"All channels today: {money(spending.of_today().dollars)} of {money(cap)}.")
        return lines

    def counters(self) -> list[Counters]:
        """Return each rung's totals, for the metrics."""
        return [
            replace(rung.counters, ready=any(not account.health.wait for account in rung.accounts))
            for rung in self._all_rungs()
        ]

    async def room(self, question: Question) -> int:
        """Count the bytes that a history may take at the channel's leading rung, as `history_size` measures them."""
        for rung in self._rungs_of(question.channel):
            healths = [account.health for account in rung.accounts]
            if any(health.ready or (rung.client and not health.parked) for health in healths):
                with suppress(CallError):
                    return (await rung.connect()).room(question)
        return _UNKNOWN_ROOM

    async def complete(self, question: Question) -> Reply:
        """Get a reply to the whole question. Raises VendorError, or TooLongError if a shorter history may get one."""
        accounts = [account for rung in self._rungs_of(question.channel) for account in rung.accounts]
        failures: Failures = {}

        async def find_reply(race: Race) -> Reply | None:
            ask = partial(self._ask, race, question, failures)
            return await _walk(accounts, failures, ask) or await _retry(accounts, question, failures, ask)

        try:
            reply = await Race.run(find_reply)
        finally:
            for account in failures:  # only now, since one that answered a retry has had no outage
                self._notices.report(account.name, account.health)
        if reply:
            return reply
        raise _nobody_answers(accounts, question, failures)

    def _all_rungs(self) -> list[Rung]:
        config = self._settings.config
        if config is not self._config:
            before, self._by_name, self._config = self._by_name, {}, config
            for vendor in config.waterfall:
                old = before.get(vendor.name)
                counters = old.counters if old else Counters(vendor.name)
                unchanged = old and old.vendor == vendor
                self._by_name[vendor.name] = (
                    before.pop(vendor.name) if unchanged else Rung(vendor, self._store, counters)
                )
            self._replaced += before.values()
            for rung in before.values():
                if rung.client:
                    rung.client.router.retire()
        return list(self._by_name.values())

    def _rungs_of(self, channel: str) -> list[Rung]:
        if not (rungs := self._all_rungs()):
            raise VendorError(_NO_VENDOR)
        if (chosen := self._settings.policy(channel).vendors) is None:
            return rungs
        if rungs := [self._by_name[name] for name in dict.fromkeys(chosen) if name in self._by_name]:
            return rungs
        raise VendorError("This channel's policy names no vendor of the `waterfall` in its `vendors`.")

    async def _ask(
        self, race: Race, question: Question, failures: Failures, account: RungAccount, in_order: bool
    ) -> Reply | None:
        health, generation = account.health, account.health.generation

        def was_only_slow() -> None:
            account.rung.counters.answers += 1
            if health.failure is Failure.TIMEOUT:
                health.answered(health.generation)

        try:
            client = await account.rung.connect()
            async with self._budget.reserve(question.channel, partial(client.highest_cost, question)):
                if in_order:
                    await health.queue(question.channel)
                    if not health.ready:
                        return None
                generation = health.generation
                ask = partial(client.ask, account.index, question, partial(self._record, account.rung, question))
                with health.dialling():
                    reply = await race.call(account.name, ask, account.rung.vendor.timeout, was_only_slow)
        except CallError as error:
            if error.failure is Failure.TIMEOUT and account.rung.client:
                account.rung.client.prefer_streams()
            failures[account] = failure = error.failure
            account.rung.counters.failures[failure.name.lower()] += 1
            log.warning("Vendor %s: %s. %s", account.name, failure.words, error.excerpt(self._store.redactor))
            health.rejections += failure is Failure.REJECTED
            if not failure.caused_by_request:
                health.failed(error, generation)
            return None
        account.rung.counters.answers += 1
        health.answered(generation)
        return reply

    def _record(self, rung: Rung, question: Question, usage: Usage) -> None:
        rung.counters.input_tokens += usage.input_tokens
        rung.counters.output_tokens += usage.output_tokens
        rung.counters.dollars += usage.dollars or 0
        self.spending.record(question.channel, question.turn, rung.vendor.name, usage)


async def _walk(accounts: list[RungAccount], failures: Failures, ask: AskAccount) -> Reply | None:
    for account in accounts:
        # Another key would not change what a model makes of the request.
        if any(other.rung is account.rung and failure.caused_by_request for other, failure in failures.items()):
            continue
        if account.health.ready and (reply := await ask(account, True)):
            return reply
    return None


async def _retry(accounts: list[RungAccount], question: Question, failures: Failures, ask: AskAccount) -> Reply | None:
    """Try the account that is due first a few more times, now that none is ready."""
    timeouts = 0
    for pause in RETRY_PAUSES:
        willing = [account for account in accounts if _worth_another_try(account, failures)]
        if not willing or _shorter_room(question, failures) is not None:
            break
        account = min(willing, key=lambda account: account.health.until)
        health = account.health
        longest_wait = 60 if health.failure is Failure.AT_OWN_LIMIT else _WORTH_WAITING
        if health.asked_to_wait and health.wait <= longest_wait:
            await anyio.sleep(health.wait)
        elif account in failures:
            if health.asked_to_wait or timeouts:
                break
            await anyio.sleep(pause)
        generation = health.generation
        await health.wait_for_lead_call()
        if health.generation != generation and health.failure:  # another question has just tried for this one
            failures[account] = health.failure
        elif reply := await ask(account, False):
            return reply
        timeouts += failures[account] is Failure.TIMEOUT
    return None


def _worth_another_try(account: RungAccount, failures: Failures) -> bool:
    of_rung = [failure for other, failure in failures.items() if other.rung is account.rung]
    if any(failure.caused_by_request and not failure.may_pass for failure in of_rung):
        return False
    if failures.get(account) is Failure.TIMEOUT:
        return bool(account.rung.client and account.rung.client.streams and account.health.streak == 1)
    return account not in failures or failures[account].may_pass


def _shorter_room(question: Question, failures: Failures) -> int | None:
    """Find the largest history that a rung which found this one too long would take."""
    clients: list[VendorClient | None] = [
        a.rung.client for a, failure in failures.items() if failure is Failure.TOO_LONG
    ]
    rooms = [client.room(question) for client in clients if client]
    return max((room for room in rooms if 0 < room < history_size(question.history)), default=None)


def _nobody_answers(accounts: list[RungAccount], question: Question, failures: Failures) -> VendorError:
    known = {
        account.name: failure for account in accounts if (failure := failures.get(account, account.health.failure))
    }
    reasons = "; ".join(f"{name}: {failure.words}" for name, failure in known.items())
    message = f"No model vendor is answering right now ({reasons})."
    if all(failure.caused_by_request for failure in known.values()):
        message = f"No model vendor would take this request ({reasons}). Reword it, or try again in a new thread."
    room = _shorter_room(question, failures)
    return VendorError(message) if room is None else TooLongError(message, room)
