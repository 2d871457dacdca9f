"""The package registries: commands only read from them, an inspector sees each request, and logins are added here."""

import re
from collections.abc import Awaitable, Callable, Iterable

from shmobster.proxy.request import Refusal, Request, Rule
from shmobster.settings.hosts import HostRule
from shmobster.settings.registries import address

Inspector = Callable[[str], Awaitable[str | None]]
"""A feature's say on what a job takes from the registries. The workspace's registry guard attaches one.

It is awaited with the whole URL (escapes kept, no login) of each reading request to a registry's host, before anything
is sent there. That holds over TLS and plain HTTP, through the proxy's variables or around them, and on loopback.
It returns None to allow the request, or a message to refuse it. The command gets that message in a 403, and it is added
to the result's notes. Calls overlap, and are cancelled when the job ends. One that raises refuses its request.
"""

_NPM_AUDIT = re.compile(r".*/-/npm/v1/security/(advisories/bulk|audits(/quick)?)")  # a question, asked by POST


class Registries(Rule):
    """`may_publish` tells whether the command may also write to a host, which the policy's own `hosts` must list."""

    def __init__(
        self,
        places: Iterable[str],
        logins: Iterable[tuple[str, str]],
        inspector: Inspector | None,
        may_publish: Callable[[str, int], bool],
    ) -> None:
        self._places = [HostRule.parse(place) for place in places]
        self._logins = sorted(logins, key=lambda login: -len(login[0]))
        self._inspector, self._may_publish = inspector, may_publish

    def watches(self, host: str, port: int) -> bool:
        return any(place.admits(host, port) for place in self._places)

    async def apply(self, request: Request) -> None:
        path = request.plain_path()
        if not request.only_reads and not (request.method == "POST" and _NPM_AUDIT.fullmatch(path)):
            if self._may_publish(request.origin.host, request.origin.port):
                return  # with the command's own login, and never the machine's
            raise Refusal(
                f"Blocked {request}: commands only read from a package registry. "
                "To publish there, list its host in the channel's `hosts`."
            )
        if self._inspector and request.only_reads and (objection := await self._inspect(self._inspector, request)):
            raise Refusal(objection)
        self._add_login(request)

    async def _inspect(self, inspector: Inspector, request: Request) -> str | None:
        try:
            return await inspector(request.url)
        except Exception as error:
            return f"Blocked {request}: it could not be checked ({type(error).__name__}: {error})."

    def _add_login(self, request: Request) -> None:
        """The login of the registry that the path is under; failing that, of any at this host, as pip and npm do."""
        scheme, place = f"{request.origin.scheme}:", address(request.url)
        here = [(url, login) for url, login in self._logins if url.startswith(scheme) and address(url) == place]
        under = [login for url, login in here if request.url.startswith(url)]
        if here and not request.header("authorization"):
            login = (under or [here[0][1]])[0]
            request.set_header("Authorization", login)
            request.hidden[login.partition(" ")[2]] = "hidden"
