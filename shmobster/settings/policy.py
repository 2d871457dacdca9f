"""The shape of a file in `channels/`."""

import hashlib
from functools import cached_property
from typing import Literal

from pydantic import Field

from shmobster.settings.credential import Credential
from shmobster.settings.fields import HomePath, Many, Model
from shmobster.settings.verify import Verify


class Policy(Model):
    id: str = Field(pattern=r"^[A-Za-z0-9_-]+$", description="The Slack channel's id.")
    cwd: HomePath = Field(description="The directory that commands see as /workspace.")
    github_repos: Many[str] = Field(default=(), description="owner/name patterns that git and gh may reach.")
    aws_profile: str | None = None
    exclude: Many[str] = Field(default=(), description="Paths inside cwd that are unreadable, even when approved.")
    hosts: Many[str] = Field(default=(), description="Hosts, or host:port, that commands may reach.")
    mounts: Many[HomePath] = Field(default=(), description="Extra read-only paths.")
    env: dict[str, str] = Field(default={}, description="Plain variables. Secrets belong in `credentials`.")
    credentials: dict[str, Credential] = Field(default={}, description="Secret variables, by name.")
    timeout: float = Field(default=600, gt=0, description="Seconds that a command may take.")
    memory_mb: int = Field(default=4096, ge=64, description="Memory that a command may use.")
    max_processes: int = Field(default=512, ge=8, description="Processes that a command may have at once.")
    mode: Literal["gated", "read-only", "free"] = "gated"
    allow: Many[str] = Field(default=(), description="Commands that need no card here.")
    allow_edits: Many[str] = Field(default=(), description="Files that the edit tools change with no card.")
    approvers: Many[str] = Field(default=(), description="People who may also approve, in this channel only.")
    self_approval: bool = Field(default=True, description="If false, someone other than the asker must approve.")
    tools: Many[str] = Field(default=(), description="Optional tools and outside agents.")
    read_channels: Many[str] = Field(default=(), description="Other channels that the history tool may read.")
    daily_budget: float | None = Field(default=None, ge=0, description="US dollars a day (UTC) to spend on models.")
    watch: bool = Field(default=False, description="Vet every message in the channel, and speak on a finding.")
    verify: Verify | None = None

    def secrets(self) -> list[str]:
        return [secret for credential in self.credentials.values() for secret in credential.secrets()]

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything in the policy does."""
        return hashlib.sha256(repr((self.model_dump_json(), self.secrets())).encode()).hexdigest()
