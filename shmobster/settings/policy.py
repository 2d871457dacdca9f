"""The shape of a file in `channels/`."""

import hashlib
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from shmobster.settings.credential import Credential
from shmobster.settings.fields import ChannelId, HomePath, Many, Model, UserId, Variable, fault, shaped
from shmobster.settings.hosts import valid_host
from shmobster.settings.verify import Verify


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] in ("/", "~") or ".." in parts or "\\" in path:
        raise ValueError("expected a path inside `cwd`, relative to it and written with /")
    return path


Inside = Annotated[str, AfterValidator(_inside)]
Repo = Annotated[str, shaped(r"[\w.*?\[\]-]+/[\w.*?\[\]-]+", "owner/name, such as acme/payments or acme/pay-*")]


class Policy(Model):
    id: ChannelId = Field(description="The Slack channel's id.")
    cwd: HomePath = Field(description="The directory that commands see as /workspace.")
    github_repos: Many[Repo] = Field(default=(), description="owner/name patterns that git and gh may reach.")
    aws_profile: str | None = None
    exclude: Many[Inside] = Field(default=(), description="Paths inside cwd that are unreadable, even when approved.")
    hosts: Many[Annotated[str, AfterValidator(valid_host)]] = Field(
        default=(), description="Hosts, or host:port, that commands may reach."
    )
    mounts: Many[HomePath] = Field(default=(), description="Extra read-only paths.")
    env: dict[Variable, str] = Field(default={}, description="Plain variables. Secrets belong in `credentials`.")
    credentials: dict[Variable, Credential] = Field(default={}, description="Secret variables, by name.")
    timeout: float = Field(default=600, gt=0, description="Seconds that a command may take.")
    memory_mb: int = Field(default=4096, ge=64, description="Memory that a command may use.")
    max_processes: int = Field(default=512, ge=8, description="Processes that a command may have at once.")
    mode: Literal["gated", "read-only", "free"] = "gated"
    allow: Many[str] = Field(default=(), description="Commands that need no card here.")
    allow_edits: Many[Inside] = Field(default=(), description="Files that the edit tools change with no card.")
    approvers: Many[UserId] = Field(default=(), description="People who may also approve, in this channel only.")
    self_approval: bool = Field(default=True, description="If false, someone other than the asker must approve.")
    tools: Many[str] = Field(default=(), description="Optional tools and outside agents.")
    read_channels: Many[ChannelId] = Field(default=(), description="Other channels that the history tool may read.")
    daily_budget: float | None = Field(default=None, ge=0, description="US dollars a day (UTC) to spend on models.")
    watch: bool = Field(default=False, description="Vet every message in the channel, and speak on a finding.")
    verify: Verify | None = None

    @model_validator(mode="after")
    def _fits_this_machine(self, info: ValidationInfo) -> Self:
        if not info.context or "redact" not in info.context:
            return self
        if not self.cwd.is_dir():
            raise fault("cwd", "there is no such directory. Create it, or correct the path")
        for name, value in self.env.items():
            if info.context["redact"](line := f"{name}={value}") != line or value in self.secrets():
                raise fault("env", f"{name} looks like a secret. Move it to `credentials`")
        for name, credential in self.credentials.items():
            if set(credential.secrets()) & set(info.context["own_keys"]):
                raise fault(
                    "credentials", f"{name} is one of the bot's own keys, which no command may see. Use another"
                )
        return self

    def covers_repo(self, name: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in self.github_repos)

    def secrets(self) -> list[str]:
        return [secret for credential in self.credentials.values() for secret in credential.secrets()]

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything in the policy does."""
        return hashlib.sha256(repr((self.model_dump_json(exclude_defaults=True), self.secrets())).encode()).hexdigest()
