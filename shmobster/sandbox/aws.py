"""Resolves an AWS profile outside the sandbox, where its SSO cache, source profile and helper programs are."""

import base64
import contextlib
import itertools
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shmobster.errors import SandboxError
from shmobster.proxy.rules.aws import Keys
from shmobster.settings.delivery import AWS_KEYS

AWS_FILES = (("AWS_CONFIG_FILE", "~/.aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"))
_THE_MACHINES_OWN = ("env", "iam-role", "container-role", "boto-config", "ec2-credentials-file")
_SETTINGS = ("region", "output", "endpoint_url")


@dataclass(frozen=True)
class Identity:
    """Who a command is to AWS."""

    keys: Keys
    settings: dict[str, str]

    @property
    def named_keys(self) -> dict[str, str]:
        """The keys, by their variables."""
        values = (self.keys.access_key, self.keys.secret_key, self.keys.token)
        return {name: value for name, value in zip(AWS_KEYS, values, strict=True) if value}

    @property
    def endpoints(self) -> list[str]:
        """The server that stands in for AWS, if the profile names one."""
        return [self.settings["endpoint_url"]] if "endpoint_url" in self.settings else []

    @property
    def env(self) -> dict[str, str]:
        """The variables that AWS's clients read."""
        env = self.named_keys | {"AWS_EC2_METADATA_DISABLED": "true"}
        if region := self.settings.get("region"):
            env |= {"AWS_REGION": region, "AWS_DEFAULT_REGION": region}
        return env | {"AWS_PAGER": ""}

    def config_file(self, profile: str) -> bytes:
        """So that `--profile` works too, for this profile."""
        body = "".join(f"{name.lower()} = {value}\n" for name, value in (self.named_keys | self.settings).items())
        return f"[default]\n{body}[profile {profile}]\n{body}".encode()


class Profiles:
    """A session is kept until AWS's files change, since it renews temporary keys only when they near their end."""

    def __init__(self) -> None:
        self._sessions: dict[str, tuple[list[int], Any]] = {}
        self._lock = threading.Lock()

    def resolve(self, profile: str) -> Identity:
        """A profile's present keys. May wait for the network."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            with self._lock:
                session = self._session(profile)
            credentials = session.get_credentials()
            frozen = credentials and credentials.get_frozen_credentials()
            stated = session.get_scoped_config()
        except (BotoCoreError, ClientError, OSError, ValueError) as error:
            self._sessions.pop(profile, None)
            raise SandboxError(
                f"The AWS profile {profile!r} gave no credentials: {str(error).rstrip('.')}. {_fix(profile, error)}"
            ) from error
        if not frozen:
            raise SandboxError(f"The AWS profile {profile!r} holds no credentials. {_fix(profile, None)}")
        keys = Keys(frozen.access_key, frozen.secret_key, frozen.token)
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


def _fix(profile: str, error: Exception | None) -> str:
    """What the operator must do about a profile that gave no credentials."""
    kind, as_the_bot = type(error).__name__, "As the account that runs the bot,"
    if "SSO" in kind or "Token" in kind:
        return f"{as_the_bot} run `aws sso login --profile {profile}`."
    if "Login" in kind:
        return f"{as_the_bot} run `aws login --profile {profile}`."
    if kind == "ProfileNotFound":
        return f"{as_the_bot} run `aws configure --profile {profile}`, or correct `aws_profile`."
    if kind == "ClientError":
        return "Renew the keys of its `source_profile`, and check that the role's trust policy admits them."
    if "Connect" in kind or "Timeout" in kind:
        return "The bot itself must reach AWS: check the machine's network, and the bot's HTTPS_PROXY."
    if error is None:
        return (
            f"{as_the_bot} run `aws configure --profile {profile}`. To use the machine's own role, give the profile "
            "a `role_arn` and a `credential_source`."
        )
    return f"{as_the_bot} see that `aws sts get-caller-identity --profile {profile}` works with no prompt."


def eks_token(identity: Identity, arguments: Sequence[str]) -> str:
    """The token that `aws eks get-token` makes with these arguments. For a role, it waits for the network."""
    import botocore.session
    from botocore.auth import SigV4QueryAuth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials
    from botocore.exceptions import BotoCoreError, ClientError

    words = [word for argument in arguments for word in argument.split("=", argument.startswith("-"))]
    given = dict(itertools.pairwise(words))
    cluster = given.get("--cluster-name") or given.get("--cluster-id") or given.get("-i", "")
    region = given.get("--region") or identity.settings.get("region", "us-east-1")
    keys = identity.keys
    if role := given.get("--role-arn") or given.get("--role") or given.get("-r"):
        named = {name.lower(): value for name, value in identity.named_keys.items()}
        try:
            sts = botocore.session.Session().create_client("sts", region, **named)
            assumed = sts.assume_role(RoleArn=role, RoleSessionName="EKSGetTokenAuth")["Credentials"]
        except (BotoCoreError, ClientError) as error:
            raise SandboxError(f"The kubeconfig's role could not be assumed: {error}") from error
        keys = Keys(assumed["AccessKeyId"], assumed["SecretAccessKey"], assumed["SessionToken"])
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    url = f"https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15"
    request = AWSRequest("GET", url, {"x-k8s-aws-id": cluster})
    SigV4QueryAuth(Credentials(keys.access_key, keys.secret_key, keys.token), "sts", region, 60).add_auth(request)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")
