"""Where skills come from, and the outside agents that can be handed a task."""

import contextlib
import os
from pathlib import Path

from pydantic import Field

from shmobster.settings.credential import Credential
from shmobster.settings.fields import HomePath, Many, Model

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
    command: str
    credentials: dict[str, Credential] = {}  # noqa: RUF012
