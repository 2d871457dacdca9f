"""Remembers what each server has said of the tools that a channel lists, so that no turn waits for a server."""

import json
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from shmobster.call import Call
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError, StoreError
from shmobster.features.mcp.definitions import Definition, Json, Vetter, define, digest_of
from shmobster.features.mcp.servers import ServerError, Servers
from shmobster.gate import intents
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.text import day

log = logging.getLogger(__name__)
FRESH_SECONDS, RETRY_SECONDS = 300, 30  # before a turn asks again: a server that has answered, and one that has not
FIRST_WAIT_SECONDS = 1.5  # after a server is first asked, for which turns wait to hear of its tools

Tools = dict[str, Definition]


@dataclass
class _Listing:
    settings: str  # a digest of the server's settings and the policy's list
    tools: Tools | None = None  # None until the server has answered
    asked: float = -math.inf
    is_asking: bool = False
    first_wait: anyio.Event = field(default_factory=anyio.Event)  # set when turns should no longer wait for it


def listed_servers(call: Call) -> list[str]:
    """The servers of which the channel lists any tool."""
    return [name for name, tools in call.policy.mcp.items() if tools.names and name in call.config.mcp_servers]


def problems_with(name: str, listed: Sequence[str], tools: Tools) -> list[str]:
    """What the operator should know about the tools that a policy lists."""
    problems = []
    for tool in listed:
        if (found := tools.get(tool)) is None:
            problems.append(f"The MCP server {name} has no tool named {tool}.")
        elif found.fault:
            problems.append(f"The tool {tool} of the MCP server {name} is withheld: {found.fault}.")
        elif found.findings:
            problems.append(f"Vetting left out what the MCP server {name} says of {tool}: {found.findings[0]}")
    return problems


class Catalogue:
    """Listings are kept in the store, and renewed in the background."""

    def __init__(
        self, servers: Servers, gate: Gate, store: Store, outbox: Outbox, vetters: Sequence[Vetter], tasks: TaskGroup
    ) -> None:
        self._servers, self._gate, self._store, self._outbox = servers, gate, store, outbox
        self._vetters, self._tasks = vetters, tasks
        self._listings: dict[tuple[str, str], _Listing] = {}

    def prepare(self, call: Call, name: str) -> None:
        """Ask a new server for its tools, ahead of the first turn. Never waits."""
        listing = self._listing(call, name)
        if listing.tools is None and listing.asked < 0:
            self._renew_soon(call, name, listing)

    async def known(self, call: Call) -> dict[str, Tools | None]:
        """The tools of each listed server as last heard, or None if it has never answered."""
        listings = {name: self._listing(call, name) for name in listed_servers(call)}
        for name, listing in listings.items():
            if time.monotonic() - listing.asked > (RETRY_SECONDS if listing.tools is None else FRESH_SECONDS):
                self._renew_soon(call, name, listing)
        for listing in listings.values():
            if listing.tools is None:
                await listing.first_wait.wait()
        return {name: listing.tools for name, listing in listings.items()}

    async def definition(self, call: Call, name: str, tool: str, *, fresh: bool) -> Definition:
        """One tool's definition. Raises ActionError if the tool cannot be used."""
        tools = self._listing(call, name).tools
        if fresh or not tools or tool not in tools:
            tools, _ = await self.ask(call, name)
        if tool not in tools:
            raise ActionError(problems_with(name, [tool], tools)[0])
        if tools[tool].fault:  # which may quote the very text that the model must not get
            raise ActionError(f"The tool {tool} of the MCP server {name} is withheld. `shmobster doctor` says why.")
        return tools[tool]

    async def ask(self, call: Call, name: str) -> tuple[Tools, list[str]]:
        """Ask the server now. Returns the listed tools that it has, and the names of all of its tools."""
        listing, listed = self._listing(call, name), call.policy.mcp[name].names
        said = await self._servers.read(call, name, self._grant(call, name), lambda line: line.list_tools())
        wanted = {tool: said[tool] for tool in listed if tool in said}
        tools = await off_loop(call.place.channel, self._vet, wanted, listing.tools or {})
        listing.asked = time.monotonic()
        if tools != listing.tools:
            listing.tools = tools
            text = json.dumps({tool: dump(definition) for tool, definition in tools.items()})
            with suppress(StoreError):  # it only saves asking again after a restart
                self._store.query(
                    "INSERT OR REPLACE INTO mcp_listings VALUES (?, ?, ?, ?)",
                    *(name, call.place.channel, listing.settings, text),
                )
        return tools, list(said)

    def _grant(self, call: Call, name: str) -> Grant:
        return self._gate.decide(call, intents.McpCall(name, None)).grant

    def _vet(self, said: dict[str, Json], before: Tools) -> Tools:
        unchanged = {tool: known for tool, known in before.items() if digest_of(said.get(tool, {})) == known.digest}
        redact = self._store.redactor.redact
        return {tool: unchanged.get(tool) or define(one, self._vetters, redact) for tool, one in said.items()}

    def _listing(self, call: Call, name: str) -> _Listing:
        key = name, call.place.channel
        settings = digest_of({"server": call.config.mcp_servers[name].digest, "tools": call.policy.mcp[name].names})
        if (listing := self._listings.get(key)) is None or listing.settings != settings:
            listing = self._listings[key] = _Listing(settings)
            sql = "SELECT tools FROM mcp_listings WHERE server = ? AND channel = ? AND settings = ?"
            if row := self._store.query(sql, *key, settings).fetchone():
                listing.tools = load(Tools, json.loads(row["tools"]))
        return listing

    def _renew_soon(self, call: Call, name: str, listing: _Listing) -> None:
        if not listing.is_asking:
            listing.is_asking, listing.asked = True, time.monotonic()
            self._tasks.start_soon(self._renew, call, name, listing)
            self._tasks.start_soon(self._end_first_wait, listing)

    async def _end_first_wait(self, listing: _Listing) -> None:
        with suppress(ImportError):  # `_renew` reports it
            await self._servers.load()
        await anyio.sleep(FIRST_WAIT_SECONDS)
        listing.first_wait.set()

    async def _renew(self, call: Call, name: str, listing: _Listing) -> None:
        try:
            problems = await self._problems_now(call, name)
            listing.first_wait.set()
            for problem in problems:
                once_a_day = digest_of({"problem": problem, "day": day(self._store.clock())})
                await self._outbox.tell_operator(problem, f"mcp/{once_a_day}")
        except Exception:  # it shares the bot's task group, which one failure would end
            log.exception("The tools of the MCP server %s could not be listed", name)
        finally:
            listing.is_asking = False

    async def _problems_now(self, call: Call, name: str) -> list[str]:
        try:
            tools, _ = await self.ask(call, name)
        except ServerError as error:
            return [str(error)]
        return problems_with(name, call.policy.mcp[name].names, tools)
