"""The MCP servers that the config names, and the tools of each that a policy lists."""

import hashlib
import re
import shlex
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from shmobster.settings.credential import Credential
from shmobster.settings.fields import HomePath, Many, Model, Url, Variable, fault, shaped
from shmobster.settings.hosts import valid_host

_LONGEST_NAME = 64  # of a tool, at the vendors
_ONLY_WITH = {"url": ("token", "headers", "oauth"), "command": ("args", "mounts", "env", "credentials")}

ServerName = Annotated[
    str, shaped(r"(?!.*__)[A-Za-z]([A-Za-z0-9_-]{0,30}[A-Za-z0-9])?", "a name of up to 32 letters, digits, - and _")
]
ToolName = Annotated[str, shaped(r"[^\s*?,]{1,128}", "one tool's exact name, with no pattern; several go in [a, b]")]


def _joined(command: Any) -> Any:
    return shlex.join(map(str, command)) if isinstance(command, list) else command


def _not_several(arguments: Any) -> Any:
    if isinstance(arguments, str) and " " in arguments and "\n" not in arguments:
        raise ValueError("write a list in brackets, with each argument by itself, as [-y, server]")
    return arguments


def _without_scheme(token: Any) -> Any:
    return re.sub(r"(?i)^bearer +", "", token) if isinstance(token, str) else token


def _fits_a_header(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]+", text := value.get_secret_value().strip()):
        raise ValueError("expected one line of ASCII text")
    return SecretStr(text)


HeaderValue = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class OAuth(Model):
    """For a login that the server's own metadata does not settle."""

    scopes: Many[str] | None = Field(default=None, description="Default: those that the server suggests.")
    issuer: Url | None = Field(default=None, description="The authorization server that `client_id` is from.")
    client_id: str | None = Field(default=None, description="For a server that does not register clients itself.")
    client_secret: SecretStr | None = None
    redirect_uri: (
        Annotated[str, shaped(r"http://(localhost|127\.0\.0\.1):\d+/\S*", "a URL such as http://localhost:8765/back")]
        | None
    ) = Field(default=None, description="The one that the client was registered with.")

    @model_validator(mode="after")
    def _client_is_whole(self) -> Self:
        if (self.client_id and not self.issuer) or (self.client_secret and not self.client_id):
            raise ValueError("`client_secret` needs `client_id`, and `client_id` needs `issuer`")
        return self


class McpServer(Model):
    """A server that is reached over HTTP, or one that is started in the sandbox."""

    url: Url | None = Field(default=None, description="A Streamable HTTP endpoint.")
    token: Annotated[HeaderValue | None, BeforeValidator(_without_scheme)] = Field(
        default=None, description="Sent to `url` as a bearer token."
    )
    headers: dict[Annotated[str, shaped(r"[\w-]+", "a header's name")], HeaderValue] = Field(
        default={}, description="Secret headers for `url`."
    )
    oauth: OAuth = Field(default_factory=OAuth)
    command: Annotated[str, BeforeValidator(_joined)] = Field(default="", description="Starts a stdio server.")
    args: Annotated[Many[str], BeforeValidator(_not_several)] = Field(
        default=(), description="More arguments for `command`."
    )
    mounts: Many[HomePath] = Field(default=(), description="Read-only paths for `command`.")
    env: dict[Variable, str] = Field(default={}, description="Plain variables. Secrets belong in `credentials`.")
    credentials: dict[Variable, Credential] = Field(default={}, description="Secret variables, by name.")
    hosts: Many[Annotated[str, AfterValidator(valid_host)]] = Field(
        default=(), description="Hosts that `command` may reach, or that a login to `url` may use."
    )
    timeout: float = Field(default=60, gt=0, description="Seconds for one call.")

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.url) == bool(self.command.strip()):
            raise ValueError("give either `url` or `command`")
        other = "command" if self.url else "url"
        if key := next((key for key in _ONLY_WITH[other] if key in self.model_fields_set), None):
            raise fault(key, f"this goes with `{other}`")
        return self

    @property
    def command_line(self) -> str:
        """`command` with `args`, as the shell gets it."""
        return f"{self.command.strip()} {shlex.join(self.args)}".strip()

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        given = [
            one.get_secret_value() for one in (self.token, self.oauth.client_secret, *self.headers.values()) if one
        ]
        without_schemes = [re.sub(r"(?i)^(bearer|basic|token) +", "", value) for value in given]
        return [*without_schemes, *(secret for one in self.credentials.values() for secret in one.secrets())]

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything in these settings does."""
        return hashlib.sha256(repr((self.model_dump_json(), self.secrets())).encode()).hexdigest()


class McpTools(Model):
    """The tools of one server that a channel offers. No other is offered."""

    reads: Many[ToolName] = Field(default=(), description="Tools that run at once.")
    changes: Many[ToolName] = Field(default=(), description="Tools that wait for approval.")

    @model_validator(mode="after")
    def _each_is_listed_once(self) -> Self:
        if both := set(self.reads) & set(self.changes):
            raise fault("changes", f"{min(both)} is also under `reads`. Keep one of the two")
        if len({offered_name("", tool) for tool in self.names}) < len(self.names):
            raise ValueError("two of these tools differ only in punctuation, so a model could not tell them apart")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        """All of them."""
        return tuple(dict.fromkeys((*self.reads, *self.changes)))


def offered_name(server: str, tool: str) -> str:
    """SERVER__TOOL, in the characters and at the length that every vendor accepts."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
