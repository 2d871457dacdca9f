"""Where skills come from, and the outside agents that can be handed a task."""

import contextlib
import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from shmobster.settings.credential import Credential
from shmobster.settings.fields import HomePath, Many, Model, Variable
from shmobster.settings.hosts import valid_host

SKILLS_DIRECTORY = "/skills"
SKILL_FILE = "SKILL.md"


class Skills(Model):
    paths: Many[HomePath] = Field(default=(), description="Folders of <name>/SKILL.md. Earlier paths win.")

    def mounts(self) -> dict[str, Path]:
        """What commands may read and never write: each place in the sandbox, with the real folder behind it."""
        mounts = {}
        for number, path in enumerate(self.paths, 1):
            with contextlib.suppress(OSError), os.scandir(path) as entries:
                mounts[f"{SKILLS_DIRECTORY}/{number}"] = path.resolve()
                # Installers link a skill into place, and in the sandbox that link would lead nowhere.
                for link in sorted(path / entry.name for entry in entries if entry.is_symlink()):
                    if os.access(link / SKILL_FILE, os.R_OK):
                        mounts[f"{SKILLS_DIRECTORY}/{number}-{link.name}"] = link.resolve()
        return mounts


class Agent(Model):
    command: str = Field(min_length=1, description="A shell command. The task arrives on its standard input.")
    description: str = Field(default="", description="What it is good for, as the model is told.")
    mounts: Many[HomePath] = Field(default=(), description="Read-only paths. It does not see the channel's directory.")
    hosts: Many[Annotated[str, AfterValidator(valid_host)]] = Field(default=(), description="Hosts that it may reach.")
    env: dict[Variable, str] = Field(default={}, description="Plain variables. Secrets belong in `credentials`.")
    credentials: dict[Variable, Credential] = Field(default={}, description="Secret variables, by name.")
    timeout: float | None = Field(default=None, gt=0, description="Seconds for one task. Default: the channel's.")

    def secrets(self) -> list[str]:
        return [secret for credential in self.credentials.values() for secret in credential.secrets()]
