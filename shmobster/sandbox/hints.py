"""Explains the errors that the sandbox itself causes, which programs report in the kernel's words."""

import re
from collections.abc import Iterable, Iterator

from shmobster.redaction.secret_files import could_be_secret
from shmobster.sandbox.job import WORKSPACE, Job, Result

_WANTED_THE_NETWORK = re.compile(
    r"ould not resolve host|failure in name resolution|etwork is unreachable|EAI_AGAIN|dns error|UnknownHostException|"
    r"dial tcp: lookup"
)
_LAST_WORDS = 3000  # characters. Before these, the words are more likely a warning or a log's, and not why it failed
_WROTE_IN_A_READ = re.compile(r"(?i)cannot execute .{1,40} in a read.only transaction")
_UNSIGNED = re.compile(
    r"InvalidAccessKeyId|InvalidClientTokenId|UnrecognizedClient|(Credential|AccessKeyId)=PLACEHOLDER"
)
_BINARY = re.compile(r"(?m)^Binary files (?:/dev/null and )?[ab]/(\S{1,200}) ")
_MOST_NAMES = 100
_BUSY = "Device or resource busy"
_IS_A_MOUNT = re.compile(r"(?i)resource busy|cross-device|too large for defined data type|read-only file system")
_GITS_OWN = re.compile(rf"\.git\b.{{0,200}}({_BUSY}|Read-only file system)")


def hints(job: Job, result: Result) -> Iterator[str]:
    grant = job.grant
    wanted_it = result.exit_code and not result.notes and _WANTED_THE_NETWORK.search(result.output[-_LAST_WORDS:])
    if wanted_it and not (grant.network or grant.registries) and (grant.writable or _is_a_clients_error(result.output)):
        yield "This command ran with no network."
    if grant.network and not grant.writable and _WROTE_IN_A_READ.search(result.output):
        yield (
            "This query would change the database, and a read's session is read-only. "
            "To run it as a change, which waits for approval, put it in a file, and give the client that file."
        )
    if (grant.aws or grant.credentials) and not grant.aws_keys and _UNSIGNED.search(result.output):
        yield (
            "Commands hold a placeholder for AWS's keys. It works at AWS and at the `AWS_ENDPOINT_URL` in the policy's "
            "`env`, but not in a presigned URL. For real keys, it takes `approve ID with AWS_SECRET_ACCESS_KEY`."
        )
    binaries = _BINARY.findall(result.output)[:_MOST_NAMES] if job.is_masked and not job.own_script else []
    if any(could_be_secret(path.rpartition("/")[2]) for path in binaries):
        yield "With no card, git takes secret files for binary, and so shows none of their lines."
    if grant.writable and not grant.git_config and _GITS_OWN.search(result.output):
        yield "Git's hooks and config, and so the folders that hold them, are changed or removed only with a card."
    elif grant.writable and job.policy.exclude and _BUSY in result.output:
        yield "A path in this channel's `exclude`, and each folder above it, cannot be moved or removed."
    layers = (layer.target.removeprefix(f"{WORKSPACE}/") for layer in job.layers)
    verify = job.policy.verify if grant.writable and not (grant.git_config or job.policy.setup) else None
    if verify and result.exit_code and (name := _named_in_errors(verify.dependencies, result.output)):
        yield f"The verifier relies on {name}, so only an approved command, or one in a draft, can change it."
    if result.exit_code and grant.writable and job.layers and (shared := _named_in_errors(layers, result.output)):
        yield (
            f"{shared} is shared with other drafts, so it cannot be removed or replaced whole. Name it to `rm -rf` or "
            "`mv` in a command of its own, and it becomes this draft's."
        )


def _named_in_errors(names: Iterable[str], output: str) -> str:
    """The first of these paths that the output says cannot be written or moved."""
    errors = [line for line in output[-_LAST_WORDS:].splitlines() if _IS_A_MOUNT.search(line)]
    return next((name for name in names if any(name.rpartition("/")[2] in line for line in errors)), "")


def _is_a_clients_error(output: str) -> bool:
    """Whether the words are in the last line. Above it, a read has more likely printed them from a file."""
    return bool(_WANTED_THE_NETWORK.search(output.rstrip().rpartition("\n")[2]))
