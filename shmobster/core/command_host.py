"""How a command that has passed the gate is handed to the feature that keeps track of running commands."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from shmobster.call import Call
from shmobster.conversation.incoming import Place
from shmobster.core.action import Outcome
from shmobster.errors import ActionError
from shmobster.sandbox.job import Job

RunJob = Callable[[Job], Awaitable[Outcome]]


class CommandHost(Protocol):
    """Lists a command while it runs, lets people stop it, and carries a background job past the end of its turn."""

    async def run(self, call: Call, job: Job, run: RunJob) -> Outcome:
        """Call `run` once. For a background job that does not end at once, the outcome says only that it began."""

    def has_jobs(self, place: Place) -> bool:
        """Whether a background job is running in the thread."""


class Untracked:
    """The host of a bot that is built without background jobs."""

    async def run(self, call: Call, job: Job, run: RunJob) -> Outcome:
        if job.background:
            raise ActionError("this bot has no background jobs")
        return await run(job)

    def has_jobs(self, place: Place) -> bool:
        return False
