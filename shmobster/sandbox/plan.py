"""What one job's sandbox holds, and how bubblewrap is told so."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from shmobster.sandbox import credentials
from shmobster.sandbox.files.exclude import Exclusions
from shmobster.sandbox.files.layout import Layout
from shmobster.sandbox.files.overlays import mounted_first
from shmobster.sandbox.files.paths import inode, within
from shmobster.sandbox.files.toolchains import Toolchains
from shmobster.sandbox.git.controls import GitSnapshot, Repositories
from shmobster.sandbox.git.history import History
from shmobster.sandbox.job import HOME, Job
from shmobster.sandbox.process.bubblewrap import ISOLATION, Bubblewrap
from shmobster.sandbox.process.landlock import restricted
from shmobster.sandbox.process.sandbox_process import SHELL, LaunchSpec
from shmobster.sandbox.process.seccomp import syscall_filter
from shmobster.sandbox.secrets.masks import Masked
from shmobster.settings.policy import Policy

HOST_TREE = "/host"  # where `host_view` shows the names and sizes of the machine's files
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


@dataclass
class Plan:
    """All that one job's sandbox will show, hide and protect."""

    job: Job
    directory: Directory
    toolchains: Toolchains
    layout: Layout
    survey: GitSnapshot | None = None  # of git's controls, if the job may change files but not those
    masks: list[Masked] = field(default_factory=list)  # the secret files that it sees stand-ins for
    in_plain_sight: list[Masked] = field(default_factory=list)  # those that it sees as they are
    reaches_services: bool = False  # with `host_view`: it may ask the machine's service manager
    has_ssh_agent: bool = False

    def __post_init__(self) -> None:
        self._excluded_at_first = self._excluded_now()

    def launch_spec(self, bubblewrap: Bubblewrap, files: Mapping[str, bytes]) -> LaunchSpec:
        job, layout = self.job, self.layout
        perl = bubblewrap.landlock  # the program that applies Landlock, where both are there
        scratch = ("--size", str(job.policy.memory_mb << 20)) if bubblewrap.sizes else ()
        devices = ("--dev", "/dev") if job.grant.writable else _DEVICES_FOR_A_READ.split()
        options = [*ISOLATION, *devices, *scratch, "--tmpfs", "/tmp"]
        if job.grant.host_view:
            options += ["--share-net", "--ro-bind", "/proc", "/proc"]
        elif (
            perl or not job.grant.isolated
        ):  # without Landlock, the only way to hide /proc/*/environ is to have no /proc
            options += ["--proc", "/proc", "--remount-ro", "/proc"]  # or root could change the kernel's settings
        writable = ["/tmp", "/dev", *(bind.target for bind in layout.binds if bind.writable)]
        if not any(bind.target == HOME for bind in layout.binds):
            fresh = "/dev/.home" if job.own_folders else "/tmp/.home"  # a draft's /tmp is not empty
            options += ["--symlink", fresh, HOME, "--dir", fresh]
        layout.native_overlays = bubblewrap.overlays
        overlays = [] if bubblewrap.overlays else list(filter(None, map(layout.overlay, layout.binds)))
        mounts, inodes = layout.options()
        options += mounts
        if layout.is_free("/var/tmp"):
            options += ["--symlink", "/tmp", "/var/tmp"]
        if any(within(path, credentials.FOLDER) for path in files):
            options += ["--dir", "/run", "--perms", "0111", "--dir", credentials.FOLDER]
        shut = "/proc" if job.grant.isolated else HOST_TREE if job.grant.host_view else ""
        entry = (*restricted(perl, writable, shut), *SHELL) if perl else SHELL
        unix_sockets = self.reaches_services or (self.has_ssh_agent or (job.grant.writable and not job.grant.isolated))
        syscalls = syscall_filter(unix_sockets, only_datagrams=job.grant.host_view)
        every_file = (*layout.files(), *files.items())
        return LaunchSpec(
            bubblewrap.path,
            (*options, "--chdir", "/"),
            entry,
            syscalls,
            every_file,
            tuple(inodes),
            mounted_first(bubblewrap.path, overlays),
        )

    def add_to_etc(self, path: str, content: bytes) -> None:
        """Append to a file of the sandbox's /etc, for this job alone."""
        if content:
            etc = next(bind.source for bind in self.layout.binds if bind.target == "/etc")
            staged = etc + path.removeprefix("/etc")
            self.layout.replaced[staged] = (self.layout.replaced.get(staged) or Path(staged).read_bytes()) + content

    def put_on_path(self, folder: str) -> None:
        """Have this job look for programs there first."""
        self.toolchains = replace(self.toolchains, path=(folder, *self.toolchains.path))

    def breach(self) -> str | None:
        """A mount cannot cover a path that does not exist yet, and falls off one that is replaced."""
        for path, now in self._excluded_now().items():
            if now and now != self._excluded_at_first.get(path):
                name = os.path.relpath(path, self.directory.path)
                return f"Stopped, and its output withheld: {name} is excluded, and appeared while the command ran."
        for one in self.masks:
            if inode(one.path) not in (None, one.inode):
                name = os.path.basename(one.path)
                return f"Stopped, and its output withheld: the secret file {name} was replaced while the command ran."
        return None

    def _excluded_now(self) -> dict[str, tuple[int, int] | None]:
        return {path: inode(path) for path in self.directory.exclusions.plain()}
