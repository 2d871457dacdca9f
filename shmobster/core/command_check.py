"""How a feature has its say on a shell command, on top of the gate's verdict."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from shmobster.call import Call
from shmobster.conversation.message import Message, Part
from shmobster.core.options import Option
from shmobster.gate.verdict import Verdict
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.shell.analysis import Analysis


@dataclass(frozen=True)
class Review:
    """What one check makes of a command."""

    verdict: Verdict  # the one that it was given, or a stricter one
    shown: tuple[Part, ...] = ()  # for the card, or for the refusal
    runs: str = ""  # the command that must run in its place, if any
    kept: Any = None  # JSON-like data that is stored with the request, and handed back to the check
    options: tuple[Option, ...] = ()  # what an approver may add, if the command waits


class CommandCheck:
    """Every method does nothing by default. `kept` is None if the check gave no review."""

    name: ClassVar[str]  # under which its data is stored

    async def review(self, call: Call, analysis: Analysis, verdict: Verdict) -> Review | None:
        """Look at a command that changes something, or that waits."""
        return None

    async def recheck(self, call: Call, kept: Any) -> str | None:
        """Just before an approved run: what is no longer as the card showed it."""
        return None

    async def take_options(self, call: Call, kept: Any, grant: Grant) -> Grant:
        """Act on this check's phrases in `call.chosen`, as `Action.take_options` does."""
        return grant

    @asynccontextmanager
    async def running(self, call: Call, analysis: Analysis, kept: Any, job: Job) -> AsyncIterator[Job]:
        """Surround the command's run, and yield the job to run. Raising ActionError first keeps it from running."""
        yield job

    @asynccontextmanager
    async def previewing(self, kept: Any, job: Job) -> AsyncIterator[tuple[Job, Message]]:
        """The same for a preview, with anything more to show."""
        yield job, ()
