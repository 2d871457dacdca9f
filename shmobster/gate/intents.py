"""What an action means to do, in the terms that the gate decides on."""

from dataclasses import dataclass, field

from shmobster.gate.commands import Needs
from shmobster.gate.facts import Facts
from shmobster.grant import Grant
from shmobster.shell.analysis import Analysis


@dataclass(frozen=True)
class Command:
    """Run a shell command."""

    analysis: Analysis
    facts: Facts = field(default_factory=Facts)
    needs: Needs = "nothing"


@dataclass(frozen=True)
class FileRead:
    """Show one file."""

    path: str


@dataclass(frozen=True)
class FileEdit:
    """Write one file."""

    name: str  # from the top of the checkout, with links resolved


@dataclass(frozen=True)
class DraftWork:
    """Make or drop the thread's own draft."""


@dataclass(frozen=True)
class TestRun:
    """Run the project's tests on a throwaway copy."""

    command: Analysis | None  # None: only the commands that the policy itself names


@dataclass(frozen=True)
class RealChange:
    """Change something that no sandbox holds. It always waits."""

    reason: str
    grant: Grant = field(default_factory=Grant)


@dataclass(frozen=True)
class PageRead:
    """Fetch one web page from outside the channel's scope. It always waits, and a read-only channel may ask for it."""

    host: str


@dataclass(frozen=True)
class McpCall:
    """Call a tool of an MCP server. Only the policy says whether that is a read."""

    server: str
    tool: str | None  # None only asks the server which tools it has


@dataclass(frozen=True)
class Administration:
    """Change the bot's own settings or skills. It always waits, and a read-only channel may ask for it."""

    reason: str


Intent = Command | FileRead | FileEdit | DraftWork | TestRun | RealChange | PageRead | McpCall | Administration
