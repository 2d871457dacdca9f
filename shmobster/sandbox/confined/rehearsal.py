"""Runs a job on a throwaway overlay, to show what it would change."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.files.paths import within
from shmobster.sandbox.job import WORKSPACE, Job, Preview, Result
from shmobster.sandbox.plan import Plan
from shmobster.sandbox.preview import compare
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.sandbox.runtime import Runtime

REHEARSAL_SECONDS = 60


async def rehearse(
    runtime: Runtime,
    job: Job,
    make_plan: Callable[[Job], Awaitable[Plan]],
    execute: Callable[[Plan], Awaitable[Result]],
) -> Preview:
    """Run the job with no credentials, and compare. Raises SandboxError where there are no overlays.

    It has no network, except for the registries if it comes with an inspector.
    """
    policy = job.policy.model_copy(update={"timeout": min(job.policy.timeout, REHEARSAL_SECONDS)})
    grant = Grant(writable=True, git_config=True, registries=job.inspector is not None)
    job = replace(job, policy=policy, grant=grant, raw=False)
    async with runtime.slots.hold(job):
        plan = await make_plan(job)
        async with runtime.machine.overlays(plan.layout) as overlays:
            try:
                result = await execute(plan)
            except SandboxError as error:
                raise SandboxError(f"There is no preview here: overlays are unavailable. {error}") from error
            shown = {bind: one.upper for bind, one in overlays.items() if within(bind.target, WORKSPACE)}
            changes, total, diff = await anyio.to_thread.run_sync(compare, shown, plan.layout.hidden)
    clean, ends = runtime.cleaner(policy, job), HeadTailBuffer(job.output_limit)
    ends.add(diff.encode())
    return Preview(result, tuple(replace(c, path=clean(c.path)) for c in changes), total, ends.text(clean))
