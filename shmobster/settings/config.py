"""The shape of `config/shmobster.yaml`."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from shmobster.conversation.incoming import Person
from shmobster.settings.credential import secret_in
from shmobster.settings.fields import ChannelId, HomePath, Many, Model, Url, UserId, fault
from shmobster.settings.github import GitHub
from shmobster.settings.hosts import HostRule, Hosts
from shmobster.settings.learning import Agent, Skills
from shmobster.settings.mcp import McpServer, ServerName
from shmobster.settings.policy import ChannelSettings, Policy
from shmobster.settings.vendor import Vendor


class Slack(Model):
    bot_token: SecretStr
    app_token: SecretStr
    api_url: Url = "https://slack.com/api/"
    rich_text: bool = Field(default=True, description="False for a stand-in for Slack that cannot show rich text.")


class Switch(Model):
    url: Url = Field(description="Where Switch serves its agent API.")
    api_key: SecretStr = Field(description="The key that registering the agent gave.")

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        if not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("expected the agent's key alone, with no space or line break")
        return key


class Registries(Model):
    pypi: Url | None = None
    npm: Url | None = None
    crates: Url | None = None
    go: Url | None = None
    maven: Url | None = None
    rubygems: Url | None = None
    files: Many[Url] = Field(default=(), description="Other hosts on which those registries keep their files.")
    pypi_downloads: Url | None = None
    npm_downloads: Url | None = None
    osv: Url | None = None


class Git(Model):
    name: str = Field(default="shmobster", description="The author of the bot's commits.")
    email: str = "shmobster@localhost"


class Config(Model):
    slack: Slack | None = None
    switch: Switch | None = Field(default=None, description="The door to Discord, Teams and Mattermost.")
    trusted_users: Many[UserId] = Field(default=(), description="People who may approve in every channel.")
    waterfall: Many[Vendor] = Field(default=(), description="Vendors in order. The first is the primary.")
    daily_budget: float | None = Field(default=None, ge=0, description="US dollars a day (UTC), over all channels.")
    defaults: ChannelSettings = Field(
        default_factory=ChannelSettings, description="Policy keys, for every channel that does not set them."
    )
    skills: Skills = Field(default_factory=Skills)
    agents: dict[str, Agent] = Field(default={}, description="Outside agents that a channel may enable in `tools`.")
    mcp_servers: dict[ServerName, McpServer] = Field(default={}, description="Servers that a policy's `mcp` may list.")
    registries: Registries = Field(default_factory=Registries)
    yolt: HomePath | None = Field(default=None, description="A clone of voitta-yolt, asked for a second opinion.")
    rules: Many[HomePath] = Field(default=(), description="Files of gate rules for in-house tools.")
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    git: Git = Field(default_factory=Git)
    github: GitHub = Field(default_factory=GitHub)
    operator_channel: ChannelId | None = Field(default=None, description="Where faults are reported. Default: a DM.")
    approval_hours: float = Field(default=24, gt=0, le=1_000_000, description="How long a card stays open.")
    max_steps: int = Field(default=30, ge=1, description="Model calls in one turn before it must answer.")
    transcript_days: float = Field(default=90, gt=0, description="How long a quiet thread's transcript is kept.")
    metrics_port: int | None = Field(default=None, ge=1, le=65535, description="Serves health and metrics on loopback.")

    @field_validator("waterfall")
    @classmethod
    def _names_differ(cls, vendors: tuple[Vendor, ...]) -> tuple[Vendor, ...]:
        names = [vendor.name for vendor in vendors]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two vendors are named {twice!r}; give each its own name")
        return vendors

    @model_validator(mode="after")
    def _outsiders_have_their_own_keys(self) -> "Config":
        for key, secrets in self._outsiders_keys().items():
            if set(secrets) & set(self.own_keys()):
                raise fault(key, "a credential is one of the bot's own keys, which no command may see. Use another")
        return self

    @model_validator(mode="after")
    def _outsiders_variables_are_plain(self, info: ValidationInfo) -> "Config":
        if redact := (info.context or {}).get("redact"):
            envs = [("agents", one.env) for one in self.agents.values()]
            for key, env in [*envs, *(("mcp_servers", one.env) for one in self.mcp_servers.values())]:
                if problem := secret_in(env, redact, self.own_keys()):
                    raise fault(key, f"in `env`, {problem}")
        return self

    @property
    def confined(self) -> bool:
        """Whether commands run in a sandbox."""
        return self.sandbox != "none"

    def trusts(self, person: Person) -> bool:
        return not person.is_bot and (person.at_keyboard or person.id in self.trusted_users)

    def hosts_for(self, policy: Policy, registries: Iterable[str] = ()) -> Hosts:
        """What a channel's policy lists or implies, and these registries."""
        listed = (*policy.hosts, *(host for credential in policy.credentials.values() for host in credential.hosts))
        services = (*registries, *(self.github.hosts if policy.github_repos else ()))
        return Hosts(tuple(map(HostRule.parse, listed)), tuple(map(HostRule.parse, services)), bool(policy.aws_profile))

    def own_keys(self) -> list[str]:
        """List the bot's own secrets, which no command may see."""
        tokens = [self.slack.bot_token, self.slack.app_token] if self.slack else []
        tokens += [self.switch.api_key] if self.switch else []
        keys = [secret for vendor in self.waterfall for secret in vendor.secrets()]
        return keys + [token.get_secret_value() for token in tokens if token]

    def secrets(self) -> list[str]:
        return self.own_keys() + [secret for secrets in self._outsiders_keys().values() for secret in secrets]

    def _outsiders_keys(self) -> dict[str, list[str]]:
        return {
            "agents": [secret for agent in self.agents.values() for secret in agent.secrets()],
            "mcp_servers": [secret for server in self.mcp_servers.values() for secret in server.secrets()],
        }
