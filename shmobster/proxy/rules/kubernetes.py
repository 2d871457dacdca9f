"""Adds a kubeconfig's bearer token to the requests for its cluster."""

import re
from collections.abc import Awaitable, Callable

from shmobster.grant import Grant
from shmobster.proxy.request import Refusal, Request, Rule, Verification, require_reading
from shmobster.proxy.rules.tokens import Token, require_tls
from shmobster.settings.hosts import HostRule

_ENTERS = re.compile(r".*/(pods|services|nodes)/[^/]+/+(exec|attach|portforward|proxy)(/.*)?")
_ASKS = re.compile(r".*/apis/auth(oriz|entic)ation\.k8s\.io/\w+/(namespaces/[^/]+/)?\w*subject\w*reviews")
_MAKES_A_TOKEN = re.compile(r".*/serviceaccounts/[^/]+/+token/*")


class Cluster(Rule):
    """One user at one server. `token` and `verification` are awaited when a request needs them."""

    def __init__(
        self,
        server: str,
        stand_in: str,
        token: Callable[[], Awaitable[str]],
        verification: Callable[[], Awaitable[Verification | None]],
        grant: Grant,
    ) -> None:
        self._server, self._place, self._stand_in = server, HostRule.parse(server), stand_in
        self._token, self._verification, self._grant = token, verification, grant

    def watches(self, host: str, port: int) -> bool:
        return self._place.admits(host, port)

    async def apply(self, request: Request) -> None:
        request.verification = request.verification or await self._verification()
        if self._stand_in not in request.header("authorization"):
            return
        path = request.plain_path()
        if request.method == "POST" and _MAKES_A_TOKEN.fullmatch(path):
            raise Refusal(f"Blocked {request}: it would hand the command a new credential.")
        require_reading(request, self._grant.writable or _is_read(request, path, self._grant))
        require_tls(request, "the cluster's token", [self._server])
        request.verification = await self._verification()
        Token("The cluster's token", await self._token(), self._stand_in).swap(request, "authorization")


def _is_read(request: Request, path: str, grant: Grant) -> bool:
    if _ENTERS.fullmatch(path):  # a GET is enough to run a program in a pod
        is_exec = path.endswith("/exec") and "/proxy/" not in path
        return is_exec and tuple(request.query.get("command", ())) in grant.pod_commands
    # A DELETE with a body takes its options from there, so its `dryRun` proves nothing.
    rehearses = request.method in ("POST", "PUT", "PATCH") and request.query.get("dryRun") == ["All"]
    return request.only_reads or rehearses or (request.method == "POST" and bool(_ASKS.fullmatch(path)))
