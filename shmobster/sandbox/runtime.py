"""What both back ends share: this machine, its processes, the credentials and the cleaning of output."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial

import anyio

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden
from shmobster.sandbox import credentials
from shmobster.sandbox.aws import Profiles
from shmobster.sandbox.git.secret_diffs import without_binary_patches
from shmobster.sandbox.job import Job
from shmobster.sandbox.machine import Machine
from shmobster.sandbox.process.cgroups import Cgroups
from shmobster.sandbox.process.disk import DiskGuard
from shmobster.sandbox.process.job_servers import JobServers
from shmobster.sandbox.process.launcher import Launcher
from shmobster.sandbox.process.sandbox_process import LaunchSpec, SandboxProcess
from shmobster.sandbox.process.warm_pool import WarmPool
from shmobster.sandbox.secrets.named import Named, find_values
from shmobster.sandbox.slots import Slots
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


class Runtime:
    """Holds what lasts from one job to the next, whichever back end runs it."""

    def __init__(self, machine: Machine, redactor: Redactor) -> None:
        self.machine, self.redactor = machine, redactor
        self._launcher, self._profiles = Launcher(), Profiles()
        self.slots, self.warm_pool = Slots(), WarmPool(self._launcher)
        self.job_servers, self._cgroups, self._disks = JobServers(), Cgroups(), DiskGuard()

    async def close(self) -> None:
        """End the waiting processes, and remove the scratch files."""
        with anyio.CancelScope(shield=True):
            await self.warm_pool.close()
        self._launcher.close()
        self.machine.close()

    @contextlib.asynccontextmanager
    async def process(self, job: Job, launch_spec: LaunchSpec) -> AsyncIterator[SandboxProcess]:
        """A shell that is ready for the job's command. Afterwards it is ended, with all that it started."""
        process = self.warm_pool.take(job.policy.id, launch_spec)
        async with contextlib.AsyncExitStack() as limits:
            try:
                await process.ready()
                if not job.own_script:
                    process.cgroup = await limits.enter_async_context(self._cgroups.holding(process.init, job.policy))
                if folders := self._written_by(job):
                    process.is_rationed = limits.enter_context(
                        self._disks.watching(job, process.init, folders, process.stop)
                    )
                yield process
            finally:
                with anyio.CancelScope(shield=True):
                    await process.close(thorough=job.grant.writable or process.is_alive or bool(process.stopped))

    def _written_by(self, job: Job) -> list[str]:
        """A folder on each volume that the job can fill. Homes, previews and drafts lie beside the scratch folder."""
        folders = [mount.source for mount in job.mounts if mount.writable]
        if job.grant.writable:
            folders += [job.workspace_override or job.policy.cwd, self.machine.scratch]
        return [str(folder) for folder in folders]

    async def credentials(self, job: Job) -> credentials.CredentialBundle:
        """The credentials that the job was granted."""
        if not (job.grant.credentials or job.grant.aws or job.grant.network):
            return credentials.CredentialBundle()
        protected_paths = (await self.machine.planner(job.config, job.policy)).protected_paths
        return await credentials.Gathering(job, protected_paths, self._profiles, self.redactor).bundle()

    async def credential_problems(self, config: Config, policy: Policy) -> list[str]:
        """Why any of the policy's credentials cannot be had."""
        everything = Grant(credentials=tuple(policy.credentials), aws=True)
        return (await self.credentials(Job("", config, policy, everything))).notes

    def cleaner(self, policy: Policy, job: Job | None = None, values: Sequence[Named] = ()) -> Callable[[str], str]:
        """A function that takes secrets, these files' `values` and this machine's paths out of a command's output."""
        mask, redact = self.machine.mask(policy, job), self.redactor.redact
        if values:
            redact = partial(self.redactor.redact_also, find=partial(find_values, values=values))
        return lambda text: mask.without_paths(redact(without_binary_patches(strip_hidden(text))))

    def conceal(self, text: str, policy: Policy) -> str:
        """Text that is fit for people: cleaned as output is, and without this machine's names."""
        return self.machine.mask(policy)(self.redactor.redact(strip_hidden(text)))

    @contextlib.contextmanager
    def plain_errors(self, job: Job) -> Iterator[None]:
        """Turn a failure inside into a SandboxError that is fit for the thread."""
        try:
            yield
        except SandboxError as error:
            raise SandboxError(self.cleaner(job.policy, job)(str(error))) from error
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error.strerror}.") from error
