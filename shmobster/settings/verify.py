"""How a channel's fixes are proved."""

from typing import Annotated

from pydantic import Field

from shmobster.settings.fields import Many, Model, WithoutDotGit, shaped
from shmobster.settings.patterns import matcher

Branch = Annotated[str, shaped(r"(?!.*\.\.)\w[\w./+@-]*", "a branch name, such as main")]
Repo = Annotated[str, shaped(r"[\w-]+/(?!\.\.?$)[\w.-]+", "one repo, such as acme/payments"), WithoutDotGit]
Folder = Annotated[str, shaped(r"(?!(.*/)?\.\.?(/|$))[^/]+(/[^/]+)*", "a folder inside cwd, such as web/node_modules")]


class Verify(Model):
    """A policy's `verify` section."""

    base: Branch = Field(default="main", description="The branch that fixes are proposed against.")
    suite: str = Field(pattern=r"\S", description="The command that runs the whole test suite.")
    paths: Many[str] = Field(default=(), description="The paths that a fix may touch. Default: any unprotected one.")
    protected: Many[str] = Field(
        default=(), description="Paths that no fix may touch, besides tests and their configuration. `!` exempts one."
    )
    dependencies: Many[Folder] = Field(
        default=(".venv", "venv", "node_modules"),
        description="Installed folders or files that tests get, without `setup`.",
    )
    repo: Repo | None = Field(default=None, description="Where fixes go, if `github_repos` names more than one.")
    attempts: int = Field(default=3, ge=1, le=20, description="Branches that the model may submit for one request.")
    required: bool = Field(default=False, description="Offer no card for a push that has no receipt.")

    def relies_on(self, path: str) -> bool:
        """Whether the path is among the dependencies. `node_modules` counts at any depth."""
        is_nested = "node_modules" in self.dependencies and "node_modules" in path.split("/")
        return is_nested or matcher(self.dependencies, anchored=True)(path)
