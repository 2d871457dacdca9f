"""The package registries: commands only read from them, an inspector sees each request, and logins are added here."""

import re
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from urllib.parse import unquote, urljoin, urlsplit

from shmobster.proxy.request import Origin, Refusal, Request, Rule, StandIn
from shmobster.settings.hosts import WEB_PORTS, HostRule, Hosts, dialled, is_address
from shmobster.settings.registries import address, without_login

Inspector = Callable[[str, str], Awaitable[str | StandIn | None]]
"""A feature's say on what a job takes from the registries. The workspace's registry guard attaches one.

It is awaited with the whole URL (escapes kept, no login) of each reading request to a registry's host, before anything
is sent there. That holds over TLS and plain HTTP, through the proxy's variables or around them, and on loopback.
If the registry redirects to another host, it is awaited again, with that address as the second argument.
It returns None to allow the request, or a message to refuse it. The command gets that message in a 403, and it is added
to the result's notes. Calls overlap, and are cancelled when the job ends. One that raises refuses its request.
"""

_PASSED_ON = ("accept", "accept-encoding", "range", "user-agent")  # after a redirect, and so never a login
_NPM_AUDIT = re.compile(r".*/-/npm/v1/security/(advisories/bulk|audits(/quick)?)")  # a question, asked by POST


class Registries(Rule):
    """`hosts` are all that the command may reach. One that `writes` may publish to those that its policy lists."""

    def __init__(
        self,
        places: Iterable[str],
        logins: Iterable[tuple[str, str]],
        inspector: Inspector | None,
        hosts: Hosts,
        *,
        writes: bool,
    ) -> None:
        self._places = [HostRule.parse(place) for place in places]
        self._logins = sorted(logins, key=lambda login: -len(login[0]))
        self._inspector, self._hosts, self._writes = inspector, hosts, writes

    def watches(self, host: str, port: int) -> bool:
        return any(place.admits(host, port) for place in self._places)

    async def apply(self, request: Request) -> None:
        path = request.plain_path()
        if not request.only_reads and not (request.method == "POST" and _NPM_AUDIT.fullmatch(path)):
            if self._writes and self._hosts.lists(request.origin.host, request.origin.port):
                return  # with the command's own login, and never the machine's
            raise Refusal(
                f"Blocked {request}: commands only read from a package registry. "
                "To publish there, list its host in the channel's `hosts`."
            )
        if request.only_reads:
            request.stand_in = await self._inspect(request, "")
            request.on_redirect = partial(self._redirected, request, request)
        self._add_login(request)

    async def _inspect(self, request: Request, leads_to: str) -> StandIn | None:
        try:
            said = await self._inspector(request.url, leads_to) if self._inspector else None
        except Exception as error:
            said = f"Blocked {request}: it could not be checked ({type(error).__name__}: {error})."
        if isinstance(said, str):
            raise Refusal(said)
        return said

    async def _redirected(self, asked: Request, last: Request, location: str) -> Request | None:
        """Many registries keep their files in a bucket. The proxy fetches those, so the command needs no way there."""
        try:
            url = without_login(urljoin(last.url, location))
            parts, rule = urlsplit(url), HostRule.parse(address(url))
            origin = Origin(parts.scheme, rule.host, rule.port or WEB_PORTS[parts.scheme])
        except (ValueError, KeyError):
            return None
        if self.watches(origin.host, origin.port):
            return None  # the command asks there itself, and is judged again
        await self._inspect(asked, url)
        is_operators = any(one.admits(asked.origin.host, asked.origin.port) for one in self._hosts.services)
        if self._hosts.admits(origin.host, origin.port) or not is_operators or not _may_follow(asked, origin):
            return None
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        headers = [("Host", str(origin)), *(pair for pair in asked.headers if pair[0].lower() in _PASSED_ON)]
        onward = Request(origin, asked.method, target, headers, _no_body, hidden=asked.hidden)
        # Only the registry's own host may be on a private network.
        onward.hosts = Hosts(services=(rule,)) if origin.host == asked.origin.host else Hosts(listed=(rule,))
        onward.on_redirect = partial(self._redirected, asked, onward)
        return onward

    def _add_login(self, request: Request) -> None:
        """The login of the registry that the path is under; failing that, of any at this host, as pip and npm do."""
        scheme, place = f"{request.origin.scheme}:", address(request.url)
        here = [(url, login) for url, login in self._logins if url.startswith(scheme) and address(url) == place]
        under = [login for url, login in here if request.url.startswith(url)]
        if here and not request.header("authorization"):
            login = (under or [here[0][1]])[0]
            request.set_header("Authorization", login)
            request.hidden[login.partition(" ")[2]] = "hidden"


def _may_follow(asked: Request, origin: Origin) -> bool:
    """A place that the request itself names was not the registry's choice, and would be a way out for the command."""
    is_beside = origin.host == asked.origin.host
    written = unquote(" ".join([asked.target, *(value for _, value in asked.headers)]))
    is_named = re.search(rf"\b{origin.port if is_beside else re.escape(origin.host)}\b", written, re.IGNORECASE)
    is_as_safe = origin.scheme in ("https", asked.origin.scheme)
    return is_as_safe and not is_named and not asked.query and (is_beside or not is_address(dialled(origin.host)))


async def _no_body() -> bytes:
    return b""
