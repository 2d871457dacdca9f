"""What the bot and a server can say to each other, without the SDK's types."""

from dataclasses import dataclass
from typing import Protocol

from shmobster.features.mcp.definitions import Json


@dataclass(frozen=True)
class Answer:
    """What a tool said. It is not yet redacted."""

    text: str
    is_error: bool


class Connection(Protocol):
    """An open line to one server. Once it has broken, its methods raise ConnectionError."""

    async def list_tools(self) -> dict[str, Json]:
        """Each tool's definition as the server gives it now, by name."""

    async def call(self, tool: str, arguments: Json) -> Answer:
        """Send one call, once. If this raises, the server may or may not have acted on it."""
