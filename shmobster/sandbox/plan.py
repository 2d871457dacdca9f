"""What one job's sandbox holds, and how bubblewrap is told so."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import anyio.to_thread

from shmobster.sandbox import credentials
from shmobster.sandbox.files.etc import IGNORED_BY_GIT
from shmobster.sandbox.files.exclude import Exclusions
from shmobster.sandbox.files.layout import Layout
from shmobster.sandbox.files.paths import inode, repositories_above, within
from shmobster.sandbox.files.toolchains import Toolchains
from shmobster.sandbox.git.controls import GitSnapshot, Repositories
from shmobster.sandbox.git.history import History
from shmobster.sandbox.job import HOME, Job
from shmobster.sandbox.process.bubblewrap import ISOLATION, Bubblewrap
from shmobster.sandbox.process.landlock import restricted
from shmobster.sandbox.process.sandbox_process import SHELL, LaunchSpec
from shmobster.sandbox.process.seccomp import syscall_filter
from shmobster.settings.policy import Policy

# Half the mounts of bubblewrap's own /dev, since each mount adds to every command's start.
_DEVICES_FOR_A_READ = """
    --dev-bind /dev/null /dev/null --dev-bind /dev/zero /dev/zero --dev-bind /dev/urandom /dev/urandom
    --symlink urandom /dev/random --symlink /tmp /dev/shm --symlink /proc/self/fd /dev/fd
    --symlink fd/0 /dev/stdin --symlink fd/1 /dev/stdout --symlink fd/2 /dev/stderr
"""


class Directory:
    """What is remembered about a directory under one policy."""

    def __init__(self, path: str, policy: Policy) -> None:
        self.path = path
        self.exclusions = Exclusions(policy.exclude, path)
        self.history = History(path)

    @cached_property
    def repositories(self) -> Repositories:
        return Repositories(self.path)

    async def excluded(self) -> list[str]:
        find = self.exclusions.find
        return await anyio.to_thread.run_sync(find) if self.exclusions.needs_a_walk else find()


@dataclass
class Plan:
    job: Job
    directory: Directory
    toolchains: Toolchains
    layout: Layout
    survey: GitSnapshot | None = None  # of git's controls, if the job may change files but not those

    def __post_init__(self) -> None:
        self._excluded_at_first = self._excluded_now()

    def launch_spec(self, bubblewrap: Bubblewrap, files: Mapping[str, bytes]) -> LaunchSpec:
        job, layout = self.job, self.layout
        perl = bubblewrap.landlock  # the program that applies Landlock, where both are there
        scratch = ("--size", str(job.policy.memory_mb << 20)) if bubblewrap.sizes else ()
        devices = ("--dev", "/dev") if job.grant.writable else _DEVICES_FOR_A_READ.split()
        options = [*ISOLATION, *devices, *scratch, "--tmpfs", "/tmp"]
        if perl or not job.grant.isolated:  # without Landlock, the only way to hide /proc/*/environ is to have no /proc
            options += ["--proc", "/proc", "--remount-ro", "/proc"]  # or root could change the kernel's settings
        writable = ["/tmp", "/dev", *(bind.target for bind in layout.binds if bind.writable)]
        if not any(bind.target == HOME for bind in layout.binds):
            options += ["--symlink", "/tmp/.home", HOME, "--dir", "/tmp/.home"]
        mounts, inodes = layout.options()
        options += mounts
        if layout.is_free("/var/tmp"):
            options += ["--symlink", "/tmp", "/var/tmp"]
        if any(within(path, credentials.FOLDER) for path in files):
            options += ["--dir", "/run", "--perms", "0111", "--dir", credentials.FOLDER]
        entry = (*restricted(perl, writable, job.grant.isolated), *SHELL) if perl else SHELL
        syscalls = syscall_filter(unix_sockets=job.grant.writable and not job.grant.isolated)
        every_file = (*layout.files(), *files.items(), *self._ignore_file())
        return LaunchSpec(bubblewrap.path, (*options, "--chdir", "/"), entry, syscalls, every_file, tuple(inodes))

    def _ignore_file(self) -> Iterator[tuple[str, bytes]]:
        """Without it, `git add -A` would fail on a hidden file."""
        top, lines = self.directory.path, []
        for path in sorted(path for path in self.layout.hidden if within(path, top)):
            repository = next(repositories_above(path, top), top)
            lines.append(re.sub(r"[^\w/.-]", r"\\\g<0>", path.removeprefix(repository)))
        if lines:
            yield IGNORED_BY_GIT, os.fsencode("\n".join(lines))

    def breach(self) -> str | None:
        """A mount cannot cover a path that does not exist yet, and falls off one that is replaced."""
        for path, now in self._excluded_now().items():
            if now and now != self._excluded_at_first.get(path):
                name = os.path.relpath(path, self.directory.path)
                return f"Stopped, and its output withheld: {name} is excluded, and appeared while the command ran."
        return None

    def _excluded_now(self) -> dict[str, tuple[int, int] | None]:
        return {path: inode(path) for path in self.directory.exclusions.plain()}
