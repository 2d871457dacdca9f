"""Swaps a command's placeholder for the real token, in the login header of a request to that token's hosts."""

import base64
import contextlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from shmobster.proxy.request import Refusal, Request, Rule, require_reading
from shmobster.settings.hosts import HostRule

# A server may store or show any other header, such as User-Agent.
_LOGIN_HEADER = re.compile(r"auth|token|key|secret|passw|credential|cookie|session|jwt", re.I)
_KEYS_OF_OTHER_KINDS = re.compile(r"idempotency|websocket|-meta-|routing|partition", re.I)


def placeholder() -> str:
    """A stand-in for a secret. Only the proxy of the command that it was made for knows it."""
    return f"placeholder-{secrets.token_hex(8)}"


@dataclass(frozen=True)
class Token:
    """A secret, and what a command holds in its place."""

    name: str
    value: str = field(repr=False)
    stand_in: str = field(default_factory=placeholder)

    def swap(self, request: Request, only: str = "") -> bool:
        """Put the value where a login header, or the `only` one, has the placeholder. Returns whether any had."""
        swapped = False
        for index, (name, old) in enumerate(request.headers):
            is_login = name.lower() == only if only else _is_a_login(name)
            if is_login and (new := self._swapped(old, request)) != old:
                request.headers[index], swapped = (name, new), True
                request.hidden[self.value] = self.stand_in
        if swapped and not self.value.isprintable():
            raise Refusal(f"{self.name} cannot go in a header, since its value has a line break or a hidden character.")
        return swapped

    def _swapped(self, header: str, request: Request) -> str:
        scheme, _, encoded = header.partition(" ")
        with contextlib.suppress(ValueError):
            if scheme.lower() == "basic" and self.stand_in in (login := base64.b64decode(encoded).decode()):
                real = base64.b64encode(login.replace(self.stand_in, self.value).encode()).decode()
                request.hidden[real] = encoded
                return f"{scheme} {real}"
        return header.replace(self.stand_in, self.value.encode().decode("latin-1"))


def _is_a_login(header: str) -> bool:
    return bool(_LOGIN_HEADER.search(header)) and not _KEYS_OF_OTHER_KINDS.search(header)


def require_tls(request: Request, name: str, urls: Iterable[str]) -> None:
    """Refuse to send a credential unencrypted, unless one of the operator's `urls` asks for that."""
    origin = request.origin
    for url in urls:
        rule = HostRule.parse(url)
        may_be_plain = url.startswith("http://") or ("://" not in url and rule.port not in (None, 443))
        if origin.scheme == "https" or (may_be_plain and rule.admits(origin.host, origin.port)):
            return
    raise Refusal(f"Blocked {request}: {name} would travel unencrypted. Use https://.")


class HostToken(Rule):
    """A credential with `hosts`."""

    def __init__(self, token: Token, hosts: Iterable[str], *, may_change: bool) -> None:
        self._token, self._hosts, self._may_change = token, tuple(hosts), may_change
        self._places = [HostRule.parse(host) for host in self._hosts]

    def watches(self, host: str, port: int) -> bool:
        return any(place.admits(host, port) for place in self._places)

    async def apply(self, request: Request) -> None:
        name = self._token.name
        if self._token.swap(request):
            require_tls(request, name, self._hosts)
            require_reading(request, request.only_reads or (self._may_change and request.method != "TRACE"))
        elif self._token.stand_in in f"{request.target} {request.headers}":
            raise Refusal(
                f"Blocked {request}: the proxy adds {name} only to a login header, such as Authorization or X-Api-Key. "
                "If this service takes it elsewhere, give the credential `programs` in place of `hosts`."
            )
