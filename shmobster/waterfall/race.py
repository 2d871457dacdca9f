"""Keeps an overdue call open while others are tried, since a long reply looks like a hung vendor until it arrives."""

import math
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup

from shmobster.errors import first_cause
from shmobster.waterfall.failures import CallError, Failure
from shmobster.waterfall.history import Reply

Ask = Callable[[Callable[[], None]], Awaitable[Reply]]  # it calls what it is given at each dial and each sign of life


class Race:
    """The calls for one question. The first reply wins, and ends the rest."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._reply: Reply | None = None
        self._calls: dict[str, anyio.CancelScope] = {}  # the latest, by account
        self._open = 0  # calls that have not ended

    @classmethod
    async def run(cls, walk: Callable[["Race"], Awaitable[Reply | None]]) -> Reply | None:
        """Return the reply that `walk` finds, unless an overdue call brings one first."""
        try:
            async with anyio.create_task_group() as tasks:
                race = cls(tasks)
                reply = await walk(race)
                race._reply = race._reply or reply
                if race._open:
                    tasks.cancel_scope.cancel()
        except ExceptionGroup as errors:
            raise first_cause(errors) from None
        return race._reply

    async def call(self, account: str, ask: Ask, timeout: float, on_late_reply: Callable[[], None]) -> Reply:
        """Wait for a call until it has been silent for `timeout` seconds. Raises CallError."""
        waiting, ended = anyio.CancelScope(), anyio.Event()
        outcome: Reply | CallError = CallError(Failure.TIMEOUT)
        is_overdue = False
        earlier, self._calls[account] = self._calls.get(account), (scope := anyio.CancelScope())

        def wait_longer() -> None:
            now, has_begun = anyio.current_time(), waiting.deadline < math.inf
            waiting.deadline = now + timeout
            if earlier:  # a server that writes one reply at a time stays silent until the earlier call is dropped
                earlier.deadline = math.inf if has_begun else now + timeout / 2

        async def see_through() -> None:
            nonlocal outcome
            try:
                with scope:
                    outcome = await ask(wait_longer)
            except CallError as error:
                outcome = error
            self._open -= 1
            ended.set()
            if is_overdue and isinstance(outcome, Reply):
                on_late_reply()
                self._reply = self._reply or outcome
                self._tasks.cancel_scope.cancel()

        self._open += 1
        self._tasks.start_soon(see_through)
        with waiting:
            await ended.wait()
        is_overdue = not ended.is_set()
        if isinstance(outcome, CallError):
            raise outcome
        return outcome
