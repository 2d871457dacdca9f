"""How a channel's fixes are proved."""

from pydantic import Field

from shmobster.settings.fields import Model


class Verify(Model):
    base: str = Field(default="main", description="The branch that fixes are proposed against.")
    suite: str = Field(description="The command that runs the whole test suite.")
    required: bool = Field(default=False, description="Offer no card for a push that has no receipt.")
