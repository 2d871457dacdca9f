"""Hands each job to the back end that its config names."""

import contextlib
from collections.abc import AsyncIterator

from shmobster.proxy.dialler import Resolver, resolve
from shmobster.redaction import Redactor
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.confined.backend import Confined
from shmobster.sandbox.job import Job, Preview, Result, Secrecy
from shmobster.sandbox.machine import Machine
from shmobster.sandbox.masking import Mask
from shmobster.sandbox.runtime import Runtime
from shmobster.sandbox.unconfined import Unconfined
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy


class Sandbox(Backend):
    """Chooses the back end anew for each job, so that a change of `sandbox` needs no restart.

    With `settings`, it also knows the other channels, and keeps their directories and credential files out.
    """

    def __init__(
        self, home: Home | None, redactor: Redactor, settings: LiveSettings | None = None, resolver: Resolver = resolve
    ) -> None:
        self.runtime = Runtime(Machine(home, settings), redactor)
        self._backends: dict[str, Backend] = {
            "bubblewrap": Confined(self.runtime, resolver),
            "none": Unconfined(self.runtime),
        }

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator["Sandbox"]:
        """Use the sandbox, and leave no process or scratch file behind."""
        try:
            yield self
        finally:
            await self.runtime.close()

    async def run(self, job: Job) -> Result:
        with self.runtime.plain_errors(job):
            async with self.runtime.slots.hold(job):
                return await self._backends[job.config.sandbox].run(job)

    async def preview(self, job: Job) -> Preview:
        with self.runtime.plain_errors(job):
            return await self._backends[job.config.sandbox].preview(job)

    async def admit(self, job: Job) -> None:
        with self.runtime.plain_errors(job):
            await self._backends[job.config.sandbox].admit(job)

    async def probe(self, config: Config) -> str | None:
        return await self._backends[config.sandbox].probe(config)

    async def check(self, config: Config, policy: Policy) -> list[str]:
        problems = [f"`mounts` names {path}, which does not exist." for path in policy.mounts if not path.exists()]
        problems += await self._backends[config.sandbox].check(config, policy)
        return problems + await self.runtime.credential_problems(config, policy)

    def warm(self, config: Config, policy: Policy) -> None:
        self._backends[config.sandbox].warm(config, policy)

    async def masked(self, job: Job) -> dict[str, Secrecy]:
        with self.runtime.plain_errors(job):
            return await self._backends[job.config.sandbox].masked(job)

    def mask(self, policy: Policy) -> Mask:
        return self.runtime.machine.mask(policy)

    def conceal(self, text: str, policy: Policy) -> str:
        return self.runtime.conceal(text, policy)
