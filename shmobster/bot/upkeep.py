"""What a running bot does unasked: follows edits, expires cards, prunes old records."""

import logging
from collections.abc import Awaitable, Callable

import anyio

from shmobster.agent.toolbox import unknown_tools
from shmobster.agent.transcript import prune_transcripts
from shmobster.bot.bot import Bot
from shmobster.conversation.incoming import Person, Place
from shmobster.learning.folders import watch_skills
from shmobster.requests.context import Context, Services
from shmobster.requests.deciding import expire
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.verbs.vetting import recheck_watch_list

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
QUIET_SECONDS = 0.1
SETTLE_SECONDS = 5  # chores that can wait leave the start to the first answer


class Upkeep:
    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._services: Services = bot.services
        self._context = Context(bot.services, "upkeep", Place(""), Person("shmobster", is_bot=True), "")
        self._checked: dict[str, Policy] = {}
        self._config: Config | None = None
        self._tasks = anyio.create_task_group()

    async def run(self) -> None:
        async with self._tasks as tasks:
            tasks.start_soon(_every, POLL_SECONDS, self._follow_edits)
            tasks.start_soon(_every, 1, self._expire_cards)
            tasks.start_soon(watch_skills, self._services.settings, self._services.outbox)
            await anyio.sleep(SETTLE_SECONDS)
            tasks.start_soon(_every, 1, self._check_policies)
            tasks.start_soon(_every, 3600, self._prune)
            tasks.start_soon(_every, 3600, lambda: recheck_watch_list(self._context))

    async def _follow_edits(self) -> None:
        services = self._services
        problems = services.settings.refresh(QUIET_SECONDS)
        if self._config is not (config := services.settings.config) and config.rules:
            _ = services.gate  # reads the rule files
            problems += filter(None, [services.gate_problem])
        self._config = config
        for problem in problems:
            self._tell(f"{problem}\nThe last good settings stay in force.")

    async def _check_policies(self) -> None:
        settings = self._services.settings
        for channel, policy in list(settings.policies.items()):
            if self._checked.get(channel) is not policy:
                self._checked[channel] = policy
                problems = await self._services.sandbox.check(settings.config, policy)
                for problem in problems + unknown_tools(settings.config, policy):
                    self._tell(f"{settings.policy_file(channel)}: {problem}")

    async def _expire_cards(self) -> None:
        for request in self._services.desk.requests.overdue():
            await expire(request, self._context)

    async def _prune(self) -> None:
        days = self._services.settings.config.transcript_days
        prune_transcripts(self._services.store, days)
        self._services.waterfall.spending.prune(days)
        self._bot.inbox.prune()
        self._services.outbox.prune()

    def _tell(self, problem: str) -> None:
        # Not awaited: edits must go on applying while Slack is slow.
        self._tasks.start_soon(_guarded, lambda: self._services.outbox.tell_operator(problem))


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        fine = await _guarded(chore)
        await anyio.sleep(seconds if fine else max(seconds, 5))


async def _guarded(chore: Callable[[], Awaitable[None]]) -> bool:
    try:
        await chore()
    except Exception:
        log.exception("A routine task failed")
        return False
    return True
