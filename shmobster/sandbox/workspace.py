"""The one way to touch a channel's files or to run anything.

Files are seen as a command sees them, so links and excluded paths mean the same to both.
"""

import hashlib
import os
import posixpath
import re
import shlex
import unicodedata
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import anyio

from shmobster.call import Call
from shmobster.errors import ActionError, SandboxError
from shmobster.grant import Grant
from shmobster.redaction.hidden import reveal_hidden
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.duplex import Duplex
from shmobster.sandbox.job import EDIT_IN_PROGRESS, WORKSPACE, Job, Preview, Result, Secrecy
from shmobster.sandbox.masking import Mask
from shmobster.settings.config import Config
from shmobster.settings.patterns import covers
from shmobster.settings.policy import Policy

JobFilter = Callable[[Call, Job], Job]
BeforeChange = Callable[[Call, Grant], Awaitable[list[str]]]
RegistryGuard = Callable[[Job, Backend], Awaitable[Result]]  # runs the job there, with an inspector
Recalls = Callable[[str], list[str]]  # gives a channel's `Workspace.recalled`

MEGABYTE = 1_000_000
ABSENT = "absent"

_REF = re.compile(r"\w[\w./+@-]{0,199}")
_PRELUDE = 'set -euo pipefail\nfail() { echo "$*" >&2; exit 1; }\n'
_LOAD = r"""
path=$1 limit=$2
for spelling in "$1" "$3" "$4"; do [[ ! -e $spelling ]] || { path=$spelling; break; }; done
real=$(realpath -m --relative-base=. -- "$path"; echo .); real=${real%?.}
printf '%s\0' "$real"
[[ -e $real ]] || exit 0
[[ ! -d $real ]] || { printf /; exit; }
[[ -f $real && -r $real ]] || fail "$path is not a readable file"
printf +; head -c "$((limit + 1))" < "$real"
"""
_SAVE = r"""
path=$1 expected=$2 folder=$(dirname -- "$1")
[[ $(realpath -m --relative-base=. -- "$path") == "$path" ]] || fail "Nothing was written: $path is now a link."
mkdir -p -- "$folder"
exec 9< "$folder"; flock 9
found=absent; [[ ! -e $path ]] || found=$(sha256sum < "$path")
[[ ${found%% *} == "$expected" ]] || fail "Nothing was written: $path has changed since it was read."
if [[ $4 ]]; then  # a rename would take a secret file's mask off it, for the commands that are running
    dd of="$path" bs=4M iflag=fullblock conv=notrunc,fsync status=none; truncate -s "$4" -- "$path"; exit
fi
new=$folder/$3; trap 'rm -f -- "$new"' EXIT
rm -f -- "$new"; (umask 077; set -C; cat > "$new")
if [[ -e $path ]]; then chmod --reference="$path" -- "$new"; else chmod -- =rw "$new"; fi
sync -- "$new"; mv -fT -- "$new" "$path"
"""


class NotAFileError(ActionError):
    """The path names a folder."""


@dataclass(frozen=True)
class File:
    path: str  # with every link resolved: relative to the channel's directory, or absolute if outside it
    content: bytes | None  # None: there is no such file
    secrecy: Secrecy | None = None  # set if `content` is the real one of a masked file

    @property
    def inside(self) -> bool:
        return not posixpath.isabs(self.path)

    @cached_property
    def digest(self) -> str:
        return ABSENT if self.content is None else hashlib.sha256(self.content).hexdigest()


class Workspace:
    """Callers pass and get plain data, so a back end need not be this machine."""

    def __init__(
        self,
        backend: Backend,
        job_filters: Sequence[JobFilter] = (),
        before_change: Sequence[BeforeChange] = (),
        registry_guards: Sequence[RegistryGuard] = (),
        recalls: Sequence[Recalls] = (),
    ) -> None:
        self._backend, self._job_filters, self._before_change = backend, job_filters, before_change
        self._registry_guards, self._recalls = registry_guards, recalls

    def recalled(self, channel: str) -> list[str]:
        """The packages that a channel was served and may no longer have, named as in `Result.served`."""
        return [package for recalls in self._recalls for package in recalls(channel)]

    def channel_job(self, call: Call, command: str = "", grant: Grant | None = None) -> Job:
        """A job in the channel's own directory, wherever the thread works."""
        return Job(command, call.config, call.policy, grant or Grant(), approved=call.approver is not None)

    def job(self, call: Call, command: str = "", grant: Grant | None = None) -> Job:
        """A job in the place where the call's thread works."""
        job = self.channel_job(call, command, grant)
        for adjust in self._job_filters:
            job = adjust(call, job)
        return job

    def directory(self, call: Call) -> str:
        """Where the thread's commands start, as they see it."""
        return self.job(call).directory

    async def prepare_change(self, call: Call, grant: Grant) -> tuple[str, ...]:
        """Make ready for a change with this grant, and return notes for its result. Raises ActionError if it cannot."""
        return tuple([note for prepare in self._before_change for note in await prepare(call, grant)])

    async def run(self, job: Job) -> Result:
        """Run a job, with its grant and no more. One that could install from a registry is inspected."""
        if job.grant.draft and not job.own_folders:
            raise ActionError("Not run: this thread's draft was dropped.")
        if self._registry_guards and (job.grant.registries or (job.grant.network and job.grant.writable)):
            return await self._registry_guards[0](job, self._backend)
        return await self._backend.run(job)

    @asynccontextmanager
    async def connect(self, job: Job) -> AsyncIterator[Duplex]:
        """Run a job that is talked to over its standard input and output. It is ended on the way out."""
        if not job.config.confined:
            raise SandboxError("This needs the sandbox, and the config says `sandbox: none`.")
        async with Duplex.around(self.run, job) as duplex:
            yield duplex

    async def script(self, job: Job, *arguments: str) -> bytes:
        """Run one of the bot's own scripts with these positional arguments, and return the bytes that it printed."""
        if any("\0" in argument for argument in arguments):
            raise ActionError("A name cannot hold a NUL character.")
        command = f"{_PRELUDE}set -- {shlex.join(arguments)}\n{job.command}"
        result = await self.run(replace(job, command=command, raw=True, own_script=True))
        if result.exit_code:
            said = " ".join([result.output.strip(), *result.notes]).strip()
            raise ActionError(said or f"Exit code {result.exit_code}.")
        return result.stdout

    async def preview(self, job: Job) -> Preview:
        """Find what a job would change, and change nothing."""
        return await self._backend.preview(job)

    async def admit(self, job: Job) -> None:
        """Raises SandboxError if the job could not run, so that nobody approves it in vain."""
        await self._backend.admit(job)

    async def probe(self, config: Config) -> str | None:
        """Why nothing can be confined, with the fix. None if all is well."""
        return await self._backend.probe(config)

    async def check(self, config: Config, policy: Policy) -> list[str]:
        """What keeps this policy from working as written, each with its fix."""
        return await self._backend.check(config, policy)

    def head_stamp(self, call: Call) -> object:
        """A value that changes when the channel's repository moves to another commit. None if there is none."""
        return self._backend.head_stamp(call.policy)

    def warm(self, call: Call) -> None:
        """Get ready for a read, which is likely soon. Never waits."""
        self._backend.warm(call.config, call.policy)

    async def masked(self, job: Job) -> dict[str, Secrecy]:
        """The secret files that an own script would see stand-ins for, by their paths from the top of /workspace."""
        return await self._backend.masked(replace(job, own_script=True, unmasked=False))

    def mask(self, policy: Policy) -> Mask:
        """What hides this machine's names and paths in a channel."""
        return self._backend.mask(policy)

    def conceal(self, policy: Policy, text: str) -> str:
        """Text that is fit for people: without secrets, or this machine's names and paths."""
        return self._backend.conceal(text, policy)

    def explain(self, call: Call, error: Exception) -> str:
        """An error's message, fit for the thread."""
        return self.conceal(call.policy, str(error))

    def locate(self, call: Call, path: str) -> str:
        """A path as the thread gave it, from the top of /workspace."""
        if not path.strip() or len(path) > 1024 or not _is_visible(path):
            raise ActionError("a path must be 1 to 1,024 visible characters")
        path = posixpath.join(self.directory(call), path)
        if path == WORKSPACE or path.startswith(WORKSPACE + "/"):
            return path.removeprefix(WORKSPACE).lstrip("/") or "."
        return path

    async def read(self, call: Call, path: str, limit: int, *, unmasked: bool = False) -> File:
        """The file at a path that the thread gave, if it has at most `limit` bytes.

        With `unmasked`, a secret file comes with its real bytes, and the caller must hide what its `secrecy` says.
        """
        path = self.locate(call, path)
        _check_not_excluded(posixpath.normpath(path), call.policy)
        job = replace(self.job(call, _LOAD), directory=WORKSPACE)
        file = await self._load(job, path, limit)
        if unmasked and file.content and (secrecy := (await self.masked(job)).get(file.path)):
            real = await self._load(replace(job, unmasked=True), file.path, limit)
            file = replace(real, secrecy=secrecy) if real.path == file.path else file
        if not _is_visible(file.path):
            raise ActionError(f"{path} leads to a name with hidden characters")
        if not (call.config.confined or file.inside or job.approved):
            raise ActionError(f"{path} is outside this channel's directory")
        _check_not_excluded(file.path, call.policy)
        if len(file.content or b"") > limit:
            raise ActionError(f"{path} is larger than {limit // MEGABYTE} MB, the limit of this tool")
        return file

    async def write(self, call: Call, file: File, replaces: str, grant: Grant) -> None:
        """Write the file in one step, if what is there still has the digest `replaces`."""
        job = replace(self.job(call, _SAVE, grant), directory=WORKSPACE, stdin=file.content or b"")
        size_in_place = str(len(job.stdin)) if file.secrecy else ""
        try:
            await self.script(
                replace(job, unmasked=True, writes_own_text=not file.secrecy),
                file.path,
                replaces,
                EDIT_IN_PROGRESS,
                size_in_place,
            )
        except BaseException:
            with anyio.CancelScope(shield=True), suppress(SandboxError):
                await self.admit(job)  # which clears away what a killed edit has left
            raise

    async def _load(self, job: Job, path: str, limit: int) -> File:
        # A Mac stores `é` and `が` as two characters each, and a keyboard types them as one.
        spellings = unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)
        real, _, rest = (await self.script(job, path, str(limit), *spellings)).partition(b"\0")
        if rest == b"/":
            raise NotAFileError(f"{path} is a directory")
        return File(os.fsdecode(real), rest[1:] if rest else None)


def check_ref(name: str) -> None:
    """Raises ActionError unless this is safe to give git as the name of a branch."""
    if not _REF.fullmatch(name) or ".." in name or name == "HEAD":
        raise ActionError(f"{name[:80]!r} is not a branch name. Use letters, digits and `. _ - /`.")


def _is_visible(path: str) -> bool:
    """Any space counts, such as a Japanese keyboard's or the narrow one in the name of a Mac's screenshot."""
    return reveal_hidden(path) == path and not any(unicodedata.category(one) in ("Cc", "Cs") for one in path)


def _check_not_excluded(path: str, policy: Policy) -> None:
    """The sandbox hides these anyway. This says so, where it would show an empty file or folder."""
    if covers(policy.exclude)(path):
        raise ActionError(f"{path} is excluded by this channel's policy")
