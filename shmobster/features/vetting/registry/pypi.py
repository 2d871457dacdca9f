"""Asks a Python index. Every one has the simple API; some also have the JSON API."""

import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urldefrag, urljoin

import anyio.to_thread
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.package import Package
from shmobster.features.vetting.registry.advisories import describe
from shmobster.features.vetting.registry.release import Release, timestamp
from shmobster.features.vetting.registry.web import Page, RefusedError, Web, answer_from
from shmobster.settings.registries import address, without_login
from shmobster.text import excerpt

SIMPLE = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_REPOSITORY = re.compile(r"source|repo|code|git|bitbucket|launchpad|heptapod|sr\.ht", re.IGNORECASE)


@dataclass(frozen=True)
class _File:
    name: str
    url: str
    sha256: str
    uploaded: str
    yanked: str
    python: str
    is_wheel: bool


_Versions = dict[Version, list[_File]]


async def look_up(web: Web, index: str, package: Package, python: str) -> Release | None:
    """None if the index has never heard of it. `python` is the version that will install it, if known."""
    api = f"{index.removesuffix('/simple')}/pypi/{package.name}"

    async def ask(url: str) -> Any:
        is_simple = url.endswith("/")
        if (page := await web.get(url, SIMPLE if is_simple else "application/json")) is None:
            return None
        is_html = is_simple and "html" in page.media_type
        answer = await anyio.to_thread.run_sync(_from_html, page) if is_html else await page.json()
        if not isinstance(answer, dict) or not answer.keys() & {"files", "project-status", "info"}:
            raise CheckError(f"the answer from {address(index)} is not about a package")
        return answer

    listing = f"{index}/{package.name}/"
    pinned = [f"{api}/{package.version}/json"] if package.version else []
    simple, *answers = await each(ask, [listing, f"{api}/json", *pinned])
    projects = [answer for answer in answers if isinstance(answer, dict) and "info" in answer]
    if not projects and not isinstance(simple, dict):
        # A mirror may turn away the JSON API. Any other failure leaves it open whether the name exists.
        failures = [simple, *(answer for answer in answers if not isinstance(answer, RefusedError))]
        if failure := next((one for one in failures if isinstance(one, CheckError)), None):
            raise failure
        return None
    with answer_from(index):
        listed = simple if isinstance(simple, dict) else {}
        return await anyio.to_thread.run_sync(_release, without_login(listing), listed, projects, package, python)


def _release(listing: str, simple: Any, projects: list[Any], package: Package, python: str) -> Release:
    status = simple.get("project-status", {}).get("status")
    described, listed = _project_files(listing, projects), _simple_files(listing, simple)
    versions = described | listed
    uploads = [file.uploaded for files in (*described.values(), *listed.values()) for file in files]
    release = Release(
        listing.rsplit("/", 2)[0],
        latest=str(max(versions, default="")),
        removed="the registry has quarantined it" if status == "quarantined" else "",
        created=timestamp(min(filter(None, uploads))) if any(uploads) else None,
        releases=len(versions),
        has_repository=any(_names_its_source(project["info"]) for project in projects) if projects else None,
        deprecated=f"its owner has {status} it" if status in ("archived", "deprecated") else "",
    )
    if (version := _choose(versions, package, python)) is None:
        if not (simple or package.version or any("releases" in project for project in projects)):
            raise CheckError(f"{address(listing)} lists only its latest version, which is not {package.wanted}")
        return release
    files = versions[version]
    about: Any = next((project for project in projects if _version(project["info"]["version"]) == version), {})
    # pip takes a wheel if it can. One for every platform is the one that it is sure to take.
    file = min(files, key=lambda f: (not f.name.endswith("-any.whl"), "manylinux" not in f.name), default=None)
    yanked = files[0].yanked if files and all(file.yanked for file in files) else ""
    return replace(
        release,
        version=str(version),
        yanked=_yanked(about.get("info", {})) or yanked,
        install_scripts=("its build, as it has no wheel",) if files and not any(f.is_wheel for f in files) else (),
        archive=file.url if file else "",
        digest=("sha256", file.sha256) if file and file.sha256 else None,
        advisories=tuple(describe(found) for found in about.get("vulnerabilities", []) if not found.get("withdrawn")),
    )


def _names_its_source(info: dict[str, Any]) -> bool:
    links = {"": info.get("home_page") or "", **(info.get("project_urls") or {})}
    return any(_REPOSITORY.search(f"{label} {url}") for label, url in links.items())


def _choose(versions: _Versions, package: Package, python: str) -> Version | None:
    """As pip does: the highest that fits, passing over yanked ones and pre-releases unless nothing else does."""
    try:
        wanted = SpecifierSet(f"=={package.version}" if package.version else package.wanted)
    except InvalidSpecifier as error:
        raise CheckError(f"the version {excerpt(package.version or package.wanted)} is not understood") from error
    live = [version for version, files in versions.items() if not files or not all(file.yanked for file in files)]
    runnable = [version for version in live if not versions[version] or _runs_on(python, versions[version][0].python)]
    choices = (max(wanted.filter(candidates), default=None) for candidates in (runnable, live, list(versions)))
    return next(filter(None, choices), None)


def _runs_on(python: str, required: str) -> bool:
    with contextlib.suppress(InvalidSpecifier):
        return not python or python in SpecifierSet(required)
    return True


def _version(text: str) -> Version | None:
    with contextlib.suppress(InvalidVersion):
        return Version(text)
    return None


def _yanked(entry: dict[str, Any]) -> str:
    flag = entry.get("yanked")
    reason = flag if isinstance(flag, str) else entry.get("yanked_reason")
    return "" if flag in (None, False) else excerpt(reason or "no reason was given")


def _file(base: str, entry: dict[str, Any]) -> _File:
    url = urljoin(base, entry.get("url", ""))
    name = entry.get("filename") or url.rpartition("/")[2]
    return _File(
        name,
        url,
        (entry.get("hashes") or entry.get("digests") or {}).get("sha256", ""),
        entry.get("upload-time") or entry.get("upload_time_iso_8601") or "",
        _yanked(entry),
        entry.get("requires-python") or entry.get("requires_python") or "",
        name.endswith(".whl") or entry.get("packagetype") == "bdist_wheel",
    )


def _simple_files(base: str, simple: Any) -> _Versions:
    versions: _Versions = defaultdict(list)
    for file in (_file(base, entry) for entry in simple.get("files", [])):
        with contextlib.suppress(ValueError):  # eggs and installers, which pip ignores too
            parsed = parse_wheel_filename(file.name) if file.is_wheel else parse_sdist_filename(file.name)
            versions[parsed[1]].append(file)
    return dict(versions)


def _project_files(base: str, projects: list[Any]) -> _Versions:
    listed = {number: files for project in projects for number, files in project.get("releases", {}).items() if files}
    for project in projects:
        number = project["info"]["version"]
        listed[number] = project.get("urls") or listed.get(number, [])
    return {v: [_file(base, entry) for entry in files] for number, files in listed.items() if (v := _version(number))}


class _Links(HTMLParser):
    """The simple API's older form, read into the shape of its newer one."""

    def __init__(self) -> None:
        super().__init__()
        self.listing: dict[str, Any] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name.removeprefix("data-"): value or "" for name, value in attrs}
        if tag == "meta" and given.get("name") == "pypi:project-status":
            self.listing["project-status"] = {"status": given.get("content")}
        elif tag == "a":
            url, fragment = urldefrag(given.get("href", ""))
            algorithm, _, digest = fragment.partition("=")
            self.listing.setdefault("files", []).append(given | {"url": url, "hashes": {algorithm: digest}})


def _from_html(page: Page) -> dict[str, Any]:
    links = _Links()
    links.feed(page.body.decode(errors="replace"))
    return links.listing
