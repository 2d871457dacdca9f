"""Which registries an install would really use: the config's, else those of this machine's package managers."""

import ast
import contextlib
import netrc
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import anyio.to_thread

from shmobster.http import basic, login_in
from shmobster.settings.config import Registries
from shmobster.settings.other_registries import OTHER_ECOSYSTEMS, Registry, find_registries, output

_ADVISORIES = "https://api.osv.dev"
_PYTHON_STATISTICS = "https://pypistats.org"
_NO_DOWNLOAD = {"COREPACK_ENABLE_NETWORK": "0"}  # `yarn` may be only a stub that would fetch it
_PIP_DEFAULTS = "from pip._internal.models.index import PyPI; print(PyPI.simple_url, PyPI.file_storage_domain)"


@dataclass(frozen=True)
class Sources:
    """Base URLs with no final slash. An empty one is not known."""

    indexes: tuple[str, ...] = ()  # Python's simple indexes; the first is the main one
    file_hosts: tuple[str, ...] = ()  # where the public registries keep their files
    files: tuple[str, ...] = ()  # and where the operator's do
    npm: str = ""
    npm_scopes: tuple[tuple[str, str], ...] = ()  # ("@acme", its registry)
    others: tuple[Registry, ...] = ()  # Cargo's, Go's, Maven's and RubyGems'
    pypi_downloads: str = ""
    npm_downloads: str = ""
    osv: str = ""
    public: tuple[str, ...] = ()  # those of the registries that are the public ones
    osv_is_chosen: bool = False  # by the operator, who then accepts that it learns private names
    logins: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # (a registry, its Authorization header)

    def npm_for(self, name: str) -> str:
        return dict(self.npm_scopes).get(name.partition("/")[0], self.npm)

    @property
    def hosts(self) -> tuple[str, ...]:
        """What an install must reach, each as host:port."""
        urls = (*self.indexes, self.npm, *(url for _, url in self.npm_scopes), *(one.url for one in self.others))
        urls += self.files
        return tuple(dict.fromkeys([*(address(url) for url in urls if url), *(f"{h}:443" for h in self.file_hosts)]))

    @property
    def env(self) -> dict[str, str]:
        """Points the package managers at these registries. Logins are left out: the proxy adds them."""
        main, *extra = map(without_login, self.indexes or ("",))
        npm_names = ("npm_config_registry", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY")
        env = {
            **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), main),
            **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"), " ".join(extra)),
            **dict.fromkeys(npm_names, without_login(self.npm)),
            **{f"npm_config_{scope}:registry": without_login(url) for scope, url in self.npm_scopes},
            "GOPROXY": next((without_login(one.url) for one in self.others if one.ecosystem == "go"), ""),
            "PIP_TRUSTED_HOST": " ".join(address(url) for url in self.indexes if url.startswith("http:")),
        }
        return {name: value for name, value in env.items() if value}


def address(url: str) -> str:
    """The host:port that a URL leads to."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    return f"{f'[{host}]' if ':' in host else host}:{parts.port or (80 if parts.scheme == 'http' else 443)}"


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


async def find_sources(configured: Registries) -> Sources:
    """The first call for a registry that is not configured takes about half a second, in a thread."""
    return await anyio.to_thread.run_sync(_find, configured)


@cache
def _find(configured: Registries) -> Sources:
    pypi, npm = (configured.pypi or "").rstrip("/"), (configured.npm or "").rstrip("/")
    with ThreadPoolExecutor(1 + len(OTHER_ECOSYSTEMS)) as pool:
        # Only pip and npm can tell whether a configured address is the public one.
        asked = pool.submit(_ask_npm, npm) if not npm or npm.startswith("https:") else None
        finding = [pool.submit(find_registries, name, getattr(configured, name)) for name in OTHER_ECOSYSTEMS]
        python = Sources((pypi if pypi.endswith("simple") else f"{pypi}/simple",)) if pypi else _ask_pip()
        if not pypi.startswith("http:"):
            python = _with_public_services(python)
        node = asked.result() if asked else Sources(npm=npm)
    others = tuple(one for found in finding for one in found.result())
    urls = (*python.indexes, node.npm, *(url for _, url in node.npm_scopes), *(one.url for one in others))
    urls += configured.files
    return replace(
        python,
        logins=tuple((without_login(url), login) for url in urls if url and (login := _login(url))),
        file_hosts=(*python.file_hosts, *node.file_hosts),
        files=configured.files,
        others=others,
        npm=node.npm,
        npm_scopes=node.npm_scopes,
        pypi_downloads=(configured.pypi_downloads or python.pypi_downloads).rstrip("/"),
        npm_downloads=(configured.npm_downloads or node.npm_downloads).rstrip("/"),
        osv=(configured.osv or _ADVISORIES).rstrip("/"),
        public=(*python.public, *node.public, *(one.url for one in others if one.is_public)),
        osv_is_chosen=bool(configured.osv),
    )


def _login(url: str) -> str | None:
    """The Authorization header for a registry: from its URL, else the account's .npmrc, else its .netrc."""
    parts = urlsplit(url)
    if login := login_in(parts):
        return login
    with contextlib.suppress(OSError, ValueError):
        npmrc = Path(os.environ.get("NPM_CONFIG_USERCONFIG", "~/.npmrc")).expanduser().read_text()
        entries = re.findall(r"""(?m)^\s*(//\S+?)/?:(_authToken|_auth)\s*=\s*["']?([^\s"']+)""", npmrc)
        for prefix, key, value in sorted(entries, reverse=True):
            if f"//{parts.netloc}{parts.path}/".startswith(f"{prefix}/"):
                return f"{'Basic' if key == '_auth' else 'Bearer'} {os.path.expandvars(value)}"
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        if entry := netrc.netrc(os.environ.get("NETRC")).hosts.get(parts.hostname or ""):
            return basic(entry[0], entry[2] or "")
    return None


def _ask_pip() -> Sources:
    listed = dict(re.findall(r"^([\w:.-]+)=('.*'|\".*\")$", _python("-m", "pip", "config", "list"), re.MULTILINE))

    def setting(name: str) -> list[str]:
        values = (listed.get(f"{section}.{name}") for section in (":env:", "install", "global"))
        return str(ast.literal_eval(next(filter(None, values), "''"))).split()

    urls = [*(setting("index-url") or _pip_defaults()[:1]), *setting("extra-index-url")]
    return Sources(tuple(url.rstrip("/") for url in urls if url.startswith("http")))


def _with_public_services(sources: Sources) -> Sources:
    """Public download counts say nothing of a private index's packages, so only the public index gets them."""
    public, *file_hosts = _pip_defaults() or [""]
    if (public := public.rstrip("/")) not in sources.indexes:
        return sources
    return replace(sources, file_hosts=tuple(file_hosts), pypi_downloads=_PYTHON_STATISTICS, public=(public,))


def _ask_npm(configured: str) -> Sources:
    # The long listing starts with npm's defaults, and comments out each value that is overridden.
    listing = output("npm", "config", "list", "--long")
    rows = re.findall(r'^(; )?(?:(@[^:\s]+):)?registry = "(http[^"]+?)/?"', listing, re.MULTILINE)
    in_force = {scope: without_login(url) for overridden, scope, url in rows if not overridden}
    usual = in_force.pop("", "")
    sources = Sources(npm=configured) if configured else Sources(npm=usual, npm_scopes=tuple(in_force.items()))
    if not rows or sources.npm != rows[0][2]:
        return sources
    # Yarn 1 has its own name for the public registry, and its lock files lead there whatever it is set to.
    alias = re.findall(r"^https://([\w.-]+)/?$", output("yarn", "config", "get", "registry", **_NO_DOWNLOAD))
    counts = sources.npm.replace("//registry.", "//api.")
    return replace(sources, file_hosts=tuple(alias), npm_downloads=counts, public=(sources.npm,))


@cache
def _pip_defaults() -> list[str]:
    return _python("-c", _PIP_DEFAULTS).split()


def _python(*arguments: str) -> str:
    """Ours may have been installed without pip."""
    return output(sys.executable, *arguments) or output("python3", *arguments)
