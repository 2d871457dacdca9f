"""Which hosts a channel may reach. Pure: nothing here resolves a name."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

WEB_PORTS = {"http": 80, "https": 443}
SSH_PORT = 22
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_SCHEME_PORTS = {
    "postgres": 5432,
    "postgresql": 5432,
    "mysql": 3306,
    "mariadb": 3306,
    "redis": 6379,
    "rediss": 6379,
    "mongodb": 27017,
    "amqp": 5672,
    "amqps": 5671,
    "ssh": SSH_PORT,
    "git": 9418,
    "ldap": 389,
    "ldaps": 636,
}
_RANGE = re.compile(r"\[?([0-9a-fA-F:.]+)\]?/([\d.]+)\]?(?::(\d+))?")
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


def place(host: str, port: int | None) -> str:
    """A host and port as a URL writes them."""
    host = f"[{host}]" if ":" in host else host
    return f"{host}:{port}" if port else host


@dataclass(frozen=True)
class HostRule:
    """One entry of `hosts`."""

    host: str  # a name, an address, a range such as `10.0.0.0/16`, `*.domain` or `*`
    port: int | None = None  # None stands for 80 and 443

    @classmethod
    def parse(cls, text: str) -> "HostRule":
        """Read an entry of `hosts`, or the base URL of a service. Raises ValueError."""
        text = text.strip()
        if is_address(text):
            return cls(canonical(text))
        if (found := _RANGE.fullmatch(text)) and is_address(found[1]):
            return cls._range(text, f"{found[1]}/{found[2]}", int(found[3]) if found[3] else None)
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            host, port = canonical(url.hostname or ""), url.port
            host = host if host.isascii() else host.encode("idna").decode()
        except ValueError:
            host, port = "", None
        if port == 0 or not (host == "*" or is_address(host) or _NAME.fullmatch(host.removeprefix("*."))):
            raise ValueError(
                f"{text!r} is not a host: write example.com, *.example.com, example.com:5432 or 10.0.0.0/16:5432"
            )
        if re.search(r":\d+$", url.path) or (is_address(host) and re.fullmatch(r"/\d+", url.path)):
            raise ValueError(f"{text!r} is unclear: write a port right after its host, and a range as 10.0.0.0/16:5432")
        port = port or _SCHEME_PORTS.get(url.scheme.partition("+")[0])
        if port is None and url.scheme not in ("", "ws", "wss", *WEB_PORTS):
            raise ValueError(f"the usual port of {url.scheme}:// is not known: write {host}:PORT")
        return cls(host, port)

    @classmethod
    def _range(cls, text: str, addresses: str, port: int | None) -> "HostRule":
        try:
            network = ipaddress.ip_network(addresses, strict=False)
        except ValueError:
            network = None
        if network is None or not (port is None or 0 < port < 65536):
            raise ValueError(f"{text!r} is not a range of addresses: write 10.0.0.0/16 or 10.0.0.0/16:5432")
        return cls(str(network), port)

    @property
    def is_range(self) -> bool:
        """Whether it stands for a range of addresses."""
        return "/" in self.host

    @property
    def is_pattern(self) -> bool:
        """Whether it stands for many hosts."""
        return self.host.startswith("*") or self.is_range

    @property
    def ports(self) -> tuple[int, ...]:
        """The ports that it admits."""
        return (self.port,) if self.port else tuple(WEB_PORTS.values())

    def admits(self, host: str, port: int | None) -> bool:
        """Whether it covers a canonical host. A port of None asks about the name alone."""
        if port is not None and port not in self.ports:
            return False
        if self.is_range:
            if not is_address(address := dialled(host)):
                return False
            ip, network = ipaddress.ip_address(address), ipaddress.ip_network(self.host)
            # A wide range does not open the cloud's metadata service, or the machine itself, by accident.
            return ip in network and (ip.is_link_local, ip.is_loopback) == (network.is_link_local, network.is_loopback)
        if self.is_pattern:
            return host.endswith(self.host[1:]) and bool(_NAME.fullmatch(host)) and not is_address(host)
        return dialled(host) == dialled(self.host)


def is_aws(host: str, port: int | None) -> bool:
    """Whether a canonical host is one of AWS's own services."""
    return any(HostRule(name).admits(host, port) for name in _AWS) and not _AWS_TENANTS.search(host)


def valid_host(text: str) -> str:
    """For a settings field."""
    rule = HostRule.parse(text)
    if not rule.is_range and not is_address(rule.host) and re.fullmatch(r"[\d.-]*\.[\d-]+", rule.host):
        raise ValueError(f"{text!r} is not an address: write 10.0.0.1, or a range as 10.0.0.0/16")
    if not rule.is_range and re.fullmatch(r"[^/]+/\d+", text):
        raise ValueError(f"{text!r} is unclear: write a port after a colon, as example.com:5432")
    return text


def policy_line(host: str, port: int | None) -> str:
    """The line of a policy file that would admit this."""
    return f'hosts: ["{place(canonical(host), None if port in WEB_PORTS.values() else port)}"]'


@dataclass(frozen=True)
class Hosts:
    """All that one command may reach."""

    listed: tuple[HostRule, ...] = ()
    services: tuple[HostRule, ...] = ()  # GitHub and the registries, which the operator has named
    aws: bool = False

    @classmethod
    def only(cls, registries: Iterable[str]) -> "Hosts":
        """These registries, and nothing else."""
        return cls(services=tuple(map(HostRule.parse, registries)))

    def __bool__(self) -> bool:
        return bool(self.listed or self.services or self.aws)

    def admits(self, host: str, port: int | None) -> bool:
        """Listed, or implied by the repos, the AWS profile or the registries. A port of None means any."""
        host = canonical(host)
        if self.lists(host, port) or any(rule.admits(host, port) for rule in self.services):
            return True
        return self.aws and is_aws(host, port)

    def lists(self, host: str, port: int | None) -> bool:
        """Admitted by the policy's own `hosts`, not merely implied."""
        return any(rule.admits(canonical(host), port) for rule in self.listed)

    def admits_address(self, host: str, address: str, port: int) -> bool:
        """Whether an admitted `host` may be reached at the address that it resolved to."""
        host, ip = canonical(host), ipaddress.ip_address(address)
        ip = getattr(ip, "ipv4_mapped", None) or ip
        if ip.is_global and not ip.is_multicast:
            return True
        if any(rule.admits(str(ip), port) for rule in (*self.listed, *self.services) if rule.host != "localhost"):
            return True
        if (
            dialled(host) == "127.0.0.1"
            and ip.is_loopback
            and any(not r.is_pattern and r.admits(host, port) for r in self.listed)
        ):
            return True
        return not ip.is_link_local and any(not rule.is_pattern and rule.admits(host, port) for rule in self.services)
