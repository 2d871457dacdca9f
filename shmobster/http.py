"""What the bot's HTTP clients share with the proxy: the choice of the machine's own proxy, and logins."""

import base64
import ipaddress
import os
from urllib.parse import SplitResult, unquote, urlsplit


def proxy_for(url: str) -> str | None:
    """The proxy that the bot's environment names for this URL, or None to connect directly.

    Pass it to aiohttp as `proxy=`. aiohttp's `trust_env` would also send logins from the machine's `.netrc`.
    """
    parts = urlsplit(url)
    secure = parts.scheme not in ("http", "ws")
    proxy = (_variable("https_proxy") if secure else "") or _variable("http_proxy") or _variable("all_proxy")
    if not proxy or proxy.startswith("socks"):
        return None
    host, port = (parts.hostname or "").rstrip("."), parts.port or (443 if secure else 80)
    exempt = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").lower().replace(",", " ").split()]
    if any(_exempts(entry, host, port) for entry in exempt):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def basic(user: str, password: str) -> str:
    """The value of a header for Basic authentication."""
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def login_in(url: SplitResult) -> str | None:
    """The same, for the login in a URL, if it has one."""
    return basic(unquote(url.username or ""), unquote(url.password or "")) if "@" in url.netloc else None


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def _exempts(entry: str, host: str, port: int) -> bool:
    """Whether one entry of `no_proxy` (a domain, an address or a range, with or without a port) covers the host."""
    entry = entry.removesuffix(f":{port}").strip("[]")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return entry == "*" or f".{host}".endswith("." + entry.lstrip("*."))
