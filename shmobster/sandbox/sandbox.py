"""Runs a job under bubblewrap."""

import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from shmobster.redactor import Redactor
from shmobster.sandbox.job import WORKSPACE, Job, Result
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy

_BASE = (
    "bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind /usr /usr --symlink usr/bin /bin "
    "--symlink usr/lib /lib --symlink usr/lib64 /lib64 --ro-bind-try /etc/alternatives /etc/alternatives "
    "--proc /proc --dev /dev --tmpfs /tmp"
)


class Sandbox:
    def __init__(self, home: Home | None, redactor: Redactor) -> None:
        self._home, self._redactor = home, redactor

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Sandbox"]:
        yield self

    async def probe(self) -> str | None:
        """Why no command can be confined on this machine, with the fix. None if all is well."""
        done = await anyio.run_process([*_BASE.split(), "true"], check=False)
        return done.stderr.decode() if done.returncode else None

    def warm(self, config: Config, policy: Policy) -> None:
        """A read in this channel is likely soon. Never waits."""

    async def run(self, job: Job) -> Result:
        argv = [*_BASE.split(), "--bind" if job.grant.writable else "--ro-bind", str(job.policy.cwd), WORKSPACE]
        for mount in job.mounts:
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target]
        argv += ["--chdir", job.directory, "bash", "-c", job.command]
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", **job.policy.env, **job.env}
        errors = subprocess.PIPE if job.raw else subprocess.STDOUT
        source = {"input": job.stdin} if job.stdin else {"stdin": subprocess.DEVNULL}
        with anyio.move_on_after(job.policy.timeout):
            done = await anyio.run_process(argv, env=env, stderr=errors, check=False, **source)
            output = self._redactor.redact((done.stderr if job.raw else done.stdout).decode(errors="replace"))
            return Result(done.returncode, output, stdout=done.stdout if job.raw else b"")
        return Result(124, "", (f"Stopped after {job.policy.timeout:g} s.",))
