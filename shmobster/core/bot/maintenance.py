"""What a running bot does unasked: follows edits, expires cards, prunes old records."""

import logging
from collections.abc import Awaitable, Callable

import anyio

from shmobster.core.agent.transcript import prune_transcripts
from shmobster.core.bot.bot import Bot
from shmobster.core.feature import Chore, Services
from shmobster.sandbox.process.disk import MEGABYTE, room
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.store.door_notes import prune_door_notes
from shmobster.store.reserve import tend_reserve

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
QUIET_SECONDS = 0.1
SETTLE_SECONDS = 5  # chores that can wait leave the start to the first answer


class Maintenance:
    """Runs the core's chores and the features'."""

    def __init__(self, bot: Bot, *, is_first: bool) -> None:
        """Of the bots in one process, the first also does the chores that concern them all."""
        self._bot, self._is_first = bot, is_first
        self._services: Services = bot.services
        self._checked: dict[str, Policy] = {}
        self._config: Config | None = None
        self._disk_is_low = False
        self._tasks = anyio.create_task_group()

    async def run(self) -> None:
        async with self._tasks as tasks:
            for chore in [
                Chore(POLL_SECONDS, self._follow_edits, at_start=True),
                Chore(1, self._services.approvals.decisions.expire_overdue, at_start=True),
                Chore(1, self._check_policies, per_door=False),
                Chore(POLL_SECONDS, self._watch_disk, at_start=True, per_door=False),
                Chore(3600, self._prune, per_door=False),
                *self._services.features.chores,
            ]:
                if chore.per_door or self._is_first:
                    tasks.start_soon(_repeat, chore)

    async def _follow_edits(self) -> None:
        services = self._services
        problems = services.settings.refresh(QUIET_SECONDS) if self._is_first else []
        if self._config is not (config := services.settings.config) and config.rules:
            services.gate.commands(config)  # reads the rule files, for this door's gate
            if self._is_first and (problem := services.gate.problem):
                problems.append(f"{problem}\nThe last good rules stay in force.")
        self._config = config
        for problem in problems:
            self._tell(problem)

    async def _check_policies(self) -> None:
        settings = self._services.settings
        for channel, policy in list(settings.policies.items()):
            if self._checked.get(channel) is not policy and not settings.is_closed(channel):
                self._checked[channel] = policy
                problems = await self._services.workspace.check(settings.config, policy)
                for problem in problems + self._services.features.unknown_options(settings.config, policy):
                    self._tell(f"{settings.policy_file(channel)}: {problem}")

    async def _watch_disk(self) -> None:
        state = self._services.settings.home.state
        tend_reserve(state)
        free, floor = room(str(state))
        if free < floor and not self._disk_is_low:
            self._tell(
                f"The disk that holds my records has only {free // MEGABYTE:,} MB free, so I stop commands that write "
                "much. In each channel, `$ du -sh * ~` shows what is large, and `$ rm` and `discard` still work."
            )
        self._disk_is_low = free < (2 * floor if self._disk_is_low else floor)

    async def _prune(self) -> None:
        days = self._services.settings.config.transcript_days
        prune_transcripts(self._services.store, days)
        self._services.waterfall.spending.prune(days)
        self._bot.inbox.prune()
        self._services.outbox.prune()
        prune_door_notes(self._services.store)

    def _tell(self, problem: str) -> None:
        # Not awaited: edits must go on applying while Slack is slow.
        self._tasks.start_soon(_guarded, lambda: self._services.outbox.tell_operator(problem))


async def _repeat(chore: Chore) -> None:
    await anyio.sleep(0 if chore.at_start else SETTLE_SECONDS)
    while True:
        fine = await _guarded(chore.run)
        await anyio.sleep(chore.seconds if fine else max(chore.seconds, 5))


async def _guarded(chore: Callable[[], Awaitable[None]]) -> bool:
    try:
        await chore()
    except Exception:
        log.exception("A routine task failed")
        return False
    return True
