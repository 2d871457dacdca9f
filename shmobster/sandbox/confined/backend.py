"""Runs jobs under bubblewrap."""

from dataclasses import replace
from functools import partial

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.proxy.dialler import Resolver
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.confined.checks import directory_problems
from shmobster.sandbox.confined.cleanup import Cleanup
from shmobster.sandbox.confined.execution import execute
from shmobster.sandbox.confined.file_hints import file_hints
from shmobster.sandbox.confined.host_view import show_the_machine
from shmobster.sandbox.confined.masking import Masking
from shmobster.sandbox.confined.preview import run_preview
from shmobster.sandbox.files.draft_binds import lasting_overlays
from shmobster.sandbox.files.paths import within
from shmobster.sandbox.git.preparation import tell_git
from shmobster.sandbox.job import WORKSPACE, Job, Preview, Result, Secrecy
from shmobster.sandbox.machine import OWN_FILES
from shmobster.sandbox.masking import Mask
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.process.sandbox_process import LaunchSpec
from shmobster.sandbox.runtime import Runtime
from shmobster.sandbox.secrets.masks import Masks
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


class Confined(Backend):
    """Plans what a job's sandbox holds, runs the job there, and cleans up after it."""

    def __init__(self, runtime: Runtime, resolver: Resolver) -> None:
        self._runtime, self._machine = runtime, runtime.machine
        self._execute = partial(execute, runtime, resolver)
        self._masks = Masks(self._machine.scratch / "masks", self._machine.scratch / OWN_FILES, runtime.redactor)
        self._masking = Masking(self._masks)
        self._cleanup = Cleanup(self._machine.scratch / "unfinished")

    async def run(self, job: Job) -> Result:
        plan = await self._plan(job)
        async with self._cleanup.around(plan) as notes, self._masking.around(plan, notes):
            with lasting_overlays(plan.layout):
                result = await self._execute(plan)
        notes += file_hints(plan, result)
        notes = list(map(self._runtime.cleaner(job.policy, job), notes)) if notes else notes
        return replace(result, notes=(*result.notes, *notes)) if notes else result

    async def preview(self, job: Job) -> Preview:
        return await run_preview(self._runtime, job, self._plan, self._execute)

    async def admit(self, job: Job) -> None:
        await self._plan(job)

    async def probe(self, config: Config) -> str | None:
        await self._cleanup.recover()  # this is asked as the bot starts
        try:
            await self._machine.bubblewrap()
        except SandboxError as error:
            return str(error)
        return None

    async def check(self, config: Config, policy: Policy) -> list[str]:
        problems = directory_problems(policy)
        if not await self.probe(config):
            try:
                await self._launch_spec_for_a_read(Job("", config, policy, fresh_home=True))
                (await self._machine.planner(config, policy)).directory(policy).exclusions.refuse_links()
            except SandboxError as error:
                problems.append(str(error))
        return problems

    def warm(self, config: Config, policy: Policy) -> None:
        self._runtime.warm_pool.expect(policy.id, partial(self._launch_spec_for_a_read, Job("", config, policy)))

    async def masked(self, job: Job) -> dict[str, Secrecy]:
        plan = await self._plan(job)
        inside = (one for one in plan.masks if within(one.path, plan.directory.path))
        return {one.path[len(plan.directory.path) + 1 :]: Secrecy(one.kind, bool(one.blob)) for one in inside}

    def mask(self, policy: Policy) -> Mask:
        return self._machine.mask(policy)

    def conceal(self, text: str, policy: Policy) -> str:
        return self._runtime.conceal(text, policy)

    async def _plan(self, job: Job) -> Plan:
        async def ask(command: str, stdin: bytes) -> Result:
            question = Job(command, job.config, job.policy, stdin=stdin, fresh_home=True, raw=True)
            return await self._execute(await planner.plan(question, None, None))

        async def ask_where_it_runs(command: str, stdin: bytes) -> Result:
            question = replace(
                job, command=command, stdin=stdin, grant=Grant(), directory=WORKSPACE, env={}, stream=None
            )
            question = replace(question, raw=True, own_script=True, background=False, watch=None, own_folders=None)
            return await self._execute(await planner.plan(question, None, None))

        await self._cleanup.recover()
        grant = job.grant
        if grant.host_view and (grant != Grant(host_view=True) or not job.policy.host_view):
            raise SandboxError("Only a read with no network or credentials can see the machine, and with `host_view`.")
        bubblewrap = await self._machine.bubblewrap()
        planner = await self._machine.planner(job.config, job.policy)
        plan = await planner.plan(job, self._machine.lasting_home(job), ask)
        if grant.host_view:
            show_the_machine(plan, planner.protected_paths, planner.etc, bool(bubblewrap.landlock))
        await self._masking.apply(plan, ask_where_it_runs)
        tell_git(plan, self._masks.mask)
        return plan

    async def _launch_spec_for_a_read(self, job: Job) -> LaunchSpec:
        with self._runtime.plain_errors(job):
            return (await self._plan(job)).launch_spec(await self._machine.bubblewrap(), {})
