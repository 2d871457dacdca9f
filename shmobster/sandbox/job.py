"""What the sandbox is asked to run, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from shmobster.grant import Grant
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy

WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Job:
    command: str
    config: Config
    policy: Policy
    grant: Grant = field(default_factory=Grant)
    directory: str = WORKSPACE  # where it starts
    stdin: bytes = b""
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: tuple[Mount, ...] = ()
    fresh_home: bool = False  # an empty $HOME instead of the channel's lasting one
    output_limit: int = 30_000  # characters; past it, both ends are kept
    raw: bool = False  # for code, not people: `stdout` gets the exact bytes, and `output` only stderr


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str  # redacted before it was cut, with the machine's names and paths hidden
    notes: tuple[str, ...] = ()  # facts from the sandbox: a limit that was hit, a host that was blocked
    stdout: bytes = b""  # only for a raw job, which fails rather than be cut
