"""Where in the channel's directory a thread works, and as whom."""

from shmobster.grant import Grant
from shmobster.requests.context import Context
from shmobster.sandbox.job import Job


def job_for(command: str, context: Context, grant: Grant) -> Job:
    """The job that runs `command` for this thread."""
    return Job(command, context.config, context.policy, grant)
