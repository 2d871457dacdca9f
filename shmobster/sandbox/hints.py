"""Explains the errors that the sandbox itself causes, which programs report in the kernel's words."""

import re
from collections.abc import Iterator

from shmobster.sandbox.job import Job, Result

_WANTED_THE_NETWORK = re.compile(
    r"ould not resolve host|failure in name resolution|etwork is unreachable|EAI_AGAIN|dns error"
)
_BUSY = "Device or resource busy"
_GITS_OWN = re.compile(rf"\.git\b.{{0,200}}({_BUSY}|Read-only file system)")


def hints(job: Job, result: Result) -> Iterator[str]:
    grant = job.grant
    if result.exit_code and not (grant.network or grant.registries) and _WANTED_THE_NETWORK.search(result.output):
        yield "This command ran with no network."
    if grant.writable and not grant.git_config and _GITS_OWN.search(result.output):
        yield "Git's hooks and config, and so the folders that hold them, are changed or removed only with a card."
    elif grant.writable and job.policy.exclude and _BUSY in result.output:
        yield "A path in this channel's `exclude`, and each folder above it, cannot be moved or removed."
