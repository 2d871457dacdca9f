"""The jobs of a stdio server: the one that installs its package, and those that run it."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio

from shmobster.call import Call
from shmobster.core.identity import git_identity
from shmobster.errors import ActionError
from shmobster.features.mcp.packages import FOLDER, PROGRAM, Package, package_of
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.sandbox.job import WORKSPACE, Job, Mount, Result
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings
from shmobster.settings.mcp import McpServer
from shmobster.settings.policy import Policy
from shmobster.store.scratch import scratch_folder

_INSTALL_SECONDS = 600
_SERVED = "served.txt"  # lies beside an installed package's code, and lists each version in it
_RECALLED = (
    "vetting has stopped {} since it was installed. "
    "Name another version in its `command`, or delete `state/channels/{}/mcp/` to install it afresh"
)
_REWRITABLE = (
    "it has `hosts` or `credentials`, and the channel's commands could rewrite {}. "
    "Move its code out of the channel's directory, and list that folder in its `mounts`"
)


def policy_for(server: McpServer, channel: Policy) -> Policy:
    """The channel's directory, limits and scope of repos, with the server's own access in place of the channel's."""
    own = {name: getattr(server, name) for name in ("mounts", "hosts", "env", "credentials")}
    limits = {name: getattr(channel, name) for name in ("exclude", "unmask", "memory_mb", "max_processes")}
    repos = channel.github_repos if server.credentials else ()
    return Policy(id=channel.id, cwd=channel.cwd, github_repos=repos, **limits, **own)


def scripts_of(server: McpServer, call: Call, gate: Gate) -> tuple[str, ...]:
    """The files of code that a server's command names. An installed package has none that can change."""
    if not server.command or package_of(server.command_line):
        return ()
    return gate.scripts(call, gate.analyse(call, server.command_line))


def last_words(result: Result) -> str:
    """Why a job failed, on one line."""
    return " ".join([*result.notes, *result.output[-600:].split()]) or f"exit code {result.exit_code}"


class LocalServers:
    """Installs each package once for a channel, whose vetting it must pass. From then on it is read-only."""

    def __init__(self, gate: Gate, workspace: Workspace, settings: LiveSettings) -> None:
        self._gate, self._workspace, self._settings = gate, workspace, settings
        self._installing: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)

    async def job(self, call: Call, server: McpServer, grant: Grant) -> Job:
        """The job that runs the server. It has no registry, so it can fetch no other code."""
        if not call.config.confined:
            raise ActionError("it runs only in the sandbox, and the config says `sandbox: none`")
        job, directory = self._workspace.channel_job(call, server.command_line, grant), WORKSPACE
        if server.hosts or server.credentials:
            # Its reads get those with no card, so it must obey nothing that one of the channel's commands can write.
            directory = "/tmp"  # programs also load code from where they start
            for script in map(Path, map(posixpath.normpath, scripts_of(server, call, self._gate))):
                if script.is_relative_to(WORKSPACE) or script.is_relative_to(call.policy.cwd):
                    raise ActionError(_REWRITABLE.format(script))
        job = replace(job, policy=policy_for(server, call.policy), directory=directory, fresh_home=True)
        # The process for reads is shared, so nothing of one request may stay with it.
        job = replace(job, env=git_identity(call)) if grant.writable else replace(job, approved=False)
        if package := package_of(server.command_line):
            folder = await self._installed(call, package)
            served = (folder / _SERVED).read_text().split()
            if recalled := [one for one in self._workspace.recalled(call.policy.id) if one in served]:
                raise ActionError(_RECALLED.format(", ".join(recalled), call.policy.id))
            return replace(job, command=f"{PROGRAM} {package.arguments}", mounts=(Mount(folder / "code", FOLDER),))
        return job

    async def _installed(self, call: Call, package: Package) -> Path:
        state = self._settings.home.channel_state(call.place.channel)
        folder = state / "mcp" / package.digest
        async with self._installing[folder]:
            if folder.exists():
                return folder
            self._settings.home.state.mkdir(mode=0o700, exist_ok=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            async with scratch_folder("mcp", state) as scratch:
                empty, made = scratch / "empty", scratch / "made"
                empty.mkdir()
                (made / "code").mkdir(parents=True)
                job = self._workspace.channel_job(call, package.install, Grant(writable=True, registries=True))
                policy = Policy(id=call.policy.id, cwd=empty, timeout=_INSTALL_SECONDS)
                job = replace(job, policy=policy, mounts=(Mount(made / "code", FOLDER, writable=True),))
                result = await self._workspace.run(replace(job, fresh_home=True, approved=False))
                if result.exit_code or result.held:  # npm goes on without an optional package
                    why = last_words(replace(result, output="") if result.held else result)
                    raise ActionError(f"its package was not installed for the channel {call.policy.id}: {why}")
                (made / _SERVED).write_text("\n".join(result.served))
                with suppress(OSError):  # `doctor` may have installed it meanwhile
                    made.rename(folder)
        return folder
