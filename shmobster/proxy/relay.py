"""Passes a command's HTTP requests on, one by one, once the rules have judged them. Bodies are streamed."""

import asyncio
import contextlib
import re
import ssl
from collections.abc import Callable, Sequence
from http import HTTPStatus
from urllib.parse import SplitResult

import anyio.to_thread
import h11

from shmobster.errors import SandboxError
from shmobster.http import login_in
from shmobster.proxy.answers import pass_answer
from shmobster.proxy.certificates import Trust
from shmobster.proxy.dialler import Dialler
from shmobster.proxy.peer import Peer, decoded, encoded, refusal_answer
from shmobster.proxy.request import Origin, Refusal, Request, Rule, Verification
from shmobster.settings.hosts import HostRule, dialled

NOT_HTTP = "The sandbox's proxy was sent something other than HTTP."
_FOR_ONE_HOP = ("connection", "keep-alive", "proxy-connection", "proxy-authorization", "expect", "te", "trailer")
_UPGRADES = re.compile(r"websocket|spdy/3\.1", re.I)  # HTTP/2 would carry further requests past the rules
_LINGER_SECONDS = 5
_REDIRECTS, _MOST_REDIRECTS = (301, 302, 303, 307, 308), 5


def named_host(authority: str, usual_port: int) -> tuple[str, int]:
    """The host and port that a request names."""
    try:
        rule = HostRule.parse(authority)
    except ValueError as error:
        raise Refusal(NOT_HTTP, HTTPStatus.BAD_REQUEST) from error
    if rule.is_pattern or len(rule.host) > 253:
        raise Refusal(NOT_HTTP, HTTPStatus.BAD_REQUEST)
    return rule.host, rule.port or usual_port


class Relay:
    """Serves one connection of a command. With no `origin`, each request names its own, as it does to a proxy."""

    def __init__(
        self,
        client: Peer,
        origin: Origin | None,
        dialler: Dialler,
        rules: Sequence[Rule],
        trust: Trust,
        note: Callable[[str], None],
    ) -> None:
        self._client, self._origin = client, origin
        self._dialler, self._rules, self._trust, self._note = dialler, rules, trust, note
        self._server: Peer | None = None
        self._route: tuple[Origin, Verification | None] | None = None  # where `_server` leads
        self._machines_proxy: SplitResult | None = None  # if `_server` is that, and not the host itself

    async def serve(self) -> None:
        """Until either end closes the connection, or a request is refused."""
        try:
            while await self._serve_one() and self._client.start_next():
                if self._server and not self._server.start_next():
                    self._hang_up()
        except (h11.ProtocolError, OSError):
            self._client.writer.transport.abort()  # so that an answer that was cut short does not look whole
        except asyncio.CancelledError:
            self._client.writer.transport.abort()
            raise
        finally:
            self._hang_up()
            self._client.writer.close()

    async def _serve_one(self) -> bool:
        request = None
        try:
            try:
                head = await self._client.receive()
            except h11.RemoteProtocolError as error:
                raise Refusal(self._not_http(), HTTPStatus.BAD_REQUEST) from error
            if not isinstance(head, h11.Request):
                return False
            request = self._request(head)
            self._dialler.admit(request.origin.host, request.origin.port)
            for rule in self._rules:
                if rule.watches(request.origin.host, request.origin.port):
                    await rule.apply(request)
            await self._answer(request)
        except SandboxError as error:  # a credential could not be had
            await self._refuse(Refusal(str(error), HTTPStatus.BAD_GATEWAY), request)
            return False
        except Refusal as refusal:
            await self._refuse(refusal, request)
            return False
        return True

    def _not_http(self) -> str:
        if not self._origin:
            return NOT_HTTP
        return (
            f"{self._origin} was sent something other than HTTP/1.1, which is all that the proxy can add a credential "
            "to. For such a client, give the credential `programs` in place of `hosts`."
        )

    def _request(self, head: h11.Request) -> Request:
        method, target, origin = head.method.decode(), head.target.decode("latin-1"), self._origin
        given = dict(decoded(head.headers))
        authority = given.get("host", "")
        if origin is None and target.startswith("http://"):
            authority, path = re.findall(r"http://(?:[^/?@]*@)?([^/?]*)/?(.*)", target)[0]
            origin, target = Origin("http", *named_host(authority, 80)), f"/{path}"
        if origin is None or not target.startswith("/"):
            raise Refusal(NOT_HTTP, HTTPStatus.BAD_REQUEST)
        if authority and dialled(named_host(authority, origin.port)[0]) != dialled(origin.host):
            raise Refusal(f"Blocked a request to {origin} whose Host header names another server.")
        kept = [(name, value) for name, value in decoded(head.headers.raw_items()) if name.lower() not in _FOR_ONE_HOP]
        request = Request(origin, method, target, kept, self._next_piece)
        request.set_header("Host", authority or str(origin))
        if "transfer-encoding" in given:
            request.set_header("Content-Length", None)
        if _UPGRADES.fullmatch(request.header("upgrade")):
            request.set_header("Connection", "Upgrade")
        else:
            request.set_header("Upgrade", None)
        return request

    async def _next_piece(self) -> bytes:
        if self._client.http.they_are_waiting_for_100_continue:
            # Without the reason, an older AWS CLI takes this for the final answer.
            await self._client.send(h11.InformationalResponse(status_code=100, headers=[], reason=b"Continue"))
        return await self._client.receive_piece()

    async def _answer(self, request: Request) -> None:
        if stand_in := request.stand_in:
            headers = [("Content-Type", stand_in.media_type), ("Content-Length", str(len(stand_in.body)))]
            body = [] if request.method == "HEAD" else [h11.Data(stand_in.body)]
            await self._client.send(h11.Response(status_code=200, headers=headers), *body, h11.EndOfMessage())
            await self._linger()
            return
        for _ in range(_MOST_REDIRECTS):
            if not (onward := await self._exchange(request)):
                return
            self._hang_up()
            request = onward
        raise Refusal(f"{request.origin} redirects too often.", HTTPStatus.BAD_GATEWAY)

    async def _exchange(self, request: Request) -> Request | None:
        """Pass the request on and its answer back. If a rule follows a redirect, return that request instead."""
        if self._server and (self._route != (request.origin, request.verification) or self._server.reader.at_eof()):
            self._hang_up()
        is_reused = self._server is not None
        server = self._server = self._server or await self._connect(request)
        target = request.url if self._machines_proxy else request.target
        if self._machines_proxy:
            request.set_header("Proxy-Authorization", login_in(self._machines_proxy))
        if request.hidden or request.on_answer:
            request.set_header("Accept-Encoding", "identity")
        await server.send(h11.Request(method=request.method, target=target, headers=encoded(request.headers)))
        upload = asyncio.create_task(self._upload(request, server))  # a server may answer before it has read it all
        try:
            try:
                answer = await server.receive()
                while isinstance(answer, h11.InformationalResponse) and answer.status_code != 101:
                    answer = await server.receive()
            except (h11.ProtocolError, OSError) as error:
                if is_reused:  # it closed an idle connection, and clients know to try such a request again
                    raise
                note = f"{request.origin} is allowed, but it gave no HTTP answer."
                raise Refusal(note, HTTPStatus.BAD_GATEWAY) from error
            if isinstance(answer, h11.Response):
                location = answer.status_code in _REDIRECTS and dict(decoded(answer.headers)).get("location")
                if location and request.on_redirect and (onward := await request.on_redirect(location)):
                    return onward
                await pass_answer(request, answer, server, self._client)
            elif isinstance(answer, h11.InformationalResponse):
                await upload
                await self._client.send(answer)
                await asyncio.gather(self._client.pour_into(server), server.pour_into(self._client))
        finally:
            upload.cancel()
            await asyncio.wait([upload])
        await self._linger()
        return None

    async def _upload(self, request: Request, server: Peer) -> None:
        with contextlib.suppress(OSError):  # the server has stopped reading, and its answer will say why
            try:
                piece = bytes(request.start) or await request.more()
                while piece:
                    await server.send(h11.Data(piece))
                    piece = await request.more()
                await server.send(h11.EndOfMessage())
            except h11.ProtocolError:
                server.writer.transport.abort()

    async def _connect(self, request: Request) -> Peer:
        origin = request.origin
        dialler = self._dialler if request.hosts is None else self._dialler.within(request.hosts)
        self._route, self._machines_proxy = (origin, request.verification), None
        if origin.scheme == "http":
            connection, self._machines_proxy = await dialler.connect_for_plain_http(origin.host, origin.port)
            return await Peer.open(connection)
        check = request.verification or Verification(await anyio.to_thread.run_sync(lambda: self._trust.context))
        connection, _ = await dialler.connect(origin.host, origin.port)
        try:
            return await Peer.open(connection, check.context, check.name or origin.host)
        except ssl.SSLCertVerificationError as error:
            raise Refusal(
                f"Nothing was sent to {origin}: its certificate failed verification ({error.verify_message}). If a "
                "private authority signed it, install that on the machine, or name it in the bot's SSL_CERT_FILE.",
                HTTPStatus.BAD_GATEWAY,
            ) from error
        except OSError as error:
            raise Refusal(f"{origin} is allowed, but TLS with it failed.", HTTPStatus.BAD_GATEWAY) from error

    async def _refuse(self, refusal: Refusal, request: Request | None) -> None:
        self._note(refusal.note)
        head, body = refusal_answer(refusal, as_json=request is not None and "json" in request.header("accept"))
        has_body = not (request and request.method == "HEAD")
        await self._client.send(head, *([h11.Data(body)] if has_body else []), h11.EndOfMessage())
        await self._linger()

    async def _linger(self) -> None:
        """Read the rest of a body that nobody wants. Closing on it would reset the connection, and lose the answer."""
        with contextlib.suppress(TimeoutError, h11.ProtocolError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self._client.receive_piece():
                    pass

    def _hang_up(self) -> None:
        if self._server:
            self._server.writer.transport.abort()
        self._server = None
