"""The shell tool."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from shmobster.actions.vetted import VettedShell
from shmobster.agent.tools.tool import Tool
from shmobster.gate.judge import Needs
from shmobster.requests.action import Action
from shmobster.requests.context import Context


class RunShell(Tool):
    """Run a bash command in this channel's sandbox. A read runs at once; a change waits for a person's approval."""

    tool_name = "run_shell"
    command: str
    needs: Annotated[Needs, BeforeValidator(lambda value: value or "nothing")] = Field(
        default="nothing",
        description="Usually leave this out. Set it when the command would otherwise run without the network or the "
        "credentials that it needs; it then waits for approval. `credentials` includes the network.",
    )

    async def use(self, context: Context) -> Action:
        return VettedShell(self.command, self.needs)
