"""Works out what one job's sandbox holds."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.sandbox import credentials
from shmobster.sandbox.files.etc import CERTIFICATES, IGNORED_BY_GIT, make_room
from shmobster.sandbox.files.exclude import Exclusions
from shmobster.sandbox.files.layout import Bind, Layout
from shmobster.sandbox.files.paths import account_homes, inode, real, repositories_above, within
from shmobster.sandbox.files.territory import Territory, credential_files
from shmobster.sandbox.files.toolchains import SYSTEM, Toolchains
from shmobster.sandbox.git.config import harmless, read_settings, render
from shmobster.sandbox.git.controls import Repositories, Survey
from shmobster.sandbox.git.history import Ask, History
from shmobster.sandbox.job import HOME, WORKSPACE, Job
from shmobster.sandbox.masking import HOST_HOME
from shmobster.sandbox.process.bubblewrap import ISOLATION, Bubblewrap
from shmobster.sandbox.process.cell import SHELL, Blueprint
from shmobster.sandbox.process.landlock import restricted
from shmobster.sandbox.process.seccomp import syscall_filter
from shmobster.settings.policy import Policy

# Half the mounts of bubblewrap's own /dev, and each mount costs a fifth of a millisecond.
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
    survey: Survey | None = None  # of git's controls, if the job may change files but not those
    excluded: dict[str, object] = field(default_factory=dict)

    def blueprint(self, bubblewrap: Bubblewrap, files: Mapping[str, bytes]) -> Blueprint:
        job, layout, perl = self.job, self.layout, bubblewrap.landlock
        scratch = ("--size", str(job.policy.memory_mb << 20)) if bubblewrap.sizes else ()
        devices = ("--dev", "/dev") if job.grant.writable else _DEVICES_FOR_A_READ.split()
        options = [*ISOLATION, *devices, *scratch, "--tmpfs", "/tmp"]
        if perl or not job.grant.sealed:  # read-only, or root could change the kernel's settings
            options += ["--proc", "/proc", "--remount-ro", "/proc"]
        writable = ["/tmp", "/dev", *(bind.target for bind in layout.binds if bind.writable)]
        if not any(bind.target == HOME for bind in layout.binds):
            options += ["--symlink", "/tmp/.home", HOME, "--dir", "/tmp/.home"]
        mounts, inodes = layout.options()
        options += [*mounts, "--symlink", "/tmp", "/var/tmp"] if layout.is_free("/var/tmp") else mounts
        if any(within(path, credentials.FOLDER) for path in files):
            options += ["--dir", "/run", "--perms", "0111", "--dir", credentials.FOLDER]
        entry = (*restricted(perl, writable, job.grant.sealed), *SHELL) if perl else SHELL
        syscalls = syscall_filter(unix_sockets=job.grant.writable and not job.grant.sealed)
        every_file = (*layout.files(), *files.items(), *self._ignore_file())
        return Blueprint(bubblewrap.path, (*options, "--chdir", "/"), entry, syscalls, every_file, tuple(inodes))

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
            if now and now != self.excluded.get(path):
                name = os.path.relpath(path, self.directory.path)
                return f"Stopped, and its output withheld: {name} is excluded, and appeared while the command ran."
        return None

    def note_exclusions(self) -> None:
        self.excluded = self._excluded_now()

    def _excluded_now(self) -> dict[str, object]:
        return {path: inode(path) for path in self.directory.exclusions.plain()}


class Planner:
    def __init__(self, territory: Territory, etc: str, last: "Planner | None") -> None:
        self.territory = territory
        self._directories: dict[tuple[str, tuple[str, ...]], Directory] = last._directories if last else {}
        shared = [path for path in (*SYSTEM, *territory.toolchains.folders) if os.path.exists(path)]
        self._links = {path: os.readlink(path) for path in SYSTEM if os.path.islink(path)}
        self._binds = [Bind(etc, "/etc", trusted=True), *(Bind(real(p), p) for p in shared if p not in self._links)]
        self._etc, self._homes = etc, account_homes()

    def directory(self, policy: Policy, path: str | None = None) -> Directory:
        path = path or self.territory.directory(policy)
        if path not in self.territory.channels and len(self._directories) > 2 * len(self.territory.channels) + 64:
            self._directories.clear()  # scratch folders come and go
        if (path, policy.exclude) not in self._directories:
            self._directories[path, policy.exclude] = Directory(path, policy)
        return self._directories[path, policy.exclude]

    async def plan(self, job: Job, home: str | None, ask: Ask | None) -> Plan:
        """`home` is the lasting one, if the job gets it. `ask` is None for the jobs that it runs itself."""
        own = self.directory(job.policy)
        shown = self.directory(job.policy, real(job.stand_in)) if job.stand_in else own
        layout = Layout([*self._binds], links=dict(self._links))
        plan = Plan(job, shown, self.territory.toolchains, layout)
        layout.binds.append(Bind(shown.path, WORKSPACE, job.grant.writable))
        if job.grant.network or job.grant.registries:
            layout.binds += [Bind(real(path), path) for path in CERTIFICATES if os.path.isdir(path)]
        layout.binds += _kept(job, own.path)
        self._add_mounts(job, own.path, layout)
        if home:
            layout.binds.append(Bind(home, HOME, job.grant.writable))
            layout.frozen.update(() if job.grant.git_config else [f"{home}/.gitconfig"])
        plan.note_exclusions()
        layout.hidden.update(await own.excluded())
        layout.hidden.update(await shown.excluded() if shown is not own else ())
        if ask:
            await own.history.vet(own.exclusions, ask)
        if job.grant.writable and not job.stand_in:
            own.exclusions.refuse_links()
        layout.hidden.update(self.territory.toolchains.install_hooks if job.grant.writable else ())
        layout.hidden.update(credential_files(job.config, [job.policy]))
        await self._hide_others(job, own, layout, ask)
        # Virtualenvs and git's worktrees hold the real path.
        for path in dict.fromkeys((own.path, os.path.normpath(job.policy.cwd))):
            if layout.is_free(path):
                layout.links[path] = WORKSPACE
        if self._homes and layout.is_free(HOST_HOME):
            layout.links[HOST_HOME] = self._homes[0]
        await _guard_git(plan)
        return plan

    def _add_mounts(self, job: Job, directory: str, layout: Layout) -> None:
        for path in map(os.path.normpath, job.policy.mounts):
            if os.path.exists(source := self.territory.mount(path, job.policy)) and not within(source, directory):
                layout.binds.append(Bind(source, path))
                make_room(self._etc, path)
        layout.binds += [Bind(real(mount.source), mount.target, mount.writable, True) for mount in job.mounts]
        layout.pinned.update(self.territory.mounted)
        if skills := [str(path) for path in job.config.skills.paths]:
            for path in skills if job.grant.writable else ():
                if within(real(path), directory):  # or a command could make it, and write a skill
                    Path(real(path)).mkdir(parents=True, exist_ok=True)
            folders = job.config.skills.mounts()
            layout.frozen.update(map(str, folders.values()))
            if not any(self.territory.can_be_redirected(path, directory) for path in skills):
                layout.binds += [Bind(str(source), target) for target, source in folders.items()]

    async def _hide_others(self, job: Job, own: Directory, layout: Layout, ask: Ask | None) -> None:
        for source in {bind.source for bind in layout.binds if not bind.trusted}:
            layout.hidden.update(self.territory.secrets_under(source))
            for path in self.territory.channels_under(source):
                # A folder of this channel's repository is this channel's too; hidden, git would think it deleted.
                inside = within(path, own.path)
                if path == own.path or (inside and (not ask or await own.history.knows(path, ask))):
                    layout.pinned.add(path)
                else:
                    layout.hidden.add(path)
        for path, policies in self.territory.excluding.items():
            if path != own.path and any(within(path, bind.source) for bind in layout.binds if not bind.trusted):
                for policy in policies:
                    layout.hidden.update(await self.directory(policy, path).excluded())


def _kept(job: Job, directory: str) -> list[Bind]:
    if not job.stand_in:
        return []
    binds = [Bind(os.path.normpath(f"{directory}/{name}"), f"{WORKSPACE}/{name}") for name in job.kept]
    places = (os.path.normpath(f"{real(job.stand_in)}/{name}") for name in job.kept)
    if any(real(place) != place or not within(place, real(job.stand_in)) for place in places):
        raise SandboxError("A folder to keep from the channel's directory is a symbolic link in the copy.")
    return [bind for bind in binds if real(bind.source) == bind.source and os.path.isdir(bind.source)]


async def _guard_git(plan: Plan) -> None:
    job, layout = plan.job, plan.layout
    protects = job.grant.writable and not job.grant.git_config
    if not protects and not job.distrusts_files:
        return

    def survey() -> Survey:
        found = plan.directory.repositories.survey()
        if job.distrusts_files:
            files = filter(os.path.isfile, map(real, found.configs))
            layout.replaced = {path: render(harmless(read_settings(path))) for path in files}
        return found

    found = await anyio.to_thread.run_sync(survey)
    layout.hidden.update(found.unreadable)
    if protects:
        plan.survey = found
        layout.frozen.update(
            real(path) for path in found.controls if not (path.endswith("/.git") and os.path.isdir(path))
        )
        layout.pinned.update(found.git_folders)
