"""This machine and this home, as the sandbox needs to know them."""

import contextlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.sandbox.files.etc import stage_etc
from shmobster.sandbox.files.layout import Bind, Layout
from shmobster.sandbox.files.overlays import Overlay
from shmobster.sandbox.files.paths import account_homes, real, within
from shmobster.sandbox.files.protected_paths import ProtectedPaths
from shmobster.sandbox.job import HOME, WORKSPACE, Job
from shmobster.sandbox.masking import HIDDEN_PATH, HOST_HOME, Mask, disguises, own_names, without_project_words
from shmobster.sandbox.planner import Planner, skill_places
from shmobster.sandbox.process.bubblewrap import Bubblewrap
from shmobster.settings.config import Config
from shmobster.settings.home import PACKAGE, Home
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.store.scratch import scratch_folder

_FRESH_SECONDS = 60  # then a newly installed toolchain or certificate is noticed
_LEFTOVER_SECONDS = 7 * 86400
OWN_FILES = "own"  # in the scratch folder, and never a leftover: it says which secret files the model made


class Machine:
    def __init__(self, home: Home | None, settings: LiveSettings | None) -> None:
        self._home, self._settings = home, settings
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._bubblewrap: Bubblewrap | None = None
        self._planner: Planner | None = None
        self._planned_for: tuple[object, ...] = ()
        self._planned_at = 0.0
        self._finding = anyio.Lock(fast_acquire=True)
        self._names = own_names()
        self._masks: dict[tuple[str, Path, tuple[Path, ...]], tuple[dict[str, str], dict[str, str]]] = {}

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()

    async def bubblewrap(self) -> Bubblewrap:
        """A failure is not remembered, so a fix needs no restart."""
        async with self._finding:
            self._bubblewrap = self._bubblewrap or await anyio.to_thread.run_sync(Bubblewrap.find)
        return self._bubblewrap

    async def planner(self, config: Config, policy: Policy) -> Planner:
        policies = tuple(self._settings.policies.values()) if self._settings else (policy,)
        config = self._settings.config if self._settings else config
        async with self._finding:
            is_old = time.monotonic() - self._planned_at > _FRESH_SECONDS
            if not self._planner or is_old or self._planned_for != (config, *policies):
                self._planner = await anyio.to_thread.run_sync(self._survey, config, policies)
                self._planned_for, self._planned_at, self._masks = (config, *policies), time.monotonic(), {}
        return self._planner

    def _survey(self, config: Config, policies: tuple[Policy, ...]) -> Planner:
        os.utime(etc := stage_etc(self.scratch))
        for leftover in self.scratch.iterdir():  # an older /etc
            with contextlib.suppress(OSError):
                if leftover.name != OWN_FILES and time.time() - leftover.stat().st_mtime > _LEFTOVER_SECONDS:
                    shutil.rmtree(leftover, ignore_errors=True)
        return Planner(ProtectedPaths(self._home, config, policies), etc, self._planner)

    @property
    def scratch(self) -> Path:
        """For the sandbox's own files."""
        if self._home:
            return Path(real(self._home.state / "sandbox"))
        self._temporary = self._temporary or tempfile.TemporaryDirectory(prefix="shmobster-")
        return Path(real(self._temporary.name))

    @contextlib.asynccontextmanager
    async def overlays(self, layout: Layout) -> AsyncIterator[dict[Bind, Overlay]]:
        """Send the layout's writes to folders that are then thrown away."""
        writable = [bind for bind in layout.binds if bind.writable]
        # An upper layer cannot lie inside its lower one.
        nested = any(within(str(self.scratch), bind.source) for bind in writable)
        async with scratch_folder("preview", None if nested else self.scratch) as scratch:
            for bind in writable:
                upper, work = (real(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
                layout.overlays[bind] = Overlay(bind.folders, upper, work)
            yield layout.overlays

    def lasting_home(self, job: Job) -> str | None:
        if not self._home or job.fresh_home or job.distrusts_files:
            return None
        home = real(f"{self._home.channel_state(job.policy.id)}/home")
        config = f"{home}/.gitconfig"  # must be there, to be made read-only
        if not os.path.lexists(config):
            os.makedirs(home, 0o700, exist_ok=True)
            os.close(os.open(config, os.O_CREAT | os.O_NOFOLLOW, 0o600))
        elif not job.grant.git_config and job.grant.writable and not stat.S_ISREG(os.lstat(config).st_mode):
            raise SandboxError("~/.gitconfig is not a plain file, so it cannot be protected. Remove it, with a card.")
        return home

    def mask(self, policy: Policy, job: Job | None = None) -> Mask:
        key = policy.id, policy.cwd, policy.mounts
        if key not in self._masks:
            self._masks[key] = self._disguises(policy), without_project_words(self._names, policy)
        paths, names = self._masks[key]
        if job:
            paths = paths | {real(mount.source): mount.target for mount in job.mounts}
            paths |= {real(job.workspace_override): WORKSPACE} if job.workspace_override else {}
            if job.config.confined:
                paths.update(skill_places(job.config))
            else:  # there is no /workspace to pass back in
                paths |= {path: "$WORKSPACE" for path, shown in paths.items() if shown == WORKSPACE}
        return Mask(paths, names)

    def _disguises(self, policy: Policy) -> dict[str, str]:
        protected_paths = self._planner.protected_paths if self._planner else None
        own = [path for path in (os.path.normpath(policy.cwd), real(policy.cwd)) if not within(path, WORKSPACE)]
        private = [*own, str(self.scratch), *([str(self._home.root)] if self._home else [])]
        channels, toolchains = (
            (protected_paths.channels, protected_paths.toolchains.folders) if protected_paths else ({}, ())
        )
        paths = disguises(private, channels, toolchains) | {real(PACKAGE): HIDDEN_PATH}
        if self._home:
            paths[real(self._home.channel_state(policy.id) / "home")] = HOME
        # Commands must be able to name a mount: by its own path, or in the account's home by way of the link.
        for mount in map(os.path.normpath, policy.mounts):
            home = next((home for home in account_homes()[:1] if within(mount, home)), None)
            paths[mount] = HOST_HOME + mount.removeprefix(home) if home else mount
        return paths | dict.fromkeys(own, WORKSPACE)
