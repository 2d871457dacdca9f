"""Turns a kubeconfig into one that holds placeholders, and the proxy's rules that redeem them."""

import base64
from collections.abc import Awaitable, Callable
from functools import partial

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.proxy.certificates import authority, client_context
from shmobster.proxy.request import Rule, Verification
from shmobster.proxy.rules.kubernetes import Cluster
from shmobster.proxy.rules.tokens import placeholder
from shmobster.sandbox.aws import Identity, eks_token
from shmobster.settings.kubeconfig import Kubeconfig, Login

Read = Callable[[str], bytes]  # a file that the kubeconfig names


def broker(
    kubeconfig: Kubeconfig, read: Read, aws: Callable[[], Awaitable[Identity]], grant: Grant
) -> tuple[bytes, list[Rule]]:
    """The file for the command, and the rules. No other file is read, and no token made, until a request needs it."""
    stand_ins = {login.name: placeholder() for login in kubeconfig.logins}
    rules: list[Rule] = [
        Cluster(
            login.cluster["server"],
            stand_ins[login.name],
            partial(_token, login, read, aws),
            partial(_verification, login, read),
            grant,
        )
        for login in kubeconfig.logins
    ]
    return kubeconfig.rewritten(stand_ins.__getitem__, base64.b64encode(authority().pem).decode()).encode(), rules


async def _token(login: Login, read: Read, aws: Callable[[], Awaitable[Identity]]) -> str:
    if login.eks is not None:
        return await anyio.to_thread.run_sync(eks_token, await aws(), login.eks, abandon_on_cancel=True)
    if path := login.user.get("tokenFile"):
        return read(path).decode(errors="replace").strip()
    return str(login.user["token"]).strip()


async def _verification(login: Login, read: Read) -> Verification | None:
    cluster = login.cluster
    try:
        if cluster.get("insecure-skip-tls-verify"):
            return Verification(client_context(None))
        if data := cluster.get("certificate-authority-data"):
            pem = base64.b64decode(data)
        elif path := cluster.get("certificate-authority"):
            pem = read(path)
        else:
            return None
        return Verification(client_context(pem.decode()), cluster.get("tls-server-name"))
    except (ValueError, OSError) as error:
        raise SandboxError(f"The kubeconfig's certificate authority for {login.name} cannot be read.") from error
