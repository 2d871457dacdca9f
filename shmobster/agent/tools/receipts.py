"""The tool that submits a branch for verification."""

from pydantic import Field

from shmobster.agent.tools.tool import Tool
from shmobster.receipts.actions import VerifyBranch
from shmobster.requests.action import Action
from shmobster.requests.context import Context


class SubmitBranch(Tool):
    """Have a committed fix verified, in place of pushing it. The regression test must fail at the base and pass at the
    branch, and the whole suite must pass. Put a new test in a new file: existing tests and test configuration may not
    change. If it passes, an approver can countersign it, which pushes it and opens the pull request."""

    tool_name = "submit_branch"
    branch: str
    regression_command: str = Field(min_length=1, description="Runs the test that shows the bug, from the repo's top.")

    @classmethod
    def offered(cls, context: Context) -> bool:
        return context.policy.verify is not None

    async def use(self, context: Context) -> Action:
        return VerifyBranch(self.branch, self.regression_command)


TOOLS: tuple[type[Tool], ...] = (SubmitBranch,)
