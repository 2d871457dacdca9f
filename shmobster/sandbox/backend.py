"""What the workspace needs of whatever runs its jobs."""

from typing import Protocol

from shmobster.sandbox.job import Job, Preview, Result
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


class Backend(Protocol):
    """Each method does what the one of `Workspace` that calls it says."""

    async def run(self, job: Job) -> Result: ...

    async def rehearse(self, job: Job) -> Preview: ...

    async def admit(self, job: Job) -> None: ...

    async def probe(self) -> str | None: ...

    async def check(self, config: Config, policy: Policy) -> list[str]: ...

    def warm(self, config: Config, policy: Policy) -> None: ...

    def conceal(self, text: str, policy: Policy) -> str: ...
