"""One command under way, in the foreground or the background."""

from dataclasses import dataclass, field

import anyio

from shmobster.call import Call
from shmobster.core.action import Outcome
from shmobster.sandbox.job import Job, Watch
from shmobster.store.ledger import Status


@dataclass(eq=False)
class Command:
    """It exists from when the command is handed in until it has ended."""

    id: str
    call: Call
    job: Job
    watch: Watch
    since: float
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    ended: anyio.Event = field(default_factory=anyio.Event)
    why_stopped: str = "Stopped"

    def stop(self, why: str) -> None:
        """End it. `why` starts the sentence that says so."""
        if not self.scope.cancel_called:
            self.why_stopped = why
            self.scope.cancel()

    def stopped(self) -> Outcome:
        """The outcome of having been cut short, with what it had printed."""
        if not self.watch.has_begun:
            return Outcome(Status.REFUSED, f"{self.why_stopped} before it started.")
        if self.job.grant.writable:
            headline = f"{self.why_stopped} before it finished. It may have done part of its work."
            return Outcome(Status.UNKNOWN, headline, self.watch.output)
        return Outcome(Status.FAILED, f"{self.why_stopped} before it finished.", self.watch.output)
