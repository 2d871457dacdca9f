"""Lends a job its ssh keys through an agent outside the sandbox, which signs only for the listed hosts' known keys."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from shmobster.errors import SandboxError
from shmobster.settings.hosts import SSH_PORT, HostRule

FOLDER = "/run/ssh"  # inside
SOCKET = f"{FOLDER}/agent"
# Given a command, the agent lives only as long as that does; and this one ends when the bot closes its input, or dies.
_HOLD = 'echo; read -r _; kill "$SSH_AGENT_PID"'
_NO_PROVIDERS = "!*"  # or a command could have the agent load a library


@dataclass(frozen=True)
class KnownHost:
    """A line of known_hosts."""

    marker: str  # such as `@cert-authority`, or empty
    place: HostRule
    key: str

    def line(self, *, with_port: bool) -> str:
        """The agent's constraints know no ports, and ssh itself does."""
        return f"{self.marker} {_as_ssh_names(self.place) if with_port else self.place.host} {self.key}\n".lstrip()


@dataclass(frozen=True)
class SshKey:
    """A private key, and where it may be used."""

    name: str
    private: bytes = field(repr=False)
    hosts: tuple[KnownHost, ...]


async def known_keys(name: str, hosts: Sequence[str], known_hosts: bytes, github: str) -> tuple[KnownHost, ...]:
    """What a known_hosts file says of these hosts. Raises SandboxError unless it has a key for each."""
    found = []
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(known_hosts)
        for place in map(HostRule.parse, hosts):
            if place.is_pattern or not place.port:
                raise SandboxError(f"The ssh key {name} needs each of its `hosts` by name and port, as example.com:22.")
            if place.host in (github, f"ssh.{github}") and not place.host.startswith(("127.", "localhost")):
                raise SandboxError(f"Over ssh, `github_repos` could not bind {name}. For GitHub, use GH_TOKEN.")
            listed = await _run(["ssh-keygen", "-F", _as_ssh_names(place), "-f", file.name])
            lines = [line.split() for line in listed.stdout.decode().splitlines() if not line.startswith("#")]
            if not lines:
                raise SandboxError(
                    f"The ssh key {name} is not used, since its `known_hosts` has no key for {place.host}. Check what "
                    f"`ssh-keyscan -p {place.port} {place.host}` prints, and add that."
                )
            marked = [words if words[0].startswith("@") else ["", *words] for words in lines]
            found += [KnownHost(words[0], place, " ".join(words[2:4])) for words in marked]
    return tuple(found)


@contextlib.asynccontextmanager
async def ssh_agent(keys: Sequence[SshKey]) -> AsyncIterator[str]:
    """Run an agent, and yield the folder to show at FOLDER: it holds the agent's socket and the known hosts."""
    with tempfile.TemporaryDirectory(prefix="ssh-") as folder:
        socket = f"{folder}/agent"
        argv = ["ssh-agent", "-a", socket, "-P", _NO_PROVIDERS, "/bin/sh", "-c", _HOLD]
        async with await anyio.open_process(argv, stderr=subprocess.DEVNULL, env=_environment()) as agent:
            assert agent.stdin and agent.stdout
            try:
                with contextlib.suppress(anyio.EndOfStream):  # then adding a key will fail, and say so
                    await agent.stdout.receive()
                for key in keys:
                    await _add(key, socket, Path(folder, "known_hosts"))
                lines = (host.line(with_port=True) for key in keys for host in key.hosts)
                Path(folder, "known_hosts").write_text("".join(lines))
                yield folder
            finally:
                with anyio.CancelScope(shield=True):
                    await agent.stdin.aclose()
                    await agent.wait()


async def _add(key: SshKey, socket: str, known_hosts: Path) -> None:
    known_hosts.write_text("".join(host.line(with_port=False) for host in key.hosts))
    names = {f"[{name}]" if ":" in (name := host.place.host) else name for host in key.hosts}
    argv = ["ssh-add", "-H", str(known_hosts), *(f"-h{name}" for name in names), "-"]
    added = await _run(argv, key.private.replace(b"\r\n", b"\n").rstrip() + b"\n", SSH_AUTH_SOCK=socket)
    if added.returncode:
        raise SandboxError(
            f"The ssh key {key.name} could not be loaded. It must have no passphrase, and OpenSSH must be 8.9 or newer."
        )


async def _run(argv: list[str], stdin: bytes = b"", **env: str) -> "subprocess.CompletedProcess[bytes]":
    try:
        return await anyio.run_process(
            argv, input=stdin or None, check=False, env=_environment() | env, start_new_session=True
        )
    except FileNotFoundError as error:
        raise SandboxError("An ssh key needs OpenSSH's client programs on the machine.") from error


def _environment() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath)}


def _as_ssh_names(place: HostRule) -> str:
    return place.host if place.port == SSH_PORT else f"[{place.host}]:{place.port}"
