"""Opens connections to servers. One for reads is kept for a while; each change has one of its own."""

import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from shmobster.call import Call
from shmobster.errors import ActionError
from shmobster.features.mcp.connection import Connection
from shmobster.features.mcp.local import LocalServers
from shmobster.features.mcp.pruning import keeping_package
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings

T = TypeVar("T")
log = logging.getLogger(__name__)

IDLE_SECONDS, _LIFE_SECONDS = 60, 900  # of a kept connection
_CLOSING_SECONDS = 10  # a goodbye may get no answer either


class ServerError(ActionError):
    """A server could not be used."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"The MCP server {name} could not be used: {reason}.")
        self.reason = reason


@dataclass(eq=False)
class _Kept:
    """A connection for reads. The SDK must open and close it in one task, which is none of its users'."""

    made_for: object  # the settings and masks that it was opened under
    connection: Connection | None = None
    error: Exception | None = None
    is_open: anyio.Event = field(default_factory=anyio.Event)
    is_closed: anyio.Event = field(default_factory=anyio.Event)
    users: set[anyio.CancelScope] = field(default_factory=set)
    holder: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    is_retired: bool = False  # it takes no new user
    last_used: float = field(default_factory=time.monotonic)

    async def use(self, work: Callable[[Connection], Awaitable[T]], seconds: float) -> T:
        try:
            with anyio.fail_after(seconds) as scope:
                self.users.add(scope)
                await self.is_open.wait()
                if self.connection is None:
                    raise ConnectionError
                return await work(self.connection)
        except Exception as error:
            self.is_retired = True
            self.users.discard(scope)
            if isinstance(error, ConnectionError):  # the cause comes out only as the connection is closed
                with anyio.move_on_after(_CLOSING_SECONDS):
                    await self.is_closed.wait()
            raise self.error or error from (self.error or error).__cause__
        finally:
            self.users.discard(scope)
            self.last_used = time.monotonic()
            if self.connection is None and not self.users:
                self.is_retired = True
                self.holder.cancel()


class Servers:
    """The one way to reach a server. Every failure is a ServerError that names its cause."""

    def __init__(self, gate: Gate, workspace: Workspace, settings: LiveSettings, tasks: TaskGroup) -> None:
        self._workspace, self._settings, self._tasks = workspace, settings, tasks
        self._local = LocalServers(gate, workspace, settings)
        self._kept: dict[tuple[str, str], _Kept] = {}
        self._is_loaded = False

    async def load(self) -> None:
        """Import the SDK, off the event loop."""
        if not self._is_loaded:
            await anyio.to_thread.run_sync(import_module, "shmobster.features.mcp.client")
            self._is_loaded = True

    async def read(self, call: Call, name: str, grant: Grant, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Do work that changes nothing. If an old connection turns out to be gone, it is tried once on a new one."""
        server = call.config.mcp_servers[name]
        async with self._explaining(call, name):
            job = await self._job(call, name, replace(grant, writable=False), _LIFE_SECONDS)
            # A secret file that has appeared since the server started would not be masked from it.
            masked = await self._workspace.masked(job) if job else {}
            made_for = server.digest, call.policy_digest, masked
            kept = self._keep(call, name, job, made_for)
            was_open = kept.connection is not None
            try:
                return await kept.use(work, server.timeout)
            except Exception as error:
                if not was_open or isinstance(error, TimeoutError):
                    raise
            return await self._keep(call, name, job, made_for).use(work, server.timeout)

    @asynccontextmanager
    async def for_a_change(self, call: Call, name: str, grant: Grant) -> AsyncIterator[Connection]:
        """A new connection with the grant, which nothing else shares and which is never opened again."""
        async with self._explaining(call, name):
            job = await self._job(call, name, grant, 0)
            with anyio.fail_after(call.config.mcp_servers[name].timeout):
                async with self._connect(call, name, job) as connection:
                    yield connection

    async def _job(self, call: Call, name: str, grant: Grant, kept_seconds: float) -> Job | None:
        server = call.config.mcp_servers[name]
        if server.url:
            return None
        job = await self._local.job(call, server, grant)
        return replace(job, policy=job.policy.model_copy(update={"timeout": kept_seconds + 2 * server.timeout}))

    @asynccontextmanager
    async def _connect(self, call: Call, name: str, job: Job | None) -> AsyncIterator[Connection]:
        from shmobster.features.mcp.client import connect

        with keeping_package(job):
            async with connect(name, call.config.mcp_servers[name], job, self._workspace, self._settings) as connection:
                yield connection

    @asynccontextmanager
    async def _explaining(self, call: Call, name: str) -> AsyncIterator[None]:
        await self.load()
        from shmobster.features.mcp.client import explain

        try:
            yield
        except Exception as error:
            log.debug("The MCP server %s failed", name, exc_info=True)
            reason = explain(error, name, call.config.mcp_servers[name])
            raise ServerError(name, self._workspace.conceal(call.policy, reason)) from error

    def _keep(self, call: Call, name: str, job: Job | None, made_for: object) -> _Kept:
        key = name, call.place.channel
        if kept := self._kept.get(key):
            if kept.made_for == made_for and not kept.is_retired:
                return kept
            kept.is_retired = True
        kept = self._kept[key] = _Kept(made_for)
        self._tasks.start_soon(self._hold, kept, call, name, job)
        return kept

    async def _hold(self, kept: _Kept, call: Call, name: str, job: Job | None) -> None:
        opened = time.monotonic()
        try:
            with kept.holder:
                async with self._connect(call, name, job) as kept.connection:
                    kept.is_open.set()
                    while kept.users or not kept.is_retired:
                        await anyio.sleep(1)
                        now = time.monotonic()
                        kept.is_retired |= now - kept.last_used > IDLE_SECONDS or now - opened > _LIFE_SECONDS
                    kept.holder.deadline = anyio.current_time() + _CLOSING_SECONDS
        except Exception as error:
            kept.error = error
        finally:
            kept.is_retired, kept.connection = True, None
            kept.is_closed.set()
            for user in kept.users:
                user.deadline = anyio.current_time()
