"""The shell tool."""

from shmobster.actions.vetted import VettedShell
from shmobster.agent.tools.tool import Tool
from shmobster.requests.action import Action
from shmobster.requests.context import Context


class RunShell(Tool):
    """Run a bash command in this channel's sandbox. A read runs at once; a change waits for a person's approval."""

    tool_name = "run_shell"
    command: str

    async def use(self, context: Context) -> Action:
        return VettedShell(self.command)
