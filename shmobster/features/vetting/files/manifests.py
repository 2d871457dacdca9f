"""The packages in requirements files, manifests and lock files."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from shmobster.features.vetting.commands.install import foreign
from shmobster.features.vetting.commands.python import named_indexes, read_pip_options
from shmobster.features.vetting.files.formats import read_json, well_formed
from shmobster.features.vetting.findings import Finding, unchecked
from shmobster.features.vetting.package import Ecosystem, Elsewhere, Package, canonical, parse

PYPI, NPM = Ecosystem.PYPI, Ecosystem.NPM


@dataclass
class Listing:
    packages: list[Package] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    own: set[str] = field(default_factory=set)  # names that the project supplies itself
    includes: list[str] = field(default_factory=list)  # further requirements files
    constraints: list[str] = field(default_factory=list)
    indexes: tuple[str, ...] = ()

    def add(self, ecosystem: Ecosystem, text: str, **details: Any) -> None:
        found = parse(ecosystem, text)
        if isinstance(found, Package):
            self.packages.append(replace(found, **details))
        elif found is not Elsewhere.LOCAL:
            self.findings.append(foreign(text, found))

    def add_locked(self, name: str, version: str, resolved: str = "") -> None:
        """A lock file can send a good name to any archive, so the archive must be that package's own."""
        own_archive = rf"/{re.escape(name.rpartition('/')[2])}(?:-|/){re.escape(version)}(?:\.tgz|/)"
        if re.match(r"https?:|git|ssh", resolved) and not re.search(own_archive, resolved):
            self.findings.append(foreign(f"{name} from {resolved}"))
            self.own.add(name)
        else:
            self.add(NPM, f"{name}@{version}", locked=True)


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def read_manifest(path: str, text: str) -> Listing:
    """A file whose name says nothing is read as a requirements file."""
    listing = Listing()
    with well_formed(path):
        (_reader(path) or _requirements)(text.replace("\r\n", "\n"), listing)
    return listing


def npm_registries(npmrc: str) -> dict[str, str]:
    """By scope. The one for all other packages is under ""."""
    return dict(re.findall(r"^[ \t]*(?:(@[^:\s]+):)?registry[ \t]*=[ \t]*[\"']?([^\s\"']+)", npmrc, re.MULTILINE))


def _reader(path: str) -> Callable[[str, Listing], None] | None:
    if re.search(r"(?:requirements|constraints)[^/]*(?:/[^/]+)?\.(?:txt|in)$", path):
        return _requirements
    return {
        "pyproject.toml": _pyproject,
        "uv.lock": _python_lock,
        "poetry.lock": _python_lock,
        "package.json": _package_json,
        "package-lock.json": _package_lock,
        "npm-shrinkwrap.json": _package_lock,
        "pnpm-lock.yaml": _pnpm_lock,
        "yarn.lock": _yarn_lock,
        "bun.lock": _bun_lock,
    }.get(posixpath.basename(path))


def _requirements(text: str, listing: Listing) -> None:
    option_lines = []
    for line in text.replace("\\\n", " ").splitlines():
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        if line.startswith("-"):
            option_lines.append(line)
        elif line:
            listing.add(PYPI, re.split(r"\s--", line, maxsplit=1)[0])
    options = read_pip_options(" ".join(option_lines))
    listing.includes, listing.constraints = options.texts("-r", "--requirement"), options.texts("-c", "--constraint")
    listing.indexes = named_indexes(options)
    listing.packages = [replace(package, indexes=listing.indexes) for package in listing.packages]
    listing.findings += [
        foreign(url) for url in options.texts("-e", "--editable", "-f", "--find-links") if "://" in url
    ]


def _pyproject(text: str, listing: Listing) -> None:
    data = tomllib.loads(text)
    project, uv, poetry = data.get("project", {}), *(data.get("tool", {}).get(tool, {}) for tool in ("uv", "poetry"))
    groups = [
        project.get("dependencies", []),
        data.get("build-system", {}).get("requires", []),
        uv.get("dev-dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *data.get("dependency-groups", {}).values(),
    ]
    urls = [index["url"] for index in (*uv.get("index", []), *poetry.get("source", [])) if "url" in index]
    indexes = listing.indexes = ("", *urls) if urls else ()
    for requirement in (entry for group in groups for entry in group if isinstance(entry, str)):
        listing.add(PYPI, requirement, indexes=indexes)
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    tables += [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    for name, entry in (item for table in (*tables, uv.get("sources", {})) for item in table.items()):
        details = _details(entry)
        if remote := details.get("git") or details.get("url"):
            listing.findings.append(foreign(f"{name} from {remote}"))
        if remote or details.keys() & {"path", "workspace"}:
            listing.own.add(canonical(name))
        elif "version" in details and name != "python":
            listing.add(PYPI, f"{name}@{details['version']}", indexes=indexes)
    listing.own.add(canonical(project.get("name", "")))
    listing.packages = [package for package in listing.packages if package.name not in listing.own]


def _details(entry: Any) -> Any:
    """A dependency is a version, a table, or a list of tables for different platforms."""
    if isinstance(entry, str):
        return {"version": entry}
    return entry[0] if isinstance(entry, list) else entry


def _python_lock(text: str, listing: Listing) -> None:
    for entry in tomllib.loads(text).get("package", []):
        name, source = entry["name"], entry.get("source", {})
        index = source.get("registry") or (source["url"] if source.get("type") == "legacy" else "")
        if index or not source:
            listing.add(PYPI, f"{name}=={entry['version']}", locked=True, indexes=(index,) if index else ())
            continue
        listing.own.add(canonical(name))
        if "://" in (remote := source.get("git") or source.get("url") or ""):
            listing.findings.append(foreign(f"{name} from {remote}"))


def _package_json(text: str, listing: Listing) -> None:
    data = read_json(text)
    for group in ("dependencies", "devDependencies", "optionalDependencies"):
        for name, wanted in data.get(group, {}).items():
            if "workspaces" not in data or wanted != "*":
                listing.add(NPM, f"{name}@{wanted}")


def _package_lock(text: str, listing: Listing) -> None:
    data = read_json(text)
    for path, entry in data["packages"].items() if "packages" in data else _nested(data):
        name = entry.get("name") or path.rpartition("node_modules/")[2]
        version = entry.get("version", "")
        if "node_modules/" not in path or entry.get("link") or entry.get("resolved", "").startswith("file:"):
            listing.own.add(name)
        elif not entry.get("inBundle") and not entry.get("bundled"):
            listing.add_locked(name, version, "" if version.startswith("npm:") else entry.get("resolved", ""))


def _nested(entry: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, inner in entry.get("dependencies", {}).items():
        yield f"node_modules/{name}", inner
        yield from _nested(inner)


def _pnpm_lock(text: str, listing: Listing) -> None:
    # These files are large and pnpm writes them one way, so their keys are read without building the YAML.
    sections = re.findall(r"^packages:.*\n((?:(?: .*)?\n)*)", text + "\n", re.MULTILINE)
    if "lockfileVersion" not in text:
        raise ValueError("it has no lockfileVersion")
    for key, body in re.findall(r"^  ['\"]?/?(\S+?)['\"]?:(?: \{\})?\n((?:   .*\n)*)", "".join(sections), re.MULTILINE):
        tarball = re.search(r"tarball: ['\"]?([^\s,}'\"]+)", body)
        if found := re.match(r"((?:@[^/]+/)?[^/@]+)[@/](\d+\.\d+\.\d+[^_(]*)", key):
            listing.add_locked(found[1], found[2], tarball[1] if tarball else "")
        else:
            listing.add(NPM, key)


def _yarn_lock(text: str, listing: Listing) -> None:
    for head, body in re.findall(r"^([^#\s].*):\n((?: .*\n)*)", text + "\n", re.MULTILINE):
        fields = dict(re.findall(r'^  (version|resolved|resolution):? "?([^"\n]+)', body, re.MULTILINE))
        if "resolution" in fields:
            listing.add(NPM, re.sub(r"@npm:(?=\d)", "@", fields["resolution"]).partition("::")[0], locked=True)
        elif head != "__metadata":
            asked = head.split(", ")[0].strip('"')
            found = parse(NPM, asked)
            if isinstance(found, Package) and "version" in fields:
                listing.add_locked(found.name, fields["version"], fields.get("resolved", ""))
            elif found is not Elsewhere.LOCAL:
                listing.findings.append(unchecked(asked, "its lock entry names no registry version"))


def _bun_lock(text: str, listing: Listing) -> None:
    for entry in read_json(text).get("packages", {}).values():
        listing.add(NPM, entry[0], locked=True)
