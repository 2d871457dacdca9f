"""A shell command."""

from dataclasses import dataclass

from shmobster.actions.workplace import job_for
from shmobster.conversation.message import Code
from shmobster.grant import Grant
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.sandbox.job import Job


@dataclass(frozen=True)
class Shell(Action):
    command: str

    kind = "shell"
    shares_card = True

    @property
    def summary(self) -> str:
        return self.command

    async def assess(self, context: Context) -> Assessment:
        verdict = context.services.gate.judge(self.command, context.policy, context.asker)
        return Assessment(self, verdict, (Code(self.command, "bash"),))

    def job(self, context: Context, grant: Grant) -> Job:
        return job_for(self.command, context, grant)

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        result = await context.services.sandbox.run(self.job(context, grant))
        status = Status.FAILED if result.exit_code else Status.DONE
        return Outcome(status, f"Exit code {result.exit_code}.", result.output, result.notes)
