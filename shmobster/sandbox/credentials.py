"""Gathers the credentials that a job was granted: placeholders where the proxy can redeem them, else real values."""

import contextlib
import re
import secrets
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.proxy.request import Rule
from shmobster.proxy.rules.aws import Aws, Keys
from shmobster.proxy.rules.github import GitHubRule
from shmobster.proxy.rules.tokens import HostToken, Token
from shmobster.redaction import Redactor
from shmobster.redaction.names import is_plain_identifier
from shmobster.sandbox.aws import Identity, Profiles
from shmobster.sandbox.files.paths import real
from shmobster.sandbox.files.protected_paths import ProtectedPaths
from shmobster.sandbox.job import Job
from shmobster.sandbox.ssh_agent import SshKey, known_keys
from shmobster.settings.credential import Credential
from shmobster.settings.delivery import AWS_KEYS, LARGEST_FILE, Delivery, delivery_of
from shmobster.settings.hosts import HostRule
from shmobster.settings.kubeconfig import Kubeconfig

FOLDER = "/run/credentials"  # cannot be listed
_SECRET_VALUE = re.compile(r"""(?i)(?:token|password|secret|key(?:-data)?)["']?[ \t]*[:= ][ \t]*["']?([^\s"',]{8,})""")


@dataclass
class CredentialBundle:
    """What goes into the sandbox, and the rules by which the proxy redeems the placeholders among it."""

    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    ssh_keys: list[SshKey] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # of what is missing: the command may have no use for it

    def add_file(self, variable: str, content: bytes) -> None:
        """Give a file, at a path that no link made beforehand can lead to."""
        self.env[variable] = path = f"{FOLDER}/{secrets.token_hex(8)}"
        self.files[path] = content


class Gathering:
    """Fills one job's bundle."""

    def __init__(self, job: Job, protected_paths: ProtectedPaths, profiles: Profiles, redactor: Redactor) -> None:
        self._job, self._protected_paths, self._profiles, self._redactor = job, protected_paths, profiles, redactor
        self._bundle, self._github_tokens = CredentialBundle(), list[Token]()

    async def bundle(self) -> CredentialBundle:
        """A credential that cannot be had is left out, with a note."""
        job, bundle = self._job, self._bundle
        for name in filter(job.grant.credentials.__contains__, job.policy.credentials):
            try:
                await self._add(name, job.policy.credentials[name])
            except SandboxError as error:
                bundle.notes.append(str(error))
        try:
            await self._add_aws()
        except SandboxError as error:
            bundle.notes.append(str(error))
        if job.grant.network and (job.policy.github_repos or self._github_tokens):
            bundle.rules.insert(0, GitHubRule(job.config.github, job.policy, job.grant, self._github_tokens))
        return bundle

    async def _add(self, name: str, credential: Credential) -> None:
        job, bundle = self._job, self._bundle
        delivery = delivery_of(name, job.policy.credentials) if job.config.confined else Delivery.DIRECT
        if credential.file:
            await self._add_file(name, credential, credential.file, delivery)
            return
        [value] = credential.secrets()
        if not is_plain_identifier(name, value):
            self._redactor.learn([value])
        if delivery is Delivery.DIRECT:
            bundle.env[name] = value
        elif delivery is not Delivery.AWS:
            token = self._token(name, value, credential)
            bundle.env[name] = token.stand_in
            self._github_tokens += [token] if delivery is Delivery.GITHUB else []

    async def _add_file(self, name: str, credential: Credential, path: Path, delivery: Delivery) -> None:
        bundle, content = self._bundle, self._read(name, path)
        text = content.decode(errors="replace")
        self._redactor.learn(_secrets_in(text))
        if not self._job.config.confined:
            bundle.env[name] = str(path)
        elif delivery is Delivery.HOSTS:
            bundle.add_file(name, self._token(name, text.strip(), credential).stand_in.encode())
        elif delivery is Delivery.SSH:
            known_hosts = self._read(f"{name}'s `known_hosts`", credential.known_hosts or _own_known_hosts())
            github = HostRule.parse(self._job.config.github.url).host
            bundle.ssh_keys.append(SshKey(name, content, await known_keys(name, credential.hosts, known_hosts, github)))
        else:
            with contextlib.suppress(ValueError):
                content = await self._broker_clusters(name, Kubeconfig(text), path) if "clusters" in text else content
            bundle.add_file(name, content)

    def _token(self, name: str, value: str, credential: Credential) -> Token:
        token = Token(name, value.strip())
        if credential.hosts:
            self._bundle.rules.append(HostToken(token, credential.hosts, may_change=self._job.grant.writable))
        return token

    async def _broker_clusters(self, name: str, kubeconfig: Kubeconfig, path: Path) -> bytes:
        from shmobster.sandbox.clusters import broker  # not at start-up, since cryptography loads slowly

        def read(named: str) -> bytes:
            return self._read(name, path.parent / named)

        content, rules = broker(kubeconfig, read, self._aws_identity, self._job.grant)
        self._bundle.rules += rules
        return content

    async def _add_aws(self) -> None:
        job, bundle = self._job, self._bundle
        has_keys = AWS_KEYS[1] in job.grant.credentials and self._aws_keys_are_credentials()
        if not (job.grant.aws and job.policy.aws_profile) and not has_keys:
            return
        identity = await self._aws_identity()
        if job.config.confined and not job.grant.aws_keys:
            named = [url for name, url in job.policy.env.items() if name.startswith("AWS_ENDPOINT_URL")]
            listed = [host for name in AWS_KEYS if (one := job.policy.credentials.get(name)) for host in one.hosts]
            try:
                rule = Aws(self._aws_keys, [*named, *listed, *identity.endpoints], may_change=job.grant.writable)
            except ValueError as error:
                raise SandboxError(f"An AWS endpoint is not a URL: {error}") from error
            bundle.rules.append(rule)
            identity = Identity(rule.stand_in, identity.settings)
        bundle.env |= identity.env
        if job.config.confined and job.policy.aws_profile:
            bundle.add_file("AWS_CONFIG_FILE", identity.config_file(job.policy.aws_profile))

    def _aws_keys_are_credentials(self) -> bool:
        credentials = self._job.policy.credentials
        return AWS_KEYS[1] in credentials and delivery_of(AWS_KEYS[1], credentials) is Delivery.AWS

    async def _aws_identity(self) -> Identity:
        policy = self._job.policy
        if policy.aws_profile:
            resolve = partial(self._profiles.resolve, policy.aws_profile)
            identity = await anyio.to_thread.run_sync(resolve, abandon_on_cancel=True)
        elif self._aws_keys_are_credentials():
            values = [
                value for name in AWS_KEYS if name in policy.credentials for value in policy.credentials[name].secrets()
            ]
            identity = Identity(Keys(*values), {})
        else:
            raise SandboxError("The kubeconfig asks AWS for its token, so the channel's policy needs `aws_profile`.")
        self._redactor.learn(identity.named_keys.values())
        return identity

    async def _aws_keys(self) -> Keys:
        return (await self._aws_identity()).keys

    def _read(self, name: str, path: Path) -> bytes:
        if self._protected_paths.can_be_redirected(str(path), real(self._job.policy.cwd)):
            raise SandboxError(f"The credential {name} is behind a link that a command could point elsewhere.")
        try:
            if path.stat().st_size > LARGEST_FILE or not path.is_file():
                raise SandboxError(f"The credential {name} is not a file of at most 1 MB.")
            return path.read_bytes()
        except OSError as error:
            raise SandboxError(f"The file of the credential {name} cannot be read: {error.strerror}.") from error


def _own_known_hosts() -> Path:
    return Path("~/.ssh/known_hosts").expanduser()


def _secrets_in(text: str) -> list[str]:
    """Not every word: a kubeconfig also names clusters and servers, which people need to see."""
    pgpass = re.findall(r"(?m)^(?:[^:\s#]+:){4}(\S{8,})\s*$", text)
    return [secret for secret in (text.strip(), *_SECRET_VALUE.findall(text), *pgpass) if len(secret) >= 8]
