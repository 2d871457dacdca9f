"""The back end for `sandbox: none`. Nothing holds a command back, so it runs only what a person approved."""

import os
import tempfile
from dataclasses import replace

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.environment import environment
from shmobster.sandbox.files.paths import real
from shmobster.sandbox.job import WORKSPACE, Job, Preview, Result, Secrecy
from shmobster.sandbox.masking import Mask
from shmobster.sandbox.process.sandbox_process import LaunchSpec
from shmobster.sandbox.process.supervision import Supervision
from shmobster.sandbox.runtime import Runtime
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.settings.registries import Sources, find_sources


class Unconfined(Backend):
    """Runs approved commands, and the bot's own reading scripts, as the bot's account."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def run(self, job: Job) -> Result:
        if not job.approved and not (job.own_script and job.grant == Grant()):
            raise SandboxError("With `sandbox: none`, nothing runs or is fetched without an approval.")
        if job.workspace_override or any(str(mount.source) != mount.target for mount in job.mounts):
            raise SandboxError("This needs the sandbox, and the config says `sandbox: none`.")
        runtime, directory = self._runtime, real(job.policy.cwd)
        toolchains = (await runtime.machine.planner(job.config, job.policy)).protected_paths.toolchains
        given = await runtime.credentials(job)
        sources = await find_sources(job.config.registries) if job.grant.registries else Sources()
        with tempfile.TemporaryDirectory() as fresh:
            env = environment(job, toolchains, sources.env, given.env, runtime.machine.lasting_home(job) or fresh)
            async with runtime.process(job, LaunchSpec(None)) as process:
                supervision = Supervision(process, job, lambda: None)
                start = os.path.join(directory, os.path.relpath(job.directory, WORKSPACE))
                supervision.begin(env | {"WORKSPACE": directory}, start)
                clean = runtime.cleaner(job.policy, job)
                result = await supervision.result(clean)
        return replace(result, notes=(*result.notes, *map(clean, given.notes)))

    async def preview(self, job: Job) -> Preview:
        raise SandboxError("There is no preview with `sandbox: none`: it needs an overlay.")

    async def admit(self, job: Job) -> None:
        """Any policy will do."""

    async def probe(self, config: Config) -> str | None:
        return "`sandbox: none` leaves commands unconfined. Remove it once bubblewrap can run here."

    async def check(self, config: Config, policy: Policy) -> list[str]:
        problems = []
        if unenforced := [f"`{name}`" for name in ("exclude", "hosts") if getattr(policy, name)]:
            problems.append(f"With `sandbox: none`, nothing enforces {' or '.join(unenforced)}.")
        if not policy.cwd.is_dir():
            problems.append(f"`cwd` names {policy.cwd}, which is not a directory.")
        return problems

    def warm(self, config: Config, policy: Policy) -> None:
        """There is nothing to prepare."""

    async def masked(self, job: Job) -> dict[str, Secrecy]:
        return {}

    def mask(self, policy: Policy) -> Mask:
        return self._runtime.machine.mask(policy)

    def conceal(self, text: str, policy: Policy) -> str:
        return self._runtime.conceal(text, policy)
