"""What a command can be aimed at, and how a URL or an API path names it."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from shmobster.settings.github import GitHub, api_repo, owned_by, repo_at
from shmobster.settings.hosts import WEB_PORTS, canonical, dialled
from shmobster.shell.classification import Word

_PORTS = WEB_PORTS | {"ssh": 22, "git+ssh": 22, "ssh+git": 22, "git": 9418}
_SCP = re.compile(r"(?:[^/@:]*@)?(\[[^/\]]+\]|[^/:]+):(.*)", re.DOTALL)
_EXPANDS = re.compile(r"[$`{}*?]")
_CONTENT_HOSTS = ("raw.githubusercontent.com", "codeload.github.com", "www.github.com", "ssh.github.com")


@dataclass(frozen=True)
class Repo:
    """A repository on GitHub."""

    name: str  # owner/name in lower case; `owner/*` or `*/*` for a command that spans repos

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Host:
    """Any other server."""

    name: str
    port: int | None = None

    def __str__(self) -> str:
        return self.name if self.port in (None, *WEB_PORTS.values()) else f"{self.name}:{self.port}"


@dataclass(frozen=True)
class Local:
    """A repository on disk."""

    def __str__(self) -> str:
        return "a local repository"


@dataclass(frozen=True)
class Unclear:
    """A target that the text does not settle."""

    why: str

    def __str__(self) -> str:
        return "an unknown place"


Target = Repo | Host | Local | Unclear
EVERY_REPO = Repo("*/*")
UNKNOWN_DIRECTORY = Unclear("its directory is only decided when the command runs")
CURRENT_REPO = re.compile(r"(\{owner\}|:owner)/(\{repo\}|:repo)")  # gh fills these in


@dataclass(frozen=True)
class Address:
    """A URL, taken apart."""

    host: Host
    path: str
    scheme: str

    @classmethod
    def parse(cls, text: str) -> "Address | None":
        """A URL or host[:port]. None if the text does not settle which host it is."""
        try:
            url = urlsplit(text if "://" in text else f"//{text}")
            name, port = url.hostname, url.port
        except ValueError:
            return None
        if not name or _EXPANDS.search(url.netloc.rpartition("@")[2]) or "\\" in url.netloc:
            return None
        return cls(Host(canonical(name), port or _PORTS.get(url.scheme)), url.path, url.scheme)

    def below(self, base_url: str) -> str | None:
        """The rest of the path, if this is at or under `base_url`."""
        base = Address.parse(base_url)
        if base is None or dialled(base.host.name) != dialled(self.host.name):
            return None
        usual = {self.host.port, base.host.port} <= {None, *WEB_PORTS.values()}
        if self.scheme in ("", *WEB_PORTS) and self.host.port != base.host.port and not usual:
            return None
        path, prefix = _clean(self.path), _clean(base.path)
        return path[len(prefix) :].lstrip("/") if not prefix or f"{path}/".startswith(f"{prefix}/") else None


def repo_named(path: str) -> Repo | Unclear:
    """The repo whose name opens `path`."""
    if name := repo_at(_clean(path).partition("@")[0]):
        return Repo(name)
    return Unclear(f"`{path}` is not a plain owner/name")


def repos_of(owner: str) -> Repo:
    """All of one owner's repos."""
    return Repo(owned_by(owner))


def api_targets(endpoint: str) -> list[Target]:
    """What a path of GitHub's REST API is about."""
    path = _clean(re.split(r"[?#]", endpoint, maxsplit=1)[0])
    kind, _, rest = path.partition("/")
    if kind.lower() in ("repos", "networks"):
        return [repo_named(rest)]
    return [Repo(name)] if (name := api_repo(path)) else []


def web_targets(address: Address, github: GitHub) -> list[Target] | None:
    """The repos behind a URL. None if it is not on GitHub."""
    api, page = address.below(github.api_url), page_path(address, github)
    if api is not None and (github.api_url.rstrip("/") != github.url.rstrip("/") or api.startswith("repos/")):
        return api_targets(api)
    if page is None:
        return None
    if not page:
        return []
    return [repo_named(page) if "/" in page else repos_of(page)]


def page_path(address: Address, github: GitHub) -> str | None:
    """The path, if this is GitHub's web or git service."""
    if address.host.name in _CONTENT_HOSTS and urlsplit(github.url).hostname == "github.com":
        return _clean(address.path)
    if address.host.name == "github.com" and address.scheme == "ssh":  # the sandbox sends these to `github.url`
        return _clean(address.path)
    return address.below(github.url)


def git_url_target(url: Word, github: GitHub) -> Target:
    """Where git would go for anything that it takes as a repository's location."""
    text = url.text
    if helper := re.match(r"[\w+.-]+::", text):
        return Unclear(f"the remote helper `{helper[0]}` can lead anywhere")
    if "://" not in text and (scp := _SCP.fullmatch(text)):
        text = f"ssh://{scp[1]}/{scp[2]}"
    if "://" not in text or text.startswith("file://"):
        return Local() if url.literal or text.startswith(("/", ".", "~")) else at_run_time(url)
    address = Address.parse(text)
    if address is None:
        return at_run_time(url) if not url.literal else Unclear("a remote's URL names no host")
    path = page_path(address, github)
    if path is None:
        return address.host
    return at_run_time(url) if not url.literal and _EXPANDS.search(path) else repo_named(path)


def at_run_time(word: Word) -> Unclear:
    """The target of a word that the shell decides."""
    return Unclear(f"`{word.text}` is only decided when the command runs")


def _clean(path: str) -> str:
    """As a server would read it: escapes decoded, dot segments resolved."""
    return posixpath.normpath("/" + unquote(path).lstrip("/")).lstrip("/")
