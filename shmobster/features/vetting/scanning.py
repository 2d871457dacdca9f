"""Reads the archives of risky packages and of MCP servers."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import anyio.to_thread

from shmobster.features.vetting.archive import MAX_ARCHIVE, Contents, unpack
from shmobster.features.vetting.cache import DAY
from shmobster.features.vetting.files.rules import check_source
from shmobster.features.vetting.findings import Check, CheckError, Finding, Level, unchecked
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.guarddog import Guarddog
from shmobster.features.vetting.registry.client import Client
from shmobster.features.vetting.registry.release import Release
from shmobster.features.vetting.report import Vetted
from shmobster.text import excerpt

MAX_SCANS = 10
_SOURCE = re.compile(r".*\.(?:py|[cm]?js|ts|json|ya?ml)")
_NOT_SERVED = re.compile(r"(?:^|/)(?:node_modules|tests?|__tests__)/|\.d\.ts$|\.(?:test|spec)\.")


@dataclass(frozen=True)
class _Scan:
    findings: tuple[Finding, ...]


async def scan(wanting: Sequence[tuple[Vetted, Release]], client: Client, guarddog: Guarddog) -> None:
    """Add to each package's findings. Of a popular server, only the tool descriptions are read."""
    due: list[tuple[Vetted, Release]] = []
    for vetted, release in wanting:
        if known := client.cache.get(_Scan, _key(vetted, release)):
            vetted.findings += known.findings
        elif len(due) < MAX_SCANS:
            due.append((vetted, release))
        else:
            vetted.findings.append(_not_scanned(vetted, f"only {MAX_SCANS} archives are read at a time"))
    read: list[tuple[Vetted, Release, Contents, list[Finding]]] = []
    for (vetted, release), contents in zip(due, await each(lambda one: _fetch(client, one[1]), due), strict=True):
        if isinstance(contents, CheckError):
            vetted.findings.append(_not_scanned(vetted, contents))
        else:
            read.append((vetted, release, contents, await anyio.to_thread.run_sync(_own_checks, vetted, contents)))
    risky = [(vetted, contents, found) for vetted, _, contents, found in read if not vetted.popular]
    try:
        advice = (
            await guarddog.scan([(v.package.ecosystem, contents.files) for v, contents, _ in risky]) if risky else []
        )
    except CheckError as error:
        advice = [[unchecked("", f"its code was not scanned: {error}")]] * len(risky)
    for (_, _, found), more in zip(risky, advice, strict=True):
        found += more
    for vetted, release, _, found in read:
        placed = tuple(replace(finding, subject=f"{vetted.label} {finding.subject}".strip()) for finding in found)
        vetted.findings += placed
        if all(finding.check is not Check.UNCHECKED for finding in placed):
            client.cache.put_all({_key(vetted, release): _Scan(placed)}, 30 * DAY)


def _key(vetted: Vetted, release: Release) -> str:
    return f"scan {vetted.label} {release.archive} {release.digest} {vetted.package.is_server} {vetted.popular}"


def _not_scanned(vetted: Vetted, why: object) -> Finding:
    finding = unchecked(vetted.label, f"its archive was not scanned: {why}")
    return replace(finding, level=Level.OK) if vetted.popular else finding


async def _fetch(client: Client, release: Release) -> Contents:
    if not client.web.in_scope(release.archive):
        raise CheckError("the registry gives no address for it that can be reached from here")
    if (page := await client.web.get(release.archive, "*/*", MAX_ARCHIVE)) is None:
        raise CheckError("the registry does not have the file")
    contents = await anyio.to_thread.run_sync(unpack, page.body)
    if not contents.files and not contents.hostile:
        raise CheckError("it is empty")
    intact = not release.digest or hashlib.new(release.digest[0], page.body).hexdigest() == release.digest[1]
    return contents if intact else replace(contents, is_as_listed=False)


def _own_checks(vetted: Vetted, contents: Contents) -> list[Finding]:
    escape = "this entry leads outside the package"
    findings = [Finding(Level.ASK, Check.CODE, excerpt(name), escape) for name in contents.hostile[:3]]
    if not contents.is_as_listed:
        findings.append(unchecked("", "the archive that was read does not match the registry's own digest"))
    return [*findings, *islice(_descriptions(contents), 8 if vetted.package.is_server else 0)]


def _descriptions(contents: Contents) -> Iterator[Finding]:
    for name, data in contents.files.items():
        if _SOURCE.fullmatch(name) and not _NOT_SERVED.search(name):
            yield from check_source(excerpt(name), data.decode(errors="replace"))
