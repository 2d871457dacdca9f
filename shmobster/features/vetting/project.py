"""Follows an install into the project's files: its requirements, its manifest and its lock file."""

import hashlib
import posixpath
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio.to_thread

from shmobster.features.vetting.commands.install import Install
from shmobster.features.vetting.files.manifests import Listing, npm_registries, read_manifest
from shmobster.features.vetting.findings import CheckError, Finding, unchecked
from shmobster.features.vetting.intake import Intake, as_text
from shmobster.features.vetting.package import Ecosystem, Package

ReadFile = Callable[[str], Awaitable[bytes | None]]  # None if there is no such file
_MANIFESTS = {Ecosystem.PYPI: "pyproject.toml", Ecosystem.NPM: "package.json"}
_SHELL_DECIDES = re.compile(r"[$`*?]|(?:^|/)~")
_MAX_FILES = 50
_MAX_PARENTS = 3


def digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


@dataclass
class Project:
    read_file: ReadFile
    digests: dict[str, str] = field(default_factory=dict)  # of each file that the verdict rests on
    findings: list[Finding] = field(default_factory=list)

    async def extend(self, intake: Intake) -> None:
        """Add the packages that files bring to each install, and correct each install by what the files say."""
        for install in (install for plan in intake.plans for install in plan.installs):
            try:
                intake.listed += await self._follow(install)
            except CheckError as error:
                self.findings.append(unchecked("", error))
        intake.findings += self.findings

    async def _follow(self, install: Install) -> list[Package]:
        if install.after_changes and (install.requirements or install.projects):
            self.findings.append(unchecked("", "the command may change its list of packages before it installs them"))
        if install.projects and _SHELL_DECIDES.search(install.directory):
            self.findings.append(unchecked("", "the shell decides which directory it installs in. Write the path out"))
        if install.prefers_local:
            await self._drop_local_programs(install)
        if not all(word.literal and word.text not in ("-", "/dev/stdin") for word in install.requirements):
            raise CheckError("the shell decides which requirements are installed when it runs")
        wanted = await self._requirements(install, [word.text for word in install.requirements])
        limits = await self._requirements(install, [*install.constraints, *wanted.constraints])
        install.indexes = install.indexes or wanted.indexes or await self._project_indexes(install)
        bounds = {p.name: f"=={p.version}" if p.version else p.wanted for p in limits.packages}
        scopes = await self._scopes(install)
        if (own := scopes.get("")) and not any(install.indexes[:1]) and install.program.position:
            install.own_registry, install.indexes = own, (own, *install.indexes[1:])

        def adjust(package: Package) -> Package:
            if (bound := bounds.get(package.name)) and not package.version:
                return replace(package, wanted=",".join(filter(None, [package.wanted, bound])))
            scoped = scopes.get(package.name.partition("/")[0])
            return replace(package, indexes=(scoped,)) if scoped else package

        install.named = [replace(named, package=adjust(named.package)) for named in install.named]
        found = [package for place in install.projects for package in await self._dependencies(install, place)]
        return [install.settle(adjust(package)) for package in (*wanted.packages, *found)]

    async def _drop_local_programs(self, install: Install) -> None:
        for named in list(install.named):
            package, modules = named.package, posixpath.join(install.directory, "node_modules")
            if not package.version and not package.wanted:
                places = (f"{modules}/.bin/{package.name}", f"{modules}/{package.name}/package.json")
                if any([await self.read_file(place) is not None for place in places]):
                    install.named.remove(named)

    async def _project_indexes(self, install: Install) -> tuple[str, ...]:
        """`uv add` and `poetry add` also look in the indexes that the project names."""
        if install.ecosystem is not Ecosystem.PYPI or not install.lock_files or install.projects:
            return ()
        path = posixpath.join(install.directory, _MANIFESTS[install.ecosystem])
        content = await self.read_file(path)
        return read_manifest(path, as_text(content)).indexes if content else ()

    async def _scopes(self, install: Install) -> dict[str, str]:
        if install.ecosystem is not Ecosystem.NPM:
            return {}
        return npm_registries(await self._text(posixpath.join(install.directory, ".npmrc")) or "")

    async def _requirements(self, install: Install, paths: list[str]) -> Listing:
        """All that these files and the ones they include ask for. Its `constraints` are relative to the install."""
        whole, pending, seen = Listing(), list(paths), set()
        while pending:
            if (path := posixpath.normpath(pending.pop(0))) in seen:
                continue
            seen.add(path)
            if len(seen) > _MAX_FILES:
                raise CheckError(f"its requirements are spread over more than {_MAX_FILES} files")
            if (listing := await self._listing(posixpath.join(install.directory, path))) is None:
                self.findings.append(unchecked(path, "could not be read, so its packages were not vetted"))
                continue
            whole.packages += listing.packages
            whole.indexes = whole.indexes or listing.indexes
            pending += [posixpath.join(posixpath.dirname(path), name) for name in listing.includes]
            whole.constraints += [posixpath.join(posixpath.dirname(path), name) for name in listing.constraints]
        return whole

    async def _dependencies(self, install: Install, place: str) -> list[Package]:
        directory = posixpath.normpath(posixpath.join(install.directory, place))
        manifest = await self._listing(posixpath.join(directory, _MANIFESTS[install.ecosystem])) or Listing()
        lock = await self._lock(directory, install.lock_files)
        covered = lock.own | {package.name for package in lock.packages}
        pins = {(package.name, package.version) for package in lock.packages}
        # The lock is obeyed only as far as it agrees with the manifest.
        loose = [
            p for p in manifest.packages if p.name not in covered or (p.version and (p.name, p.version) not in pins)
        ]
        return [*loose, *lock.packages]

    async def _lock(self, directory: str, names: tuple[str, ...]) -> Listing:
        """A workspace keeps one lock file, above its members."""
        for _ in range(_MAX_PARENTS + 1):
            for name in names:
                if (listing := await self._listing(posixpath.join(directory, name))) is not None:
                    return listing
            if directory == ".":
                break
            directory = posixpath.dirname(directory) or "."
        return Listing()

    async def _listing(self, path: str) -> Listing | None:
        if (text := await self._text(path)) is None:
            return None
        listing = await anyio.to_thread.run_sync(read_manifest, posixpath.normpath(path), text)
        self.findings += listing.findings
        return listing

    async def _text(self, path: str) -> str | None:
        content = await self.read_file(path := posixpath.normpath(path))
        self.digests[path] = digest(content)
        return None if content is None else as_text(content)
