"""Tells from its address which package an archive is."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import anyio.to_thread
from packaging.version import InvalidVersion, Version

from shmobster.features.vetting.archive import MAX_ARCHIVE, unpack
from shmobster.features.vetting.cache import DAY
from shmobster.features.vetting.files.formats import read_json, well_formed
from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.package import Ecosystem, Package, canonical
from shmobster.features.vetting.registry.client import Client
from shmobster.settings.registries import Sources, address, without_login

_ARCHIVE = re.compile(r".*\.(?:whl|egg|zip|tgz|tbz|tar(?:\.\w+)?|crate|gem|[jaw]ar)", re.IGNORECASE | re.DOTALL)
_NPM_NAME = r"(?P<name>(?:@[^/]+/)?(?P<last>[^/]+))"
_PATHS = [
    (ecosystem, re.compile(pattern, re.IGNORECASE))
    for ecosystem, pattern in (
        (Ecosystem.GO, r"^/(?P<name>.+)/@v/v(?P<version>[^/]+)\.zip$"),
        (Ecosystem.NPM, rf"/{_NPM_NAME}/-/(?:@[^/]+/)?(?P=last)-(?P<version>\d[^/]*)\.tgz$"),
        (Ecosystem.NPM, r"/download/(?P<name>@[^/]+/[^/]+)/(?P<version>\d[^/]*)/\w+$"),  # GitHub's
        (Ecosystem.CRATES, r"/(?P<name>[\w-]+)/(?P<version>\d+\.\d+\.[^/]+)/download$"),
        (Ecosystem.CRATES, r"/(?P<name>[\w-]+?)-(?P<version>\d+\.\d+\.[^/]+)\.crate$"),
        (Ecosystem.RUBYGEMS, r"/(?P<name>[^/]+?)-(?P<version>\d+\.[^/-]+|\d+(?=\.gem$))(?:-[^/]+)?\.gem$"),
        (Ecosystem.PYPI, r"/(?P<name>[^/-]+)-(?P<version>[^/-]+)-[^/]+\.(?:whl|egg)$"),
        (Ecosystem.PYPI, r"/(?P<name>[^/]+)-(?P<version>\d[^/]*?)\.(?:zip|tar(?:\.(?:gz|bz2|xz))?)$"),
    )
]
# Below an npm registry: a package's page and the API, and the pages of a Python index that shares the address.
_USUAL_FOR_NPM = re.compile(r"/(?:@[^/]+/)?[^/?]*(?:\?write=true)?|/-/.*|.*(?:/|/json|\.metadata)")
_GZIP = b"\x1f\x8b"
_MAVEN = re.compile(r"/(?P<group>.+)/(?P<artifact>[^/]+)/(?P<version>[^/]+)/(?P=artifact)-[^/]+")


async def identify(url: str, client: Client, own: Sequence[str]) -> Package | None:
    """The package that an address leads to, or None for anything but an archive. Raises CheckError if it is unknown.

    `own` has the registries that the command names, beside the usual ones.
    """
    package = named_by(url, client.sources)
    if package is None and (_ARCHIVE.fullmatch(_path(url)) or _is_odd_for_npm(url, client.sources, own)):
        package = await client.cache.fetch(Package, f"archive {url}", 30 * DAY, lambda: _by_manifest(url, client))
    if package is None or not package.ecosystem.is_looked_up:
        return package
    here = [registry for registry in own if address(registry) == address(url)]
    is_python, is_only_ours = package.ecosystem is Ecosystem.PYPI, address(url) not in client.sources.hosts
    fitting = [one for one in here if url.startswith(one) or is_only_ours or (is_python and "simple" in one)]
    return replace(package, indexes=tuple(fitting[:1]))


def named_by(url: str, sources: Sources) -> Package | None:
    """The package, if the address has one of the forms that registries use."""
    path = _path(url)
    artifact = _MAVEN.fullmatch(_below(Ecosystem.MAVEN, url, sources) or "") if _ARCHIVE.fullmatch(path) else None
    # A mirror that serves both lays out Python's source archives in the same way.
    if artifact and (path.endswith("ar") or address(url) not in map(address, sources.indexes)):
        name = f"{artifact['group'].replace('/', '.')}:{artifact['artifact']}"
        return Package(Ecosystem.MAVEN, name, artifact["version"], locked=True)
    for ecosystem, pattern in _PATHS:
        if found := pattern.search((ecosystem is Ecosystem.GO and _below(ecosystem, url, sources)) or path):
            name, version = found["name"], found["version"]
            if ecosystem is Ecosystem.GO:  # a capital letter is written `!a`
                name, version = (re.sub("!(.)", lambda mark: mark[1].upper(), text) for text in (name, version))
            elif ecosystem is Ecosystem.PYPI:
                name = canonical(name)
                with contextlib.suppress(InvalidVersion):
                    version = str(Version(version))
            return Package(ecosystem, name, version, locked=True)
    return None


def _is_odd_for_npm(url: str, sources: Sources, own: Sequence[str]) -> bool:
    """npm takes a tarball from any address. One that is also in another ecosystem's registry is left to that."""
    theirs = [without_login(one.url) for one in sources.others]
    bases = map(without_login, (sources.npm, *(base for _, base in sources.npm_scopes), *own, *sources.files))
    rest = [url.removeprefix(base.rstrip("/")) for base in bases if base and url.startswith(f"{base.rstrip('/')}/")]
    is_theirs = any(url.startswith(f"{base}/") for base in theirs)
    return bool(rest) and not is_theirs and not any(_USUAL_FOR_NPM.fullmatch(unquote(one)) for one in rest)


def _path(url: str) -> str:
    """In one spelling, since a server takes several for the same file."""
    return re.sub(r";[^/]*", "", re.sub("/+", "/", unquote(urlsplit(url).path))).rstrip("/")


def _below(ecosystem: Ecosystem, url: str, sources: Sources) -> str | None:
    """The path from the top of that ecosystem's registry, if the address is in it."""
    path = _path(url)
    bases = (without_login(one.url) for one in sources.others if one.ecosystem == ecosystem)
    tops = (_path(base) for base in bases if address(base) == address(url))
    return next((path.removeprefix(top) for top in tops if path.startswith(f"{top}/")), None)


async def _by_manifest(url: str, client: Client) -> Package | None:
    """A private npm registry may name its files as it likes. None if there is no archive at the address."""
    if (page := await client.web.get(url, "*/*", MAX_ARCHIVE)) is None:
        return None
    if not page.body.startswith(_GZIP) and not _ARCHIVE.fullmatch(_path(url)):
        return None
    files = (await anyio.to_thread.run_sync(unpack, page.body)).files
    if not (manifests := [content for name, content in files.items() if re.fullmatch(r"[^/]+/package\.json", name)]):
        raise CheckError("neither its address nor its files name a package")
    with well_formed("its package.json"):
        manifest = read_json(manifests[-1].decode("utf-8-sig"))
        return Package(Ecosystem.NPM, str(manifest["name"]), str(manifest["version"]), locked=True)
