"""How each credential reaches a command: as a placeholder that the proxy redeems, or as it is."""

import contextlib
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from shmobster.settings.credential import Credential
from shmobster.settings.kubeconfig import Kubeconfig

GITHUB_TOKENS = ("GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
LARGEST_FILE = 1 << 20


class Delivery(Enum):
    """All but the last keep the secret outside the sandbox."""

    GITHUB = auto()
    AWS = auto()
    KUBERNETES = auto()
    HOSTS = auto()
    SSH = auto()
    DIRECT = auto()


def delivery_of(name: str, credentials: Mapping[str, Credential]) -> Delivery:
    """How the credential of this name is delivered. For a file, that depends on what it holds."""
    credential = credentials[name]
    if credential.file:
        with contextlib.suppress(OSError):
            state = credential.file.stat()
            if credential.file.is_file() and state.st_size <= LARGEST_FILE:
                return _of_file(credential.file, state.st_ctime_ns, bool(credential.hosts))
        return Delivery.DIRECT
    if name in GITHUB_TOKENS:
        return Delivery.GITHUB
    if name in AWS_KEYS and all(key in credentials and credentials[key].value for key in AWS_KEYS[:2]):
        return Delivery.AWS
    return Delivery.HOSTS if credential.hosts else Delivery.DIRECT


@lru_cache(maxsize=256)
def _of_file(path: Path, _changed: int, has_hosts: bool) -> Delivery:
    text = path.read_text(errors="replace")
    if "clusters" in text:
        with contextlib.suppress(ValueError):
            return Delivery.KUBERNETES if Kubeconfig(text).is_brokered else Delivery.DIRECT
    if has_hosts and text.lstrip().startswith("-----BEGIN") and "PRIVATE KEY" in text:
        return Delivery.SSH
    return Delivery.HOSTS if has_hosts else Delivery.DIRECT
