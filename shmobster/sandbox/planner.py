"""Works out what one job's sandbox holds."""

import os
from pathlib import Path

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.sandbox.files.draft_binds import draft_binds, refuse_linked_mount_points
from shmobster.sandbox.files.etc import CERTIFICATES, DATABASE_WRAPPERS, EMPTY, INSTALL_WRAPPERS, make_room
from shmobster.sandbox.files.layout import Bind, Layout
from shmobster.sandbox.files.paths import account_homes, real, within
from shmobster.sandbox.files.protected_paths import ProtectedPaths, credential_files
from shmobster.sandbox.files.toolchains import SYSTEM
from shmobster.sandbox.git.history import Ask
from shmobster.sandbox.git.preparation import guard_git
from shmobster.sandbox.job import HOME, WORKSPACE, Job
from shmobster.sandbox.masking import HOST_HOME
from shmobster.sandbox.plan import Directory, Plan
from shmobster.settings.config import Config
from shmobster.settings.learning import SKILLS_DIRECTORY
from shmobster.settings.policy import Policy
from shmobster.settings.verify import Verify


def skill_places(config: Config) -> list[tuple[str, str]]:
    """Each configured folder of skills, and where commands see it."""
    return [(os.path.normpath(path), f"{SKILLS_DIRECTORY}/{n}") for n, path in enumerate(config.skills.paths, 1)]


class Planner:
    def __init__(self, protected_paths: ProtectedPaths, etc: str, last: "Planner | None") -> None:
        self.protected_paths = protected_paths
        self._directories: dict[tuple[str, tuple[str, ...]], Directory] = last._directories if last else {}
        shared = [path for path in (*SYSTEM, *protected_paths.toolchains.folders) if os.path.exists(path)]
        self._links = {path: os.readlink(path) for path in SYSTEM if os.path.islink(path)}
        self._binds = [Bind(etc, "/etc", trusted=True), *(Bind(real(p), p) for p in shared if p not in self._links)]
        self.etc, self._homes = etc, account_homes()

    def directory(self, policy: Policy, path: str | None = None) -> Directory:
        path = path or self.protected_paths.directory(policy)
        if (
            path not in self.protected_paths.channels
            and len(self._directories) > 2 * len(self.protected_paths.channels) + 64
        ):
            self._directories.clear()  # scratch folders come and go
        if (path, policy.exclude) not in self._directories:
            self._directories[path, policy.exclude] = Directory(path, policy)
        return self._directories[path, policy.exclude]

    async def plan(self, job: Job, home: str | None, ask: Ask | None) -> Plan:
        """`home` is the lasting one, if the job gets it. `ask` is None for the jobs that it runs itself."""
        own = self.directory(job.policy)
        shown = self.directory(job.policy, real(job.workspace_override)) if job.workspace_override else own
        layout = Layout([*self._binds], links=dict(self._links))
        plan = Plan(
            job, shown, self.protected_paths.toolchains, layout
        )  # first, so that it misses no new excluded path
        layout.binds.append(Bind(shown.path, WORKSPACE, job.grant.writable))
        if job.grant.network or job.grant.registries:
            layout.binds += [Bind(real(path), path) for path in CERTIFICATES if os.path.isdir(path)]
        layout.binds += _kept(job, own.path)
        self._add_mounts(job, own.path, layout)
        if job.layers or job.own_folders:
            layout.binds += draft_binds(job)
            refuse_linked_mount_points(layout)
        if home:
            layout.binds.append(Bind(home, HOME, job.grant.writable))
            if not job.grant.git_config:
                layout.frozen.add(f"{home}/.gitconfig")
        layout.hidden.update(await own.exclusions.find())
        if shown is not own:
            layout.hidden.update(await shown.exclusions.find())
        if ask:
            await own.history.vet(own.exclusions, ask)
        installed: list[str] = []
        if job.grant.writable and not job.workspace_override:
            own.exclusions.refuse_links()
            if job.policy.verify and not job.policy.setup and not job.grant.git_config:
                installed = await anyio.to_thread.run_sync(_installed, job.policy.verify, own.path)
                layout.frozen.update(map(real, installed))
        if job.grant.writable:
            layout.hidden.update(self.protected_paths.toolchains.install_hooks)
        layout.hidden.update(credential_files(job.config, [job.policy]))
        await self._hide_others(job, own, layout, ask)
        self._link_real_paths(job, own.path, layout)
        if not job.grant.writable:
            plan.put_on_path(DATABASE_WRAPPERS)
        else:
            plan.put_on_path(INSTALL_WRAPPERS)
        for path in filter(os.path.isfile, self.protected_paths.toolchains.hidden):  # a tool minds no empty settings
            if path in layout.hidden:
                layout.hidden.remove(path)
                layout.stand_ins[path] = f"{self.etc}/{EMPTY}"
        await guard_git(plan)
        if plan.survey:  # no mount holds a link, or a folder that is yet to be made
            plan.survey.watch(installed)
        return plan

    def _link_real_paths(self, job: Job, directory: str, layout: Layout) -> None:
        """Virtualenvs, git's worktrees and skills all name their own files by real path."""
        links = dict.fromkeys((directory, os.path.normpath(job.policy.cwd)), WORKSPACE)
        for path, target in skill_places(job.config):
            links.setdefault(path, target)
        links |= {HOST_HOME: self._homes[0]} if self._homes else {}
        for path, target in links.items():
            if layout.is_free(path):
                layout.links[path] = target

    def _add_mounts(self, job: Job, directory: str, layout: Layout) -> None:
        for path in map(os.path.normpath, job.policy.mounts):
            if os.path.exists(source := self.protected_paths.mount(path, job.policy)) and not within(source, directory):
                layout.binds.append(Bind(source, path))
                make_room(self.etc, path)
        layout.binds += [Bind(real(mount.source), mount.target, mount.writable, True) for mount in job.mounts]
        if job.grant.writable:
            layout.pinned.update(self.protected_paths.mounted)
        if skills := [str(path) for path in job.config.skills.paths]:
            for path in skills:
                if job.grant.writable and within(real(path), directory):  # or a command could make it, with a skill
                    Path(real(path)).mkdir(parents=True, exist_ok=True)
            folders = job.config.skills.mounts()
            layout.frozen.update(map(str, folders.values()))
            if not any(self.protected_paths.can_be_redirected(path, directory) for path in skills):
                layout.binds += [Bind(str(source), target) for target, source in folders.items()]

    async def _hide_others(self, job: Job, own: Directory, layout: Layout, ask: Ask | None) -> None:
        shared = {own.path, *map(real, job.policy.mounts)}
        for source in {bind.source for bind in layout.binds if not bind.trusted}:
            # One may have become a link since the protected paths were worked out, and a link cannot be mounted over.
            layout.hidden.update(map(real, self.protected_paths.secrets_under(source)))
            others = self.protected_paths.channels_under(source)
            for path in (path for path in others if path not in shared):
                layout.hidden.add(path)
                if ask and within(path, own.path) and await own.history.knows(path, ask):
                    raise SandboxError(
                        f"{os.path.relpath(path, own.path)!r} is another channel's directory, and is also in this "
                        "channel's repository, so it cannot be hidden. To share it, list it in this channel's `mounts`."
                    )
            for path in shared.intersection((source, *others)) - {own.path}:
                for policy in self.protected_paths.channels.get(path, ()):
                    layout.hidden.update(await self.directory(policy, path).exclusions.find())


def _installed(verify: Verify, directory: str) -> list[str]:
    """What the verifier takes from the channel's directory, and so what only an approved command may change."""
    found = [os.path.join(directory, name) for name in verify.dependencies]
    for folder, inner, files in os.walk(directory) if "node_modules" in verify.dependencies else ():
        found += [f"{folder}/node_modules"] if "package.json" in files or "node_modules" in inner else []
        inner[:] = [name for name in inner if name not in (".git", "node_modules") and f"{folder}/{name}" not in found]
    return found


def _kept(job: Job, directory: str) -> list[Bind]:
    if not job.workspace_override:
        return []
    binds = [Bind(os.path.normpath(f"{directory}/{name}"), f"{WORKSPACE}/{name}") for name in job.kept]
    places = (os.path.normpath(f"{real(job.workspace_override)}/{name}") for name in job.kept)
    if any(real(place) != place or not within(place, real(job.workspace_override)) for place in places):
        raise SandboxError("A folder to keep from the channel's directory is a symbolic link in the copy.")
    return [bind for bind in binds if real(bind.source) == bind.source and os.path.isdir(bind.source)]
