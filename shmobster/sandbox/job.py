"""What the sandbox is asked to run, and what comes back."""

import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from shmobster.grant import Grant
from shmobster.proxy.rules.registries import Inspector
from shmobster.redaction.secret_files import Kind
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy

WORKSPACE = "/workspace"
ACCOUNT = "sandbox"  # both the user's and the host's name, as a command sees them
HOME = f"/home/{ACCOUNT}"
EDIT_IN_PROGRESS = ".shmobster-edit"  # the name of a file's new version, until it is renamed into place


async def _nothing() -> str:
    return ""


@dataclass(eq=False)
class Watch:
    """The caller makes one, and the back end keeps it up to date. All its text is redacted."""

    on_wait: Callable[[], object] = lambda: None  # called if the job cannot start at once
    waits_for: str = ""  # why it has not started, while that is so
    has_begun: bool = False
    tail: Callable[[], Awaitable[str]] = _nothing  # the last lines that it printed
    stop: Callable[[str], None] = lambda _note: None  # ends it for going past a limit, with a note for its result
    output: str = ""  # all that it had printed, once it has been cancelled


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    writable: bool = False
    has_peoples_files: bool = False  # so its secret files are masked, as the directory's are


@dataclass(frozen=True)
class Layer:
    """A folder or file that a copy of the directory shares with others. No write ever reaches it."""

    source: Path
    target: str
    changes: Path | None = None  # the folder that takes the writes. With none it is read-only


@dataclass(frozen=True)
class Doubted:
    """One exact version of a package, with what a person must accept before a registry may serve it."""

    package: str  # ecosystem:name@version
    source: str  # the registry
    advisories: tuple[str, ...] = ()  # their ids
    findings: tuple[str, ...] = ()  # for people to read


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
    workspace_override: Path | None = None  # a folder to show in place of the channel's directory
    kept: tuple[str, ...] = ()  # folders of the real directory, such as `.venv`, that stay in the stand-in, read-only
    layers: tuple[Layer, ...] = ()
    own_folders: Path | None = None  # a draft's: it holds the job's `home` and `tmp`
    approved: bool = False  # by a person
    own_script: bool = False  # the command is one of the bot's own, and not anyone's text
    unmasked: bool = False  # for an own script that must have the real bytes of secret files
    writes_own_text: bool = False  # `stdin` becomes a file, and holds nothing that was hidden from the model
    notes: tuple[str, ...] = ()  # facts to add to its result
    background: bool = False  # it has a job's slot and lifetime, and its thread's commands can reach its servers
    thread: str = ""  # whose background jobs it can reach
    watch: Watch | None = None
    # Given a socket that is joined to its standard input and output, as it begins. `output` is then only stderr.
    stream: Callable[[socket.socket], None] | None = None
    inspector: Inspector | None = None  # has a say on each request to a package registry
    own_registries: tuple[str, ...] = ()  # base URLs that the command names, which its inspector also sees
    cleared: tuple[Doubted, ...] = ()  # the packages that its card asked about

    @property
    def is_masked(self) -> bool:
        """Whether it sees stand-ins for secret files. An own script sees the same before and after an approval."""
        return not self.unmasked if self.own_script else not self.approved

    @property
    def is_plain_read(self) -> bool:
        """The kind of job for which a sandbox is kept waiting."""
        return (
            self.grant == Grant() and self.is_masked and not (self.mounts or self.fresh_home or self.workspace_override)
        )

    @property
    def distrusts_files(self) -> bool:
        """It has credentials, or a read's network, that nobody approved: no config that a command wrote may apply."""
        grant = self.grant
        if self.own_folders and (grant.network or grant.credentials or grant.aws):
            return True  # a draft's hooks, git config and dotfiles are written with no card
        unapproved = not grant.git_config and grant.network and not grant.writable
        return grant.isolated or unapproved or (not grant.git_config and bool(grant.credentials or grant.aws))


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str  # redacted before it was cut, with the machine's names and paths hidden
    notes: tuple[str, ...] = ()  # facts from the sandbox: a limit that was hit, a host that was blocked
    stdout: bytes = b""  # only for a raw job, which fails rather than be cut
    held: tuple[Doubted, ...] = ()  # packages that it was refused until a person accepts them
    served: tuple[str, ...] = ()  # those that it got from a registry, each as ecosystem:name@version


@dataclass(frozen=True)
class Secrecy:
    """Which values of a secret file are masked."""

    kind: Kind
    only_certain: bool  # git has this content, so only what is plainly a secret


@dataclass(frozen=True)
class Change:
    path: str  # relative to /workspace
    kind: Literal["added", "changed", "deleted"]


@dataclass(frozen=True)
class Preview:
    result: Result
    changes: tuple[Change, ...]  # sorted, with git's own files last; cut if there are very many
    total: int  # how many changes there were
    diff: str  # unified and redacted; it says what it leaves out


def python_env() -> dict[str, str]:
    """All of the bot's environment that another run of its Python needs: a relocated one cannot start without it."""
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
