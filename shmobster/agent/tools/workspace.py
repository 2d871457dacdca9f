"""Tools for files, branches and the channel's policy."""

from typing import Annotated

from pydantic import ConfigDict, Field, WithJsonSchema

from shmobster.actions import branching, edits, policy_change, reads
from shmobster.actions.policy_text import LISTS, SINGLES, Change
from shmobster.agent.tools.history import GetPermalink, ReadHistory
from shmobster.agent.tools.tool import Tool
from shmobster.requests.action import Action
from shmobster.requests.context import Context

FilePath = Annotated[str, Field(description="Relative to the directory that commands start in.")]
# Written out, because not every vendor follows a reference in a schema.
_CHANGE = {
    "type": "object",
    "properties": {
        "setting": {"type": "string"},
        "operation": {"type": "string", "enum": ["set", "add", "remove", "unset"]},
        "values": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["setting", "operation"],
}


class ReadFile(Tool):
    """Read a text file, or some of its lines."""

    tool_name = "read_file"
    path: FilePath
    first_line: int = Field(default=1, ge=1)
    lines: int = Field(default=2000, ge=1)

    async def use(self, context: Context) -> Action:
        return reads.ReadFile(self.path, self.first_line, self.lines)


class WriteFile(Tool):
    """Create a text file, with its folders, or replace all of one. Its diff may wait for approval."""

    tool_name = "write_file"
    path: FilePath
    content: str

    async def use(self, context: Context) -> Action:
        return edits.WriteFile(path=self.path, content=self.content)


class EditFile(Tool):
    """Replace exact text in a file. Its diff may wait for approval; the edits of one step share a card."""

    tool_name = "edit_file"
    path: FilePath
    old_text: str = Field(description="Must occur once, unless replace_all. Never include a redacted part.")
    new_text: str
    replace_all: bool = False

    async def use(self, context: Context) -> Action:
        return edits.EditFile(path=self.path, old=self.old_text, new=self.new_text, everywhere=self.replace_all)


class UploadFile(Tool):
    """Post a file from the workspace in this thread."""

    tool_name = "upload_file"
    path: FilePath

    async def use(self, context: Context) -> Action:
        return reads.UploadFile(self.path)


class StartBranch(Tool):
    """Start or resume a git branch in this thread's own worktree. Call it alone, before you edit; after it, this
    thread's commands and file tools work there."""

    tool_name = "start_branch"
    name: str
    start: str = Field(default="", description="Where a new branch starts, if not at the project's current branch.")

    async def use(self, context: Context) -> Action:
        return branching.StartBranch(self.name, self.start)


class ChangePolicy(Tool):
    """Propose a change to this channel's policy, only when a trusted user asks for one. It always waits."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    tool_name = "change_policy"
    changes: list[Annotated[Change, WithJsonSchema(_CHANGE)]] = Field(
        min_length=1,
        max_length=20,
        description=f"Lists: {', '.join(LISTS)}. Single values: {', '.join(SINGLES)}, env.NAME.",
    )

    async def use(self, context: Context) -> Action:
        return policy_change.ChangePolicy(tuple(self.changes))


TOOLS: tuple[type[Tool], ...] = (
    ReadFile,
    WriteFile,
    EditFile,
    UploadFile,
    StartBranch,
    ChangePolicy,
    ReadHistory,
    GetPermalink,
)
