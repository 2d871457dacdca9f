"""Which hosts a channel may reach. Pure: nothing here resolves a name."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from shmobster.settings.config import Config
    from shmobster.settings.policy import Policy

WEB_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_GITHUB_CONTENT = ("*.github.com", "*.githubusercontent.com")
_AWS = ("*.amazonaws.com", "*.amazonaws.com.cn", "*.api.aws")
# Anyone with an AWS account can run a server under these.
_AWS_TENANTS = re.compile(r"\.(compute(-1)?|elb|execute-api|appsync-api|es|aoss|transfer)\.")


def canonical(host: str) -> str:
    """One spelling for each name or address."""
    host = host.lower().removeprefix("[").removesuffix("]").removesuffix(".")
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return host


def dialled(host: str) -> str:
    """The same, but with `localhost` as the address that it stands for."""
    return "127.0.0.1" if (name := canonical(host)) == "localhost" else name


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class HostRule:
    host: str  # a name, an address, `*.domain` or `*`
    port: int | None = None  # None stands for 80 and 443

    @classmethod
    def parse(cls, text: str) -> "HostRule":
        """Read an entry of `hosts`, or the base URL of a service. Raises ValueError."""
        text = text.strip()
        if is_address(text):
            return cls(canonical(text))
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            host, port = canonical(url.hostname or ""), url.port
            host = host if host.isascii() else host.encode("idna").decode()
        except ValueError:
            host, port = "", None
        if port == 0 or not (host == "*" or is_address(host) or _NAME.fullmatch(host.removeprefix("*."))):
            raise ValueError(f"{text!r} is not a host: write example.com, *.example.com or example.com:5432")
        return cls(host, port)

    @property
    def is_pattern(self) -> bool:
        return self.host.startswith("*")

    def admits(self, host: str, port: int | None) -> bool:
        """`host` is canonical. A port of None asks about the name alone."""
        if port is not None and port not in ((self.port,) if self.port else WEB_PORTS.values()):
            return False
        if self.is_pattern:
            return host.endswith(self.host[1:]) and bool(_NAME.fullmatch(host)) and not is_address(host)
        return host == self.host


def valid_host(text: str) -> str:
    """For a settings field."""
    HostRule.parse(text)
    return text


def policy_line(host: str, port: int | None) -> str:
    """The line of a policy file that would admit this."""
    host = canonical(host)
    host = f"[{host}]" if ":" in host else host
    return f'hosts: ["{host}"]' if port is None or port in WEB_PORTS.values() else f'hosts: ["{host}:{port}"]'


@dataclass(frozen=True)
class Hosts:
    listed: tuple[HostRule, ...] = ()
    services: tuple[HostRule, ...] = ()  # GitHub and the registries, which the operator has named
    aws: bool = False

    @classmethod
    def of(cls, config: "Config", policy: "Policy", registries: Iterable[str] = ()) -> "Hosts":
        services = list(registries)
        if policy.github_repos:
            services += [config.github.url, config.github.api_url]
            services += _GITHUB_CONTENT if urlsplit(config.github.url).hostname == "github.com" else ()
        listed = tuple(map(HostRule.parse, policy.hosts))
        return cls(listed, tuple(map(HostRule.parse, services)), policy.aws_profile is not None)

    @classmethod
    def only(cls, registries: Iterable[str]) -> "Hosts":
        return cls(services=tuple(map(HostRule.parse, registries)))

    def __bool__(self) -> bool:
        return bool(self.listed or self.services or self.aws)

    def admits(self, host: str, port: int | None) -> bool:
        """Listed, or implied by the repos, the AWS profile or the registries. A port of None means any."""
        host = canonical(host)
        if self.lists(host, port) or any(rule.admits(host, port) for rule in self.services):
            return True
        return self.aws and any(HostRule(name).admits(host, port) for name in _AWS) and not _AWS_TENANTS.search(host)

    def lists(self, host: str, port: int | None) -> bool:
        """Admitted by the policy's own `hosts`, not merely implied."""
        return any(rule.admits(name, port) for rule in self.listed for name in (canonical(host), dialled(host)))

    def admits_address(self, host: str, address: str, port: int) -> bool:
        """Whether an admitted `host` may be reached at the address that it resolved to."""
        host, ip = canonical(host), ipaddress.ip_address(address)
        ip = getattr(ip, "ipv4_mapped", None) or ip
        if ip.is_global and not ip.is_multicast:
            return True
        if any(rule.admits(str(ip), port) for rule in (*self.listed, *self.services)):
            return True
        if host == "localhost" and ip.is_loopback and any(r.host == host and r.admits(host, port) for r in self.listed):
            return True
        return not ip.is_link_local and any(not rule.is_pattern and rule.admits(host, port) for rule in self.services)
