"""Gathers the credentials that a job was granted."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.redaction import Redactor
from shmobster.sandbox.aws import Profiles
from shmobster.sandbox.files.paths import real
from shmobster.sandbox.files.protected_paths import ProtectedPaths
from shmobster.sandbox.job import Job

FOLDER = "/run/credentials"  # cannot be listed
_LARGEST_FILE = 1 << 20
_SECRET_VALUE = re.compile(r"""(?i)(?:token|password|secret|key(?:-data)?)["']?[ \t]*[:= ][ \t]*["']?([^\s"',]{8,})""")


@dataclass
class CredentialBundle:
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # of what is missing: the command may have no use for it

    def add_file(self, variable: str, content: bytes) -> None:
        # No link made beforehand can lead to it.
        self.env[variable] = path = f"{FOLDER}/{secrets.token_hex(8)}"
        self.files[path] = content


async def gather(job: Job, protected_paths: ProtectedPaths, profiles: Profiles, redactor: Redactor) -> CredentialBundle:
    delivery, confined = CredentialBundle(), job.config.confined
    for name, credential in job.policy.credentials.items():
        if name not in job.grant.credentials:
            continue
        if credential.file is None:
            [value] = credential.secrets()
            delivery.env[name] = value
            redactor.learn([value])
            continue
        try:
            if protected_paths.can_be_redirected(str(credential.file), real(job.policy.cwd)):
                raise SandboxError(f"The credential {name} is behind a link that a command could point elsewhere.")
            content = _read(name, credential.file)
        except SandboxError as error:
            delivery.notes.append(str(error))
            continue
        redactor.learn(_secrets_in(content.decode(errors="replace")))
        if confined:
            delivery.add_file(name, content)
        else:
            delivery.env[name] = str(credential.file)
    if job.grant.aws and (profile := job.policy.aws_profile):
        try:
            identity = await anyio.to_thread.run_sync(profiles.resolve, profile, abandon_on_cancel=True)
        except SandboxError as error:
            delivery.notes.append(str(error))
        else:
            redactor.learn(identity.keys.values())
            delivery.env |= identity.env
            if confined:
                delivery.add_file("AWS_CONFIG_FILE", identity.config_file(profile))
    return delivery


def _read(name: str, path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_FILE or not path.is_file():
            raise SandboxError(f"The credential {name} is not a file of at most 1 MB.")
        return path.read_bytes()
    except OSError as error:
        raise SandboxError(f"The file of the credential {name} cannot be read: {error.strerror}.") from error


def _secrets_in(text: str) -> list[str]:
    """Not every word: a kubeconfig also names clusters and servers, which people need to see."""
    pgpass = re.findall(r"(?m)^(?:[^:\s#]+:){4}(\S{8,})\s*$", text)
    return [secret for secret in (text.strip(), *_SECRET_VALUE.findall(text), *pgpass) if len(secret) >= 8]
