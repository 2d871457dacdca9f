"""One HTTP request on its way out, and the rules that judge it."""

import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import parse_qs, unquote

from shmobster.settings.hosts import WEB_PORTS, Hosts, place

_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


class Refusal(Exception):
    """Stops a request or a connection. The command gets the note as its answer, and so do the job's notes."""

    def __init__(self, note: str, status: HTTPStatus = HTTPStatus.FORBIDDEN) -> None:
        super().__init__(note)
        self.note, self.status = note, status


@dataclass(frozen=True)
class Origin:
    """The server that a request is for."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return place(self.host, None if self.port == WEB_PORTS[self.scheme] else self.port)


@dataclass(frozen=True)
class Verification:
    """How to tell that a server is the real one."""

    context: ssl.SSLContext
    name: str | None = None  # on its certificate, if that is not the host's


@dataclass(frozen=True)
class StandIn:
    """What the command gets in place of the server's answer."""

    body: bytes
    media_type: str


@dataclass
class Request:
    """A request whose head has arrived. A rule may change its headers, and may look at the start of its body."""

    origin: Origin
    method: str
    target: str  # the path and query, as sent
    headers: list[tuple[str, str]]
    more: Callable[[], Awaitable[bytes]]  # the next piece of the body; empty at its end
    start: bytearray = field(default_factory=bytearray)  # as much of the body as has been read
    # What a rule may set:
    hidden: dict[str, str] = field(default_factory=dict)  # secrets, and what replaces each if the answer repeats it
    on_head: Callable[[Mapping[str, str]], None] | None = None  # gets the answer's headers, by lower-case name
    on_answer: Callable[[bytes], None] | None = None  # gets the whole body of a small answer, before the command does
    # Gets the address that the answer redirects to. It may return a request that the proxy makes for the command.
    on_redirect: "Callable[[str], Awaitable[Request | None]] | None" = None
    stand_in: StandIn | None = None  # the server is then not asked
    verification: Verification | None = None
    hosts: Hosts | None = None  # where it may go, in place of where the command may

    @property
    def url(self) -> str:
        """The whole address, with no login."""
        return f"{self.origin.scheme}://{self.origin}{self.target}"

    @property
    def path(self) -> str:
        """As sent, with its escapes."""
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, list[str]]:
        """The parameters in the address, decoded."""
        return parse_qs(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def only_reads(self) -> bool:
        """Whether HTTP itself promises that it changes nothing."""
        disguised = any(map(self.header, ("upgrade", *_METHOD_OVERRIDES))) or "_method" in self.query
        return self.method in ("GET", "HEAD", "OPTIONS") and not disguised

    def plain_path(self) -> str:
        """The decoded path. Refuses one that a server might resolve to another place than it names."""
        path = unquote(self.path)
        if "\\" in path or "#" in self.target or any(part.partition(";")[0] in (".", "..") for part in path.split("/")):
            raise Refusal(f"Blocked {self}: write its path out, with no `..`.")
        return path

    def header(self, name: str) -> str:
        """A header's values, joined, by its lower-case name."""
        return ", ".join(value for key, value in self.headers if key.lower() == name)

    def set_header(self, name: str, value: str | None) -> None:
        """Replace a header, or with None remove it."""
        self.headers = [(key, old) for key, old in self.headers if key.lower() != name.lower()]
        if value is not None:
            self.headers.append((name, value))

    async def peek(self, size: int, start: int = 0) -> bytes:
        """`size` bytes of the body from `start`, or as many as it has. They are still sent on."""
        while len(self.start) < start + size and (piece := await self.more()):
            self.start += piece
        return bytes(self.start[start : start + size])

    async def body(self, megabytes: int) -> bytes:
        """The whole body. Refuses a larger one than this."""
        body = await self.peek((megabytes << 20) + 1)
        if len(body) > megabytes << 20:
            raise Refusal(f"Blocked {self}: the proxy must read its body, and reads at most {megabytes} MB.")
        return body

    def __str__(self) -> str:
        return f"{self.method} {self.origin}{self.path[:120]}"


class Rule:
    """What holds for some hosts. The proxy ends TLS for a host that any rule watches, and tunnels the rest."""

    def watches(self, host: str, port: int) -> bool:
        """Whether this rule must see the requests to a host."""
        raise NotImplementedError

    async def apply(self, request: Request) -> None:
        """Judge a request to a watched host, and add any credential. Raises Refusal to stop it."""
        raise NotImplementedError


def require_reading(request: Request, is_read: bool) -> None:
    """Refuse a request that may change something, on behalf of a command that was judged to be a read."""
    if not is_read:
        raise Refusal(
            f"Blocked {request}: this command ran as a read, and that request may change something. "
            "To make the change, ask for it in a command that waits for approval."
        )
