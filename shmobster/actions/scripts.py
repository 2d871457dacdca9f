"""Runs the bot's own shell scripts in the sandbox. The bot's process never opens a channel's files itself."""

import shlex
from dataclasses import replace

from shmobster.errors import ActionError
from shmobster.sandbox.job import Job
from shmobster.sandbox.sandbox import Sandbox

_PRELUDE = 'set -euo pipefail\nfail() { echo "$*" >&2; exit 1; }\n'


async def run_script(sandbox: Sandbox, job: Job, *arguments: str) -> bytes:
    """Run `job.command` with these positional arguments, and return the exact bytes that it printed."""
    if any("\0" in argument for argument in arguments):
        raise ActionError("A name cannot hold a NUL character.")
    command = f"{_PRELUDE}set -- {shlex.join(arguments)}\n{job.command}"
    result = await sandbox.run(replace(job, command=command, raw=True))
    if result.exit_code:
        raise ActionError(" ".join([result.output.strip(), *result.notes]).strip() or f"Exit code {result.exit_code}.")
    return result.stdout
