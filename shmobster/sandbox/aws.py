"""Resolves an AWS profile outside the sandbox, where its SSO cache, source profile and helper programs are."""

import contextlib
import os
import threading
from dataclasses import dataclass
from typing import Any

from shmobster.errors import SandboxError

AWS_FILES = (("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"))
_THE_MACHINES_OWN = ("env", "iam-role", "container-role", "boto-config", "ec2-credentials-file")
_SETTINGS = ("region", "output", "endpoint_url")


@dataclass(frozen=True)
class Identity:
    keys: dict[str, str]  # under their names in a config file
    settings: dict[str, str]

    @property
    def env(self) -> dict[str, str]:
        env = {name.upper(): value for name, value in self.keys.items()} | {"AWS_EC2_METADATA_DISABLED": "true"}
        if region := self.settings.get("region"):
            env |= {"AWS_REGION": region, "AWS_DEFAULT_REGION": region}
        return env | {"AWS_PAGER": ""}

    def config_file(self, profile: str) -> bytes:
        """So that `--profile` works too, for this profile."""
        body = "".join(f"{name} = {value}\n" for name, value in (self.keys | self.settings).items())
        return f"[default]\n{body}[profile {profile}]\n{body}".encode()


class Profiles:
    """A session is kept until AWS's files change, since it renews temporary keys only when they near their end."""

    def __init__(self) -> None:
        self._sessions: dict[str, tuple[list[int], Any]] = {}
        self._lock = threading.Lock()

    def resolve(self, profile: str) -> Identity:
        """May wait for the network."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            with self._lock:
                session = self._session(profile)
            credentials = session.get_credentials()
            frozen = credentials and credentials.get_frozen_credentials()
            stated = session.get_scoped_config()
        except (BotoCoreError, ClientError, OSError, ValueError) as error:
            self._sessions.pop(profile, None)
            raise SandboxError(f"The AWS profile {profile!r} gave no credentials: {error}") from error
        if not frozen:
            raise SandboxError(f"The AWS profile {profile!r} holds no credentials.")
        names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
        values = (frozen.access_key, frozen.secret_key, frozen.token)
        keys = {name: value for name, value in zip(names, values, strict=True) if value}
        return Identity(keys, {name: stated[name] for name in _SETTINGS if name in stated})

    def _session(self, profile: str) -> Any:
        import botocore.session

        stamps = []
        for variable, default in AWS_FILES:
            with contextlib.suppress(OSError):
                stamps.append(os.stat(os.path.expanduser(os.environ.get(variable, default))).st_ctime_ns)
        if profile not in self._sessions or self._sessions[profile][0] != stamps:
            session = botocore.session.Session(profile=profile)
            for provider in _THE_MACHINES_OWN:  # to which a profile with no keys would fall back
                session.get_component("credential_provider").remove(provider)
            self._sessions[profile] = stamps, session
        return self._sessions[profile][1]
