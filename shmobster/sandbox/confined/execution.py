"""Runs one planned job, with its credentials, network and variables."""

import contextlib
from dataclasses import replace

from shmobster.proxy.dialler import Resolver
from shmobster.sandbox import ssh_agent
from shmobster.sandbox.databases import READ_ONLY_ENV, READ_ONLY_FILES
from shmobster.sandbox.environment import environment
from shmobster.sandbox.files.layout import Bind
from shmobster.sandbox.hints import hints
from shmobster.sandbox.job import Result
from shmobster.sandbox.network.mirrors import mirror_settings
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.process.supervision import Supervision
from shmobster.sandbox.runtime import Runtime
from shmobster.settings.registries import Sources, find_sources


async def execute(runtime: Runtime, resolver: Resolver, plan: Plan) -> Result:
    """Start the sandbox that the plan describes, and run its job to the end."""
    job, grant = plan.job, plan.job.grant
    given = await runtime.credentials(job)
    sources = await find_sources(job.config.registries) if grant.registries or job.inspector else Sources()
    egress = None
    if grant.network or grant.registries:
        from shmobster.sandbox.network.access import open_access  # not at start-up, since cryptography loads slowly

        access = await open_access(job, sources, given.rules, resolver, ":".join(plan.toolchains.path))
        egress = access.egress
        given.env |= access.env
        given.files |= access.files
    if grant.network and not grant.writable:
        given.env |= READ_ONLY_ENV
        given.files |= READ_ONLY_FILES
    mirror_env, mirror_files = mirror_settings(job.config.registries) if grant.writable else ({}, {})
    given.files |= mirror_files
    async with contextlib.AsyncExitStack() as stack:
        if given.ssh_keys:
            folder = await stack.enter_async_context(ssh_agent.ssh_agent(given.ssh_keys))
            plan.layout.binds.append(Bind(folder, ssh_agent.FOLDER, trusted=True))
            plan.has_ssh_agent, given.env["SSH_AUTH_SOCK"] = True, ssh_agent.SOCKET
        env = environment(job, plan.toolchains, mirror_env | (sources.env if grant.registries else {}), given.env)
        launch_spec = plan.launch_spec(await runtime.machine.bubblewrap(), given.files)
        process = await stack.enter_async_context(runtime.process(job, launch_spec))
        if egress:
            await stack.enter_async_context(egress.serving(process.init))
        await stack.enter_async_context(runtime.job_servers.joined(job, process.init))
        supervision = Supervision(process, job, plan.breach)
        supervision.begin(env, job.directory)
        clean = runtime.cleaner(job.policy, job, [value for file in plan.in_plain_sight for value in file.values])
        result = await supervision.result(clean)
        if job.is_plain_read:  # only now, since a sandbox's start would take the CPU from a short command
            runtime.warm_pool.replace(job.policy.id, launch_spec)
    notes = [*given.notes, *(egress.notes(failed=bool(result.exit_code)) if egress else ()), *hints(job, result)]
    return replace(result, notes=(*result.notes, *map(clean, notes))) if notes else result
