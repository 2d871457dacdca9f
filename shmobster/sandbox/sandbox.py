"""Runs jobs under bubblewrap."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from functools import partial

import anyio
import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.proxy.server import Resolver, resolve
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden
from shmobster.sandbox import credentials
from shmobster.sandbox.aws import Profiles
from shmobster.sandbox.checks import policy_problems
from shmobster.sandbox.environment import environment
from shmobster.sandbox.files.paths import real
from shmobster.sandbox.hints import hints
from shmobster.sandbox.job import HOME, WORKSPACE, Job, Preview, Result
from shmobster.sandbox.machine import Machine
from shmobster.sandbox.network.egress import Egress
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.preview import compare
from shmobster.sandbox.process.launcher import Launcher
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.sandbox.process.sandbox_process import LaunchSpec, SandboxProcess
from shmobster.sandbox.process.supervision import Supervision
from shmobster.sandbox.process.warm_pool import WarmPool
from shmobster.sandbox.slots import Slots
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.hosts import Hosts
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.settings.registries import Sources, find_sources

REHEARSAL_SECONDS = 60


class Sandbox:
    """With `settings`, it also knows the other channels, and keeps their directories and credential files out."""

    def __init__(
        self, home: Home | None, redactor: Redactor, settings: LiveSettings | None = None, resolver: Resolver = resolve
    ) -> None:
        self._redactor, self._resolver = redactor, resolver
        self._machine, self._launcher = Machine(home, settings), Launcher()
        self._slots, self._profiles = Slots(), Profiles()
        self._spares = WarmPool(self._launcher)

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator["Sandbox"]:
        try:
            yield self
        finally:
            with anyio.CancelScope(shield=True):
                await self._spares.close()
            self._launcher.close()
            self._machine.close()

    async def probe(self) -> str | None:
        """Why no command can be confined on this machine, with the fix. None if all is well."""
        try:
            await self._machine.bubblewrap()
        except SandboxError as error:
            return str(error)
        return None

    async def check(self, config: Config, policy: Policy) -> list[str]:
        """What keeps this policy from working as written, each with its fix. For the operator: it may name paths."""
        problems = policy_problems(config, policy)
        everything = Grant(credentials=tuple(policy.credentials), aws=True)
        problems += (await self._credentials(Job("", config, policy, everything))).notes
        if config.sandbox != "none" and not await self.probe():
            try:
                await self._launch_spec_for_a_read(Job("", config, policy, fresh_home=True))
                (await self._machine.planner(config, policy)).directory(policy).exclusions.refuse_links()
            except SandboxError as error:
                problems.append(str(error))
        return problems

    async def admit(self, job: Job) -> None:
        """Raises SandboxError if nothing can run under this job's policy, so that nobody approves it in vain."""
        if job.config.sandbox != "none":
            with self._plain_errors(job):
                await self._plan(job)

    def conceal(self, text: str, policy: Policy) -> str:
        """What is done to a command's output, for text that came through a raw job."""
        return self._cleaner(policy)(text)

    def warm(self, config: Config, policy: Policy) -> None:
        """A read in this channel is likely soon. Never waits."""
        if config.sandbox != "none":
            self._spares.expect(policy.id, partial(self._launch_spec_for_a_read, Job("", config, policy)))

    async def run(self, job: Job) -> Result:
        with self._plain_errors(job):
            async with self._slots.hold(job):
                if job.config.sandbox == "none":
                    return await self._run_unconfined(job)
                plan = await self._plan(job)
                try:
                    result = await self._run_planned(plan)
                finally:
                    notes = await self._quarantine_hooks(plan)
                return replace(result, notes=(*result.notes, *notes)) if notes else result

    async def rehearse(self, job: Job) -> Preview:
        """Run it on a throwaway overlay, with no network or credentials. Raises SandboxError where that cannot be."""
        if job.config.sandbox == "none":
            raise SandboxError("There is no preview with `sandbox: none`: it needs an overlay.")
        if not (await self._machine.bubblewrap()).overlays:
            raise SandboxError("There is no preview on this machine: overlays need bubblewrap 0.11 or newer.")
        policy = job.policy.model_copy(update={"timeout": min(job.policy.timeout, REHEARSAL_SECONDS)})
        job = replace(job, policy=policy, grant=Grant(writable=True, git_config=True), raw=False)
        with self._plain_errors(job):
            async with self._slots.hold(job):
                plan = await self._plan(job)
                async with self._machine.overlays(plan.layout) as overlays:
                    try:
                        result = await self._run_planned(plan)
                    except SandboxError as error:
                        raise SandboxError(f"There is no preview here: overlays are unavailable. {error}") from error
                    shown = [overlay for overlay in overlays if overlay.bind.target != HOME]
                    changes, total, diff = await anyio.to_thread.run_sync(compare, shown, plan.layout.hidden)
        clean, ends = self._cleaner(policy, job), HeadTailBuffer(job.output_limit)
        ends.add(diff.encode())
        return Preview(result, tuple(replace(c, path=clean(c.path)) for c in changes), total, ends.text(clean))

    async def _plan(self, job: Job) -> Plan:
        async def ask(command: str, stdin: bytes) -> Result:
            question = Job(command, job.config, job.policy, stdin=stdin, fresh_home=True, raw=True)
            return await self._run_planned(await planner.plan(question, None, None))

        await self._machine.bubblewrap()
        planner = await self._machine.planner(job.config, job.policy)
        return await planner.plan(job, self._machine.lasting_home(job), ask)

    async def _launch_spec_for_a_read(self, job: Job) -> LaunchSpec:
        with self._plain_errors(job):
            return (await self._plan(job)).launch_spec(await self._machine.bubblewrap(), {})

    async def _credentials(self, job: Job) -> credentials.CredentialBundle:
        if not job.grant.credentials and not job.grant.aws:
            return credentials.CredentialBundle()
        protected_paths = (await self._machine.planner(job.config, job.policy)).protected_paths
        return await credentials.gather(job, protected_paths, self._profiles, self._redactor)

    async def _run_planned(self, plan: Plan) -> Result:
        job, grant = plan.job, plan.job.grant
        given = await self._credentials(job)
        sources = await find_sources(job.config.registries) if grant.registries else Sources()
        egress = None
        if grant.network or grant.registries:
            hosts = Hosts.of(job.config, job.policy, sources.hosts) if grant.network else Hosts.only(sources.hosts)
            egress = Egress(hosts, self._resolver)
            given.files["/etc/hosts"] = egress.hosts_file
        env = environment(job, plan.toolchains, sources.env, given.env)
        launch_spec = plan.launch_spec(await self._machine.bubblewrap(), given.files)
        async with contextlib.AsyncExitStack() as stack:
            cell = await stack.enter_async_context(self._cell(job, launch_spec))
            if egress:
                await stack.enter_async_context(egress.serving(cell.init))
            supervision = Supervision(cell, job, plan.breach)
            supervision.begin(env, job.directory)
            if job.is_plain_read:
                self._spares.replace(job.policy.id, launch_spec)
            clean = self._cleaner(job.policy, job)
            result = await supervision.result(clean)
        notes = [*given.notes, *(egress.notes if egress else ()), *hints(job, result)]
        return replace(result, notes=(*result.notes, *map(clean, notes))) if notes else result

    async def _run_unconfined(self, job: Job) -> Result:
        if not job.approved and not (job.own_script and job.grant == Grant()):
            raise SandboxError("With `sandbox: none`, nothing runs or is fetched without an approval.")
        planner = await self._machine.planner(job.config, job.policy)
        directory = real(job.workspace_override or job.policy.cwd)
        if job.workspace_override or any(str(mount.source) != mount.target for mount in job.mounts):
            raise SandboxError("This needs the sandbox, and the config says `sandbox: none`.")
        given = await self._credentials(job)
        sources = await find_sources(job.config.registries) if job.grant.registries else Sources()
        with tempfile.TemporaryDirectory() as fresh:
            home = self._machine.lasting_home(job) or fresh
            env = environment(job, planner.protected_paths.toolchains, sources.env, given.env, home)
            async with self._cell(job, LaunchSpec(None)) as cell:
                supervision = Supervision(cell, job, lambda: None)
                start = os.path.join(directory, os.path.relpath(job.directory, WORKSPACE))
                supervision.begin(env | {"WORKSPACE": directory}, start)
                clean = self._cleaner(job.policy, job)
                result = await supervision.result(clean)
        return replace(result, notes=(*result.notes, *map(clean, given.notes)))

    @contextlib.asynccontextmanager
    async def _cell(self, job: Job, launch_spec: LaunchSpec) -> AsyncIterator[SandboxProcess]:
        cell = self._spares.take(job.policy.id, launch_spec)
        try:
            await cell.ready()
            yield cell
        finally:
            with anyio.CancelScope(shield=True):
                await cell.close(thorough=job.grant.writable or cell.is_alive)

    async def _quarantine_hooks(self, plan: Plan) -> list[str]:
        if plan.survey is None:
            return []
        with anyio.CancelScope(shield=True):
            paths = await anyio.to_thread.run_sync(
                plan.directory.repositories.quarantine_hooks, plan.survey, plan.layout.hidden
            )
        names = self.conceal(", ".join(paths[:10]), plan.job.policy)
        return [f"Git's hooks and config change only with a card, so these were set aside: {names}"] if paths else []

    def _cleaner(self, policy: Policy, job: Job | None = None) -> Callable[[str], str]:
        mask = self._machine.mask(policy, job)
        return lambda text: mask(self._redactor.redact(strip_hidden(text)))

    @contextlib.contextmanager
    def _plain_errors(self, job: Job) -> Iterator[None]:
        try:
            yield
        except SandboxError as error:
            raise SandboxError(self._cleaner(job.policy, job)(str(error))) from error
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error.strerror}.") from error
