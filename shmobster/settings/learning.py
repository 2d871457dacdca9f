"""Where skills come from, and the outside agents that can be handed a task."""

from pydantic import Field

from shmobster.settings.credential import Credential
from shmobster.settings.fields import HomePath, Many, Model


class Skills(Model):
    paths: Many[HomePath] = Field(default=(), description="Folders of <name>/SKILL.md. Earlier paths win.")


class Agent(Model):
    command: str
    credentials: dict[str, Credential] = {}  # noqa: RUF012
