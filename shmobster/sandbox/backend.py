"""What the workspace needs of whatever runs its jobs."""

import os
from contextlib import suppress
from itertools import islice
from typing import Protocol

from shmobster.sandbox.job import Job, Preview, Result, Secrecy
from shmobster.sandbox.masking import Mask
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy

_MOST_ENTRIES = 200  # of a directory, that are looked at for repositories


class Backend(Protocol):
    """Runs jobs. It is given plain data and returns plain data, so it need not be this machine."""

    async def run(self, job: Job) -> Result:
        """Run a job, with its grant and no more."""

    async def preview(self, job: Job) -> Preview:
        """Find what a job would change, and change nothing. Raises SandboxError where that cannot be done."""

    async def admit(self, job: Job) -> None:
        """Raises SandboxError if nothing can run under this job's policy, so that nobody approves it in vain."""

    async def probe(self, config: Config) -> str | None:
        """Why commands cannot be confined, with the fix. None if all is well."""

    async def check(self, config: Config, policy: Policy) -> list[str]:
        """What keeps this policy from working as written, each with its fix. For the operator: it may name paths."""

    def head_stamp(self, policy: Policy) -> object:
        """A value that changes when the channel's repository moves to another commit. None if there is no repository.

        A directory that is no repository stands for those directly in it. The value is cheap, and may also change
        when nothing has moved. A back end on another machine overrides it.
        """
        gits = [policy.cwd / ".git"]
        if not os.path.lexists(gits[0]):
            with suppress(OSError), os.scandir(policy.cwd) as entries:
                folders = [entry for entry in islice(entries, _MOST_ENTRIES) if entry.is_dir(follow_symlinks=False)]
                gits = [git for folder in folders if os.path.lexists(git := policy.cwd / folder.name / ".git")]
        stamps = []
        for path in (git / name for git in gits for name in ("", "HEAD", "logs/HEAD", "refs/heads")):
            with suppress(OSError):
                stamps.append(path.lstat().st_ctime_ns)
        return tuple(stamps) or None

    def warm(self, config: Config, policy: Policy) -> None:
        """Get ready for a read in this channel, which is likely soon. Never waits."""

    async def masked(self, job: Job) -> dict[str, Secrecy]:
        """The secret files that the job would see stand-ins for, by their paths from the top of /workspace."""

    def mask(self, policy: Policy) -> Mask:
        """What hides this machine's names and paths in a channel."""

    def conceal(self, text: str, policy: Policy) -> str:
        """Text that is fit for people: without secrets, or this machine's names and paths."""
