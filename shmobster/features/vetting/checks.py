"""Vets packages against the registries. The thresholds are here."""

import string
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

import anyio.to_thread

from shmobster.features.vetting.cache import DAY, Cache
from shmobster.features.vetting.findings import Check, CheckError, Finding, Level, unchecked, worst
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.guarddog import Guarddog
from shmobster.features.vetting.intake import vet_name
from shmobster.features.vetting.memory import Memory, day
from shmobster.features.vetting.package import Package
from shmobster.features.vetting.popular import correction, is_popular
from shmobster.features.vetting.registry.advisories import advisories, is_malware
from shmobster.features.vetting.registry.client import Client
from shmobster.features.vetting.registry.release import Release
from shmobster.features.vetting.registry.web import open_web
from shmobster.features.vetting.report import Approval, Vetted
from shmobster.features.vetting.scanning import scan
from shmobster.settings.config import Config
from shmobster.settings.hosts import Hosts
from shmobster.settings.registries import address, find_sources, without_login
from shmobster.text import counted

NEW_DAYS = 30
LITTLE_USED = 1000  # downloads a week
WIDELY_USED = 100_000  # as good as being on the list of popular names
ESTABLISHED_DAYS, ESTABLISHED_RELEASES = 365, 2
MAX_LOOK_UPS = 100
MAX_PACKAGES = 5000


@asynccontextmanager
async def open_client(config: Config, hosts: Hosts, cache: Cache, python: str = "") -> AsyncIterator[Client]:
    sources = await find_sources(config.registries)
    async with open_web(sources, hosts) as web:
        yield Client(web, sources, cache, python)


@dataclass(frozen=True)
class Checks:
    """Every check of a package, for one channel or for none."""

    client: Client
    guarddog: Guarddog | None  # None: no archive is read
    now: float
    memory: Memory | None = None
    has_npm_login: bool = False  # the install would see private packages, which look absent from here
    installing: bool = False  # a dependency that nobody named then waits only if it is suspicious
    at_the_proxy: bool = False  # the archive is being asked for, so its package exists, whatever a listing says

    async def vet(self, packages: Sequence[Package]) -> tuple[list[Vetted], list[Finding]]:
        """Each package with its findings, and the findings that are about many at once."""
        if len(packages) > MAX_PACKAGES:
            return [], [unchecked("", f"{len(packages):,} packages are more than the {MAX_PACKAGES:,} that are vetted")]
        every = await anyio.to_thread.run_sync(lambda: [vet_name(package) for package in packages])
        for vetted in every:
            with suppress(CheckError):
                vetted.source = without_login(self.client.registries(vetted.package)[0])
        # A large lock file cannot have every entry looked up. Advisories still cover them all.
        queue = sorted(filter(_wants_a_look_up, every), key=self._how_well_known)
        releases: dict[Package, Release] = {}

        async def look_up(vetted: Vetted) -> None:
            if release := await self._look_up(vetted):
                releases[vetted.package] = release

        await each(look_up, queue[:MAX_LOOK_UPS])
        found = [(vetted, releases[vetted.package]) for vetted in every if vetted.package in releases]
        async with anyio.create_task_group() as group:
            group.start_soon(each, lambda pair: self._weigh(*pair), found)
            standing = [vetted for vetted in every if _wants_advisories(vetted)]
            general = await self._add_advisories(standing, releases)
        for vetted in every:
            self._apply_approval(vetted)
        if skipped := [v for v in queue[MAX_LOOK_UPS:] if not (v.version and v.popular) and not v.approval]:
            many = counted(len(skipped), "package")
            message = f"{many} were not looked up: the limit is {MAX_LOOK_UPS} at a time"
            general.append(self._not_checked(skipped, "", message))
        self._excuse_dependencies(every)
        if self.guarddog and all(worst(vetted.findings) < Level.STOP for vetted in every):
            await scan([pair for pair in found if _wants_reading(*pair)], self.client, self.guarddog)
            self._excuse_dependencies(every)
        return every, general

    async def advisories_only(self, packages: Sequence[tuple[Package, str]]) -> list[Vetted]:
        """Each exact version, given with its registry, and what is now reported of it."""

        def listed() -> list[Vetted]:
            return [Vetted(one, one.version, source, is_popular(one.ecosystem, one.name)) for one, source in packages]

        every = await anyio.to_thread.run_sync(listed)
        await self._add_advisories(every, {})
        return every

    def _excuse_dependencies(self, every: Sequence[Vetted]) -> None:
        """Every real tree has old advisories, gaps in its statistics and lookalike names. Those are notes."""
        for vetted in every:
            if self.installing and vetted.package.locked:
                usual = {Check.ADVISORY, *([Check.LOOKALIKE] if vetted.established else [])}
                # With no check made at all, a mirror would hand any new malware to a draft.
                was_checked = vetted.facts or vetted.was_screened or not vetted.package.ecosystem.is_looked_up
                if was_checked or (self.memory and self.memory.knows_name(vetted.package, vetted.source)):
                    usual.add(Check.UNCHECKED)
                vetted.findings = [replace(f, level=Level.OK) if f.check in usual else f for f in vetted.findings]

    def _not_checked(self, which: Sequence[Vetted], subject: str, message: str) -> Finding:
        excused = self.installing and all(vetted.package.locked for vetted in which)
        return Finding(Level.OK if excused else Level.ASK, Check.UNCHECKED, subject, message)

    def _how_well_known(self, vetted: Vetted) -> tuple[bool, ...]:
        return bool(vetted.version), vetted.popular, not vetted.findings, bool(self._approval(vetted))

    async def _look_up(self, vetted: Vetted) -> Release | None:
        package = vetted.package
        try:
            release = await self.client.release(package)
        except CheckError as error:
            vetted.findings.append(unchecked(vetted.label, f"could not be checked: {error}"))
            return None
        if self.at_the_proxy and not (release and (release.version or release.removed)):
            vetted.findings.append(unchecked(vetted.label, "the registry's listing does not have it"))
            return None
        if release is None:
            self._note_missing(vetted)
            return None
        vetted.version, vetted.source = release.version, release.source
        if release.removed or not release.version:
            wanted = package.version or package.wanted
            absent = (
                f"no version matches {wanted}; the latest is {release.latest}" if release.latest else "has no release"
            )
            check = Check.MALICIOUS if release.removed else Check.MISSING
            vetted.findings.append(Finding(Level.STOP, check, package.name, release.removed or absent))
            return None
        return release

    async def _weigh(self, vetted: Vetted, release: Release) -> None:
        await self._weigh_use(vetted, release)
        self._weigh_release(vetted, release)

    def _note_missing(self, vetted: Vetted) -> None:
        package = vetted.package
        if self._may_be_private(package):
            vetted.findings.append(unchecked(package.name, "it is private, or does not exist"))
            return
        where = " or ".join(map(address, self.client.registries(package)))
        vetted.invented, vetted.meant = True, correction(package.ecosystem, package.name)
        hint = f". Did you mean {vetted.meant}?" if vetted.meant else ""
        message = f"does not exist in the {package.ecosystem} registry at {where}{hint}"
        vetted.findings = [Finding(Level.STOP, Check.MISSING, package.name, message)]
        if self.memory and not vetted.popular and not any(package.indexes):
            self.memory.watch(package)

    async def _weigh_use(self, vetted: Vetted, release: Release) -> None:
        if vetted.popular:
            vetted.facts.append("popular")
            return
        try:
            weekly = await self.client.weekly_downloads(vetted.package, release)
        except CheckError as error:
            vetted.findings.append(unchecked(vetted.label, f"its downloads could not be checked: {error}"))
            return
        used = f"{counted(weekly, 'download')} last week"
        vetted.facts.append(used)
        if weekly < LITTLE_USED:
            vetted.findings.append(Finding(Level.ASK, Check.LITTLE_USED, vetted.label, f"little used: {used}"))
        elif weekly >= WIDELY_USED and release.created and self.now - release.created > NEW_DAYS * DAY:
            # A good typo earns downloads too, so they clear only a lookalike that is a numbered successor.
            if is_popular(vetted.package.ecosystem, vetted.package.name.rstrip(string.digits)):
                vetted.findings = [finding for finding in vetted.findings if finding.check is not Check.LOOKALIKE]
            vetted.popular = all(finding.check is not Check.LOOKALIKE for finding in vetted.findings)

    def _weigh_release(self, vetted: Vetted, release: Release) -> None:
        def found(level: Level, check: Check, message: str) -> None:
            vetted.findings.append(Finding(level, check, vetted.label, message))

        # A popular name is not new. A mirror's dates, or those of the latest release alone, can make it look so.
        if release.created is None and not vetted.popular:
            found(Level.ASK, Check.UNCHECKED, "its age could not be checked: the registry gives no dates")
        elif release.created is not None and (age := int(self.now - release.created) // DAY) >= NEW_DAYS:
            vetted.facts.append(f"first published {day(release.created)}")
            vetted.established = age >= ESTABLISHED_DAYS and release.releases >= ESTABLISHED_RELEASES
        elif not vetted.popular:
            found(Level.ASK, Check.NEW, f"new: first published {counted(max(age, 0), 'day')} ago")
        if self.memory and (since := self.memory.missing_since(vetted.package)):
            found(Level.ASK, Check.NEW, f"it did not exist when it was asked for on {day(since)}")
        if release.yanked:
            found(Level.ASK, Check.WITHDRAWN, f"this version was yanked: {release.yanked}")
        if release.has_repository is False and not vetted.popular:
            found(Level.OK, Check.SOURCE, "it names no source repository")
        if release.deprecated:
            found(Level.OK, Check.WITHDRAWN, f"deprecated: {release.deprecated}")
        for script in () if vetted.popular else release.install_scripts:
            found(Level.OK, Check.CODE, f"installing it runs code ({script})")

    async def _add_advisories(self, every: list[Vetted], releases: dict[Package, Release]) -> list[Finding]:
        client = self.client
        asked = [vetted for vetted in every if self._may_be_named(vetted, vetted.package in releases)]
        exact = [replace(vetted.package, version=vetted.version) for vetted in asked]
        told = await advisories(client.web, client.cache, client.sources.osv, exact)
        answers = {vetted.package: answer for vetted, answer in zip(asked, told, strict=True)}
        private = CheckError("a name that may be private is not sent to the public service; set `registries.osv`")
        failed: list[tuple[Vetted, CheckError]] = []
        for vetted in every:
            answer = answers.get(vetted.package, private)
            known = dict(releases[vetted.package].advisories) if vetted.package in releases else {}
            if isinstance(answer, CheckError):
                if not self._approval(vetted):
                    failed.append((vetted, answer))
            else:
                known |= dict(answer.found)
                vetted.was_screened = True
            vetted.advisories = list(known)
            vetted.findings += _advisory_findings(vetted.label, known)
        if not failed:
            return []
        first, error = failed[0]
        subject = first.label if len(failed) == 1 else counted(len(failed), "package")
        return [self._not_checked([one for one, _ in failed], subject, f"advisories could not be checked: {error}")]

    def _may_be_named(self, vetted: Vetted, was_found: bool) -> bool:
        """To the advisory service. A private name is all that an attacker needs to publish a rival to it."""
        sources = self.client.sources
        is_public = vetted.source in sources.public and (was_found or not self._may_be_private(vetted.package))
        return sources.osv_is_chosen or vetted.popular or is_public

    def _may_be_private(self, package: Package) -> bool:
        """The install can see more than vetting can: it has a login, or its lock file names another index."""
        elsewhere = any(url and not self.client.web.in_scope(url) for url in package.indexes)
        return elsewhere or (self.has_npm_login and package.name.startswith("@"))

    def _approval(self, vetted: Vetted) -> Approval | None:
        return self.memory.approval(vetted.exact, vetted.source) if self.memory and vetted.version else None

    def _apply_approval(self, vetted: Vetted) -> None:
        """What a person has already accepted is shown, and not asked again. A newer advisory is."""
        vetted.approval = self._approval(vetted)
        if vetted.approval and set(vetted.advisories) <= set(vetted.approval.advisories):
            vetted.findings = [replace(f, level=Level.OK) if f.level is Level.ASK else f for f in vetted.findings]


def _advisory_findings(label: str, known: dict[str, str]) -> list[Finding]:
    malware = [advisory for advisory in known if is_malware(advisory)]
    listed = malware or list(known)
    text = "; ".join(f"{advisory} {known[advisory]}".strip() for advisory in listed[:3])
    text += f"; and {len(listed) - 3} more" if listed[3:] else ""
    if malware:
        return [Finding(Level.STOP, Check.MALICIOUS, label, f"known to be malicious: {text}")]
    return [Finding(Level.ASK, Check.ADVISORY, label, f"known advisories: {text}")] if known else []


def _wants_a_look_up(vetted: Vetted) -> bool:
    return vetted.package.ecosystem.is_looked_up and not (vetted.package.locked and vetted.popular)


def _wants_advisories(vetted: Vetted) -> bool:
    return bool(vetted.version or not vetted.package.ecosystem.is_looked_up) and worst(vetted.findings) < Level.STOP


def _wants_reading(vetted: Vetted, release: Release) -> bool:
    risky = not vetted.popular and bool(worst(vetted.findings) or release.install_scripts)
    return not vetted.approval and (risky or vetted.package.is_server)
