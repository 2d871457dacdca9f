"""One call of a server's tool."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Message, Part, Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.probes import pin
from shmobster.errors import ActionError
from shmobster.features.mcp.catalogue import Catalogue
from shmobster.features.mcp.connection import Answer
from shmobster.features.mcp.definitions import Json, digest_of
from shmobster.features.mcp.local import policy_for, scripts_of
from shmobster.features.mcp.servers import ServerError, Servers
from shmobster.gate import intents
from shmobster.gate.describe import describe_grant
from shmobster.gate.gate import Gate
from shmobster.gate.verdict import Decision
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.mcp import offered_name
from shmobster.store.ledger import Status
from shmobster.text import both_ends

MAX_RESULT = 30_000  # characters; past it, both ends are kept
_DROPPED = (
    "The call was sent, but its outcome is unknown: {}. It will not be sent again. "
    "Find out with a read whether it took effect."
)
_OUTSIDE_THE_DRAFT = "This server works on the channel's directory, and not on this thread's draft."


@dataclass(frozen=True)
class McpServices:
    """What calling a tool takes."""

    gate: Gate
    workspace: Workspace
    servers: Servers
    catalogue: Catalogue


@dataclass(frozen=True)
class McpCall(Action[McpServices]):
    """A read runs at once. A change waits, bound to the server's settings and code and to the tool's definition."""

    server: str
    tool: str
    arguments: str  # a JSON object
    # Digests, for a change, of what its card was made from:
    definition: str = ""
    source: str = ""

    kind = "mcp"
    shares_card = True
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"{offered_name(self.server, self.tool)} {self.arguments}"

    async def assess(self, call: Call, services: McpServices, ahead: Sequence[Action[Any]]) -> Assessment:
        verdict = services.gate.decide(call, intents.McpCall(self.server, self.tool))
        if verdict.decision is Decision.REFUSE:
            return Assessment(self, verdict)
        server = call.config.mcp_servers[self.server]
        if server.command and services.workspace.job(call).own_folders:
            verdict = replace(verdict, notes=(_OUTSIDE_THE_DRAFT,))
        if not verdict.changes:
            return Assessment(self, verdict)
        definition = await services.catalogue.definition(call, self.server, self.tool, fresh=True)
        await off_loop(call.place.channel, definition.check, self._given)
        shown = [Text(f"Call {self.tool} on the MCP server {self.server}, with:"), *_argument_parts(self._given)]
        if server.command:
            shown.append(Text(describe_grant(call.config, policy_for(server, call.policy), verdict.grant)))
        if definition.findings:
            shown.append(Text(f"Vetting objects to how the server describes this tool: {definition.findings[0]}"))
        action = replace(self, definition=definition.digest, source=await self._source(call, services))
        return Assessment(action, verdict, tuple(shown))

    async def recheck(self, call: Call, services: McpServices) -> str | None:
        if changed := await self._changed_source(call, services):
            return changed
        definition = await services.catalogue.definition(call, self.server, self.tool, fresh=True)
        return None if definition.digest == self.definition else self._redefined

    async def preview(self, call: Call, services: McpServices) -> Message:
        return [Text(f"What {self.tool} would do cannot be found out without calling it.")]

    async def perform(self, call: Call, services: McpServices, grant: Grant) -> Outcome:
        if grant.writable:
            return await self._change(call, services, grant)
        definition = await services.catalogue.definition(call, self.server, self.tool, fresh=False)
        await off_loop(call.place.channel, definition.check, self._given)
        answer = await services.servers.read(call, self.server, grant, lambda line: line.call(self.tool, self._given))
        return await _outcome(answer, call, services.workspace)

    async def _change(self, call: Call, services: McpServices, grant: Grant) -> Outcome:
        # Both are checked again, since an earlier step of the same card may have taken long or changed a file.
        if changed := await self._changed_source(call, services):
            return Outcome(Status.REFUSED, f"Not run: {changed}.")
        was_sent, answer = False, None
        try:
            async with services.servers.for_a_change(call, self.server, grant) as connection:
                if digest_of((await connection.list_tools()).get(self.tool, {})) == self.definition:
                    was_sent = True
                    answer = await connection.call(self.tool, self._given)
        except ServerError as error:
            if not was_sent:
                return Outcome(Status.FAILED, f"Not sent. {error}")
            if answer is None:
                return Outcome(Status.UNKNOWN, _DROPPED.format(error.reason))
        if answer is None:
            return Outcome(Status.REFUSED, f"Not run: {self._redefined}.")
        return await _outcome(answer, call, services.workspace)

    @property
    def _given(self) -> Json:
        given: Json = json.loads(self.arguments)
        return given

    @property
    def _redefined(self) -> str:
        return f"the definition of {self.tool} changed after the card was shown"

    async def _changed_source(self, call: Call, services: McpServices) -> str | None:
        if await self._source(call, services) != self.source:
            return f"the settings or the code of the MCP server {self.server} changed after the card was shown"
        return None

    async def _source(self, call: Call, services: McpServices) -> str:
        """A digest of the server's settings, and of the scripts that its command names."""
        if (server := call.config.mcp_servers.get(self.server)) is None:
            raise ActionError(f"the config no longer has the MCP server {self.server}")
        place = replace(services.workspace.channel_job(call), policy=policy_for(server, call.policy))
        pins = await pin(scripts_of(server, call, services.gate), services.workspace, place)
        return digest_of({"settings": server.digest, "scripts": [one.digest for one in pins]})


def _argument_parts(arguments: Json) -> list[Part]:
    """All of the arguments. A text of several lines stands by itself, where it can be read."""
    texts = {name: value for name, value in arguments.items() if isinstance(value, str) and "\n" in value.strip()}
    rest = {name: value for name, value in arguments.items() if name not in texts}
    parts: list[Part] = [Code(json.dumps(rest, indent=2, ensure_ascii=False), "json")] if rest or not texts else []
    for name, text in texts.items():
        parts += [Text(f"{json.dumps(name, ensure_ascii=False)}:"), Code(text)]
    return parts


async def _outcome(answer: Answer, call: Call, workspace: Workspace) -> Outcome:
    text = await off_loop(call.place.channel, workspace.conceal, call.policy, answer.text, size=len(answer.text))
    status, headline = (Status.FAILED, "The tool reported an error.") if answer.is_error else (Status.DONE, "Done.")
    return Outcome(status, headline, both_ends(text, MAX_RESULT), label="mcp_result")
