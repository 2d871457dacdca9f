"""The tool that starts a branch, and the hooks that keep a thread in its own place."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import Field

from shmobster.call import Call
from shmobster.core.action import kinds
from shmobster.core.command_check import CommandCheck
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import Arguments, Tool
from shmobster.features.drafts.branching import StartBranch
from shmobster.features.drafts.shared_checkout import check_own_checkout, make_room
from shmobster.features.drafts.worktrees import BranchServices, own_folder
from shmobster.sandbox.job import WORKSPACE, Job
from shmobster.shell.analysis import Analysis


class StartBranchArguments(Arguments):
    """Start or resume a git branch in this thread's own worktree. Call it alone, before you edit; after it, this
    thread's commands and file tools work there."""

    name: str
    start: str = Field(default="", description="Where a new branch starts, if not at the project's current branch.")


@dataclass(frozen=True)
class SharedCheckout(CommandCheck):
    """Keeps a command from switching the shared checkout's branch under another thread."""

    services: BranchServices

    name = "checkout"

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        notes = await make_room(analysis.command, call, self.services, job.grant)
        yield replace(_in_own_folder(self.services, call, job), notes=(*job.notes, *notes)) if notes else job


def _in_own_folder(services: BranchServices, call: Call, job: Job) -> Job:
    folder = own_folder(call, services)
    return replace(job, directory=f"{WORKSPACE}/{folder}") if folder else job


def build(services: Services) -> Feature:
    own = BranchServices(services.gate, services.workspace, services.store, services.approvals)
    return Feature(
        tools=[Tool.of("start_branch", StartBranchArguments, lambda given, _: StartBranch(given.name, given.start))],
        actions=kinds(own, StartBranch),
        command_checks=[SharedCheckout(own)],
        job_filters=[partial(_in_own_folder, own)],
        before_change=[lambda call: check_own_checkout(call, own)],
    )
