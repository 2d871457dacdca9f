"""Fetches one page from a public address, and turns it into text."""

import posixpath
import re
import socket
from dataclasses import dataclass
from html.parser import HTMLParser

import aiohttp
import anyio
from aiohttp.abc import ResolveResult
from yarl import URL

from shmobster.call import Call
from shmobster.errors import ActionError
from shmobster.http import proxy_for
from shmobster.settings.github import Service, api_repo, locate, page_repo
from shmobster.settings.hosts import Hosts, dialled, is_address

MAX_BYTES = 5_000_000
SECONDS = 30
_MAX_REDIRECTS = 5
_TEXT_TYPES = re.compile(r"text/.*|application/(.*\+)?(json|xml|yaml|javascript|x-sh)")
_UNSEEN = {"script", "style", "template", "svg", "noscript", "nav"}
_BLOCKS = {"p", "div", "br", "li", "tr", "pre", "dt", "dd", "title", "section", "h1", "h2", "h3", "h4", "h5", "h6"}


@dataclass(frozen=True)
class Page:
    """A server's answer."""

    text: str
    is_html: bool


def checked_url(text: str, call: Call) -> URL:
    """The address as it will be asked for. Raises ActionError if it is plainly no public page, or is out of scope."""
    try:
        url = URL(text).with_fragment(None)
        host, port = dialled(url.raw_host or ""), url.port or 0
    except ValueError:
        raise ActionError("that is not a web address") from None
    if url.scheme not in ("http", "https") or not host or url.user or url.password:
        raise ActionError("only an http or https address with no login in it can be read")
    # A client dials any host made of digits and dots with no look-up.
    if is_address(host) or not host.strip("0123456789."):
        _check_address(url, call.config.hosts_for(call.policy), host if is_address(host) else "0.0.0.0", port)
    _check_repo(url, call)
    return url


def _check_repo(url: URL, call: Call) -> None:
    github, host, port = call.config.github, (url.raw_host or "").rstrip("."), url.port or 0
    if not call.policy.github_repos or not Hosts.only(github.hosts).admits(host, port):
        return
    service, path = locate(github, host, port, posixpath.normpath(url.path))
    repo = api_repo(path) if service is Service.API else page_repo(path) if service is Service.REPO else None
    if repo and not call.policy.covers_repo(repo):
        raise ActionError(f'{repo} is not in this channel\'s github_repos. The policy needs github_repos: ["{repo}"]')


async def fetch(address: str, call: Call) -> Page:
    """GET the address, following redirects within its own site only. Raises ActionError."""
    url = first = checked_url(address, call)
    hosts = call.config.hosts_for(call.policy)
    try:
        with anyio.fail_after(SECONDS):
            for _ in range(_MAX_REDIRECTS):
                answer = await _get(url, hosts)
                if isinstance(answer, Page):
                    return answer
                if _site(answer) != _site(first):
                    raise ActionError(f"The link leads on to another site, {answer}. Someone must paste that one.")
                url = checked_url(str(answer), call)
    except TimeoutError:
        raise ActionError(f"{first.host} did not answer in {SECONDS} s.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise ActionError(f"{first.host} could not be reached ({type(error).__name__}).") from None
    raise ActionError("The link redirects too often.")


async def _get(url: URL, hosts: Hosts) -> Page | URL:
    """The page, or where it redirects to."""
    resolver, proxy = _PublicResolver(url, hosts), proxy_for(str(url))
    if proxy:
        await resolver.check_if_known()
    connector = aiohttp.TCPConnector(resolver=None if proxy else resolver)
    async with (
        aiohttp.ClientSession(connector=connector, headers={"User-Agent": "shmobster"}) as session,
        session.get(url, allow_redirects=False, proxy=proxy) as response,
    ):
        if response.status in (301, 302, 303, 307, 308):
            return url.join(URL(response.headers.get("Location", "")))
        if response.status != 200:
            raise ActionError(f"{url.host} answered with HTTP {response.status}.")
        if not _TEXT_TYPES.fullmatch(response.content_type):
            raise ActionError(f"The link is to {response.content_type[:60]}, and not to text. Attach the file instead.")
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_BYTES:
                raise ActionError(f"The page is over the limit of {MAX_BYTES / 1e6:g} MB.")
        try:
            return Page(body.decode(response.charset or "utf-8-sig", "replace"), "html" in response.content_type)
        except LookupError:
            raise ActionError("The page is in an encoding that I do not know.") from None


def _site(url: URL) -> tuple[str, int | None]:
    return (url.raw_host or "").removeprefix("www."), None if url.is_default_port() else url.port


def _check_address(url: URL, hosts: Hosts, address: str, port: int) -> None:
    if not hosts.admits_address(url.raw_host or "", address, port):
        raise ActionError(f"{url.host} is not a public host, and this channel's `hosts` does not list its address")


class _PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that are dialled, so a name cannot change its answer in between."""

    def __init__(self, url: URL, hosts: Hosts) -> None:
        super().__init__()
        self._url, self._hosts = url, hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for one in found:
            _check_address(self._url, self._hosts, one["host"], port)
        return found

    async def check_if_known(self) -> None:
        """Behind a company's proxy, public names are often known to the proxy alone."""
        try:
            await self.resolve(self._url.raw_host or "", self._url.port or 0, socket.AF_UNSPEC)
        except socket.gaierror:
            if "." not in (self._url.raw_host or ""):
                raise


def text_of(page: Page) -> str:
    """What a reader would see. It blocks."""
    if not page.is_html:
        return page.text
    reader = _HtmlText()
    reader.feed(page.text)
    reader.close()
    lines = (line.rstrip() for line in "".join(reader.pieces).splitlines())
    return "\n".join(line for line in lines if line)


class _HtmlText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen = self._verbatim = 0  # how many such elements are open

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._enter(tag, 1)

    def handle_endtag(self, tag: str) -> None:
        self._enter(tag, -1)

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._verbatim else re.sub(r"\s+", " ", data))

    def _enter(self, tag: str, step: int) -> None:
        self._unseen = max(0, self._unseen + step * (tag in _UNSEEN))
        self._verbatim = max(0, self._verbatim + step * (tag == "pre"))
        self.pieces.append("\n" if tag in _BLOCKS else "\t" if tag in ("td", "th") and step < 0 else "")
