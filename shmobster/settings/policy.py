"""The shape of a file in `channels/`."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from shmobster.conversation.incoming import Person
from shmobster.redaction.names import is_plain_identifier
from shmobster.settings.credential import Credential, secret_in
from shmobster.settings.fields import (
    MEMBERS,
    Approver,
    Asker,
    ChannelId,
    HomePath,
    Many,
    Model,
    NotCutShort,
    Script,
    Variable,
    WithoutDotGit,
    fault,
    shaped,
)
from shmobster.settings.hosts import valid_host
from shmobster.settings.mcp import McpTools, ServerName
from shmobster.settings.patterns import covers
from shmobster.settings.triggers import Alert, Schedule
from shmobster.settings.verify import Verify

# Variables whose value is the path of a file of secrets.
_NAMES_A_FILE = re.compile(r"KUBECONFIG|GOOGLE_APPLICATION_CREDENTIALS|PGSSL(KEY|CERT)|\w*(?<!PRO)FILE")
_SEPARATORS = re.compile(r"[\s,;:|，；、]+")
# What a channel with no file of its own does not take from `defaults`: anyone can make such a channel, or a DM.
_ONLY_WITH_A_FILE = frozenset(
    [
        "github_repos",
        "aws_profile",
        "hosts",
        "unmask",
        "mounts",
        "env",
        "credentials",
        "allow",
        "tools",
        "read_channels",
        "watch",
        "verify",
        "setup",
        "host_view",
        "mcp",
        "schedules",
        "alerts",
    ]
)


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] in ("/", "~") or ".." in parts or "\\" in path:
        raise ValueError("expected a path inside `cwd`, relative to it and written with /")
    return path


Inside = Annotated[str, AfterValidator(_inside)]
Repo = Annotated[
    str, shaped(r"[\w*?\[\]-]+/[\w.*?\[\]-]+", "owner/name, such as acme/payments or acme/pay-*"), WithoutDotGit
]


class ChannelSettings(Model):
    """The keys of a policy that the config's `defaults` may also set."""

    github_repos: Many[Repo] = Field(default=(), description="owner/name patterns that git and gh may reach.")
    aws_profile: str | None = None
    exclude: Many[Inside] = Field(default=(), description="Paths inside cwd that are unreadable, even when approved.")
    unmask: Many[Inside] = Field(
        default=(), description="Files that look like secret files, and are shown as they are."
    )
    hosts: Many[Annotated[str, AfterValidator(valid_host)]] = Field(
        default=(), description="Hosts, or host:port, that commands may reach."
    )
    host_view: bool = Field(default=False, description="Reads may see the machine's processes, services and disks.")
    mounts: Many[HomePath] = Field(default=(), description="Extra read-only paths.")
    env: dict[Variable, str] = Field(default={}, description="Plain variables. Secrets belong in `credentials`.")
    credentials: dict[Variable, Credential] = Field(default={}, description="Secret variables, by name.")
    timeout: float = Field(default=600, gt=0, description="Seconds that a command may take.")
    job_timeout: float = Field(default=14_400, gt=0, description="Seconds that a background job may last.")
    drafts_mb: int = Field(default=20_000, ge=1, description="Disk that the channel's drafts may take together.")
    memory_mb: int = Field(default=4096, ge=64, description="Memory that a command may use.")
    max_processes: int = Field(default=512, ge=8, description="Processes that a command may have at once.")
    mode: Literal["gated", "draft", "read-only", "free"] = "gated"
    setup: Script = Field(default="", description="The command that builds the project's environment for drafts.")
    allow: Many[str] = Field(default=(), description="Commands that need no card here.")
    allow_edits: Many[Inside] = Field(default=(), description="Files that the edit tools change with no card.")
    askers: Many[Asker] = Field(default=(MEMBERS,), description="Who may ask: `members`, `everyone`, or ids.")
    approvers: Many[Approver] = Field(default=(), description="People and groups who may also approve, here only.")
    approvals: int = Field(default=1, ge=1, le=10, description="How many different people must approve each card.")
    self_approval: bool = Field(default=True, description="If false, someone other than the asker must approve.")
    tools: Many[str] = Field(default=(), description="Optional tools and outside agents.")
    mcp: dict[ServerName, McpTools] = Field(default={}, description="For each MCP server, its reads and changes.")
    read_channels: Many[ChannelId] = Field(default=(), description="Other channels that the history tool may read.")
    daily_budget: float | None = Field(default=None, ge=0, description="US dollars a day (UTC) to spend on models.")
    vendors: Many[str] | None = Field(
        default=None, min_length=1, description="The only rungs of the waterfall to ask, in order. Default: all."
    )
    instructions: Annotated[str, Field(max_length=20_000), NotCutShort] = Field(
        default="", description="What the model should know or do here."
    )
    follow_ups: bool = Field(default=False, description="An asker's replies in the thread need no mention.")
    watch: bool = Field(default=False, description="Vet every message in the channel, and speak on a finding.")
    schedules: Many[Schedule] = Field(default=(), description="What the bot does at set times.")
    alerts: Many[Alert] = Field(default=(), description="Apps whose posts start a turn with no mention.")
    verify: Verify | None = None

    @field_validator("credentials", mode="before")
    @classmethod
    def _paths_are_files(cls, credentials: Any) -> Any:
        if not isinstance(credentials, dict):
            return credentials
        return {name: _as_file(name, given) for name, given in credentials.items()}

    @field_validator("exclude", mode="before")
    @classmethod
    def _exclude_is_a_list(cls, given: Any) -> Any:
        if isinstance(given, str) and "\n" not in given and re.search("[;:|，；、]", given):
            raise ValueError("write a list in brackets, with commas, as [a, b]")
        return given

    def given(self) -> dict[str, Any]:
        """The keys that were set, with their values."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Policy(ChannelSettings):
    """What one channel may do."""

    id: ChannelId = Field(description="The Slack channel's id.")
    cwd: HomePath = Field(description="The directory that commands see as /workspace.")

    @classmethod
    def with_no_file(cls, channel: str, cwd: Path, defaults: ChannelSettings) -> "Policy":
        """The policy of a channel that the operator has not set up: the default limits, and no access."""
        limits = {name: value for name, value in defaults.given().items() if name not in _ONLY_WITH_A_FILE}
        return cls(id=channel, cwd=cwd, **limits)

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or not (defaults := (info.context or {}).get("defaults")):
            return data
        return data | {name: value for name, value in defaults.given().items() if data.get(name) is None}

    @model_validator(mode="after")
    def _fits_this_machine(self, info: ValidationInfo) -> Self:
        if not info.context or "redact" not in info.context:
            return self
        if not self.cwd.is_dir():
            raise fault("cwd", "there is no such directory. Create it, or correct the path")
        defaults = info.context["defaults"].given() if info.context.get("defaults") else {}
        for key, problem in self._problems(info.context["redact"], info.context["own_keys"]):
            is_default = key in defaults and defaults[key] == getattr(self, key)
            raise fault(key, f"{problem}. It is set by the config's `defaults`" if is_default else problem)
        return self

    def _problems(self, redact: Callable[[str], str], own_keys: list[str]) -> Iterator[tuple[str, str]]:
        """Each key that would not do what its writer meant, and why."""
        for entry in self.exclude:
            if problem := _hides_nothing(entry, self.cwd, self.exclude):
                yield "exclude", problem
        of_verify = (*self.verify.protected, *self.verify.paths) if self.verify else ()
        lists = {"exclude": self.exclude, "unmask": self.unmask, "allow_edits": self.allow_edits, "verify": of_verify}
        for key, entries in lists.items():
            if any(_holds_several(entry, self.cwd) for entry in entries):
                yield key, "one entry seems to hold several paths. Give each its own, as [a, b]"
        if problem := secret_in(self.env, redact, self.telling_secrets()):
            yield "env", problem
        for name, credential in self.credentials.items():
            if set(credential.secrets()) & set(own_keys):
                yield "credentials", f"{name} is one of the bot's own keys, which no command may see. Use another"

    def alert_from(self, sender: Person) -> Alert | None:
        """The entry of `alerts` that lists this sender, which must be an app."""
        ids = (sender.id, *sender.app_ids) if sender.is_bot else ()
        return next((alert for alert in self.alerts if alert.source in ids), None)

    def covers_repo(self, name: str) -> bool:
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in self.github_repos)

    def telling_secrets(self) -> list[str]:
        """The values to hide wherever they occur. A database's user name is an ordinary word elsewhere."""
        values = ((name, value) for name, credential in self.credentials.items() for value in credential.secrets())
        return [value for name, value in values if not is_plain_identifier(name, value)]

    def secrets(self) -> list[str]:
        return [secret for credential in self.credentials.values() for secret in credential.secrets()]

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything in the policy does."""
        return hashlib.sha256(repr((self.model_dump_json(exclude_defaults=True), self.secrets())).encode()).hexdigest()


def _as_file(name: str, given: Any) -> Any:
    """A credential whose variable names a file, with its path taken for one."""
    keys = given if isinstance(given, dict) else {"value": given}
    if not _NAMES_A_FILE.fullmatch(name) or "file" in keys or not isinstance(path := keys.get("value"), str):
        return given
    if re.fullmatch(r"[~/][^:\n]*(:[~/][^:\n]*)+", path):
        raise ValueError(f"{name} names several files. Give one")
    return keys | {"value": None, "file": path} if re.fullmatch(r"~?[\w ./@-]+", path) else given


def _hides_nothing(entry: str, cwd: Path, entries: tuple[str, ...]) -> str | None:
    """Why an entry of `exclude` would not hide what its writer meant."""
    if os.path.lexists(cwd / entry):
        return None
    if entry.startswith("!"):
        return "an entry cannot start with `!`: nothing inside an excluded path can be shown again"
    top, _, rest = entry.partition("/")
    near = [entry.strip("()[]{}'\""), *([rest] if top in (cwd.name, "workspace") and not (cwd / top).exists() else [])]
    for path in filter(None, near):
        in_any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0]}{letter[0].swapcase()}]", glob.escape(path))
        for found in glob.iglob(in_any_case, root_dir=cwd, include_hidden=True):  # noqa: PTH207
            if not covers(entries)(os.path.normpath(found)):
                return f"an entry matches nothing, and leaves {found} readable. Spell it so, from the top of `cwd`"
    return None


def _holds_several(entry: str, cwd: Path) -> bool:
    """Whether an entry of a list of paths is several that have run together."""
    pieces = _SEPARATORS.split(entry)
    if len(pieces) == 1 or os.path.lexists(cwd / entry) or _matches(entry, cwd):
        return False
    is_path = (re.match(r"\.\w|\*\.|.*/$", piece) or _matches(piece, cwd) for piece in pieces if piece != "*")
    return any(is_path) or bool(re.search("[,;|]", entry))


def _matches(pattern: str, cwd: Path) -> bool:
    return bool(pattern) and next(glob.iglob(pattern, root_dir=cwd, include_hidden=True), None) is not None  # noqa: PTH207
