"""One vetting's questions to the registries, each asked of the right one and remembered."""

from dataclasses import dataclass
from functools import partial

from packaging.version import Version

from shmobster.features.vetting.cache import DAY, MINUTE, Cache
from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.package import Ecosystem, Package
from shmobster.features.vetting.popular import is_popular
from shmobster.features.vetting.registry import npm, pypi
from shmobster.features.vetting.registry.release import Release
from shmobster.features.vetting.registry.web import Web, answer_from
from shmobster.settings.registries import Sources, address, without_login
from shmobster.text import excerpt


@dataclass(frozen=True)
class Client:
    web: Web
    sources: Sources
    cache: Cache
    python: str = ""  # the version that will install, if known

    def usual(self, package: Package) -> list[str]:
        """The registries that an install asks if it names none."""
        if not package.ecosystem.is_looked_up:
            return [one.url for one in self.sources.others if one.ecosystem == package.ecosystem]
        urls = self.sources.indexes if package.ecosystem is Ecosystem.PYPI else (self.sources.npm_for(package.name),)
        return [url for url in urls if url]

    def registries(self, package: Package) -> list[str]:
        """Where the install would look for it."""
        named = [url.rstrip("/") for url in package.indexes if url]
        unreachable = [url for url in named if not self.web.in_scope(url)]
        if unreachable and not package.locked:
            where = excerpt(without_login(unreachable[0]))
            raise CheckError(f"it may come from {where}, which is not a registry that can be asked from here")
        # A lock file made elsewhere names the registry that ours stands in for.
        usual = self.usual(package) if unreachable or not named or "" in package.indexes else []
        if urls := [*usual, *(url for url in named if url not in unreachable)]:
            return urls
        raise CheckError(f"no registry is known: set `registries.{package.ecosystem}` in the config")

    async def release(self, package: Package) -> Release | None:
        """None if no registry that the install would ask has the name."""
        answers = await each(partial(self._release_at, package), self.registries(package))
        if failure := next((answer for answer in answers if isinstance(answer, CheckError)), None):
            raise failure
        known = [answer for answer in answers if isinstance(answer, Release)]
        if package.ecosystem is Ecosystem.NPM:
            return known[-1] if known else None
        # pip takes the highest version, whichever index has it.
        return max(known, key=lambda release: (bool(release.removed), Version(release.version or "0a0")), default=None)

    async def weekly_downloads(self, package: Package, release: Release) -> int:
        is_python = package.ecosystem is Ecosystem.PYPI
        service = self.sources.pypi_downloads if is_python else self.sources.npm_downloads
        main = self.sources.indexes[:1] if is_python else (self.sources.npm,)
        if not service or release.source not in map(without_login, main):
            raise CheckError(f"no service counts them for {address(release.source)}")
        path = f"api/packages/{package.name}/recent" if is_python else f"downloads/point/last-week/{package.name}"

        async def ask() -> int | None:
            if (page := await self.web.get(f"{service}/{path}")) is None:
                return None
            answer = await page.json()
            with answer_from(service):
                return int(answer["data"]["last_week"] if is_python else answer["downloads"])

        count = await self.cache.fetch(int, f"downloads {without_login(service)} {path}", DAY, ask)
        if count is None:
            raise CheckError(f"{address(service)} has no count, as with a package that is new or unused")
        return count

    async def _release_at(self, package: Package, url: str) -> Release | None:
        if package.ecosystem is Ecosystem.PYPI:
            ask = partial(pypi.look_up, self.web, url, package, self.python)
        else:
            ask = partial(npm.look_up, self.web, url, package, brief=is_popular(package.ecosystem, package.name))
        key = f"release {without_login(url)} {package} {package.wanted} {self.python}"
        return await self.cache.fetch(Release, key, 5 * MINUTE, ask)
