"""Asks OSV for known vulnerabilities and reports of malware."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import anyio.to_thread

from shmobster.features.vetting.cache import HOUR, Cache
from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.package import Ecosystem, Package
from shmobster.features.vetting.registry.web import Web, answer_from
from shmobster.settings.other_registries import name_of_cargos_registry
from shmobster.settings.registries import address, without_login
from shmobster.text import excerpt

_NAMES = {
    Ecosystem.PYPI: "PyPI",
    Ecosystem.NPM: "npm",
    Ecosystem.GO: "Go",
    Ecosystem.MAVEN: "Maven",
    Ecosystem.RUBYGEMS: "RubyGems",
}
_ONE_BY_ONE, _WITHOUT_BATCHES, _BATCH, _MAX_PAGES = 20, 200, 1000, 10


@dataclass(frozen=True)
class Advisories:
    found: tuple[tuple[str, str], ...] = ()  # id and summary


def describe(record: dict[str, Any]) -> tuple[str, str]:
    """A report of malware goes by that id, whichever of its ids it came under."""
    ids = [record["id"], *(record.get("aliases") or ())]
    fixed = f" (fixed in {record['fixed_in'][0]})" if record.get("fixed_in") else ""
    summary = excerpt((record.get("summary") or record.get("details") or "") + fixed, 120)
    return excerpt(next(filter(is_malware, ids), ids[0])), summary


def is_malware(advisory: str) -> bool:
    return advisory.startswith("MAL-")


async def advisories(web: Web, cache: Cache, osv: str, packages: Sequence[Package]) -> list[Advisories | CheckError]:
    """For each package, at its exact version. With no version, only reports of malware count."""
    if any(package.ecosystem is Ecosystem.CRATES for package in packages):
        await anyio.to_thread.run_sync(name_of_cargos_registry)  # which is then remembered

    def key(package: Package) -> str:
        return f"osv {without_login(osv)} {package}"

    async def in_full(package: Package) -> Advisories:
        return await cache.fetch(Advisories, key(package), HOUR, lambda: _query(web, osv, package)) or Advisories()

    async def sift(batch: list[Package]) -> None:
        answer = await web.post(f"{osv}/v1/querybatch", {"queries": [_question(package) for package in batch]})
        with answer_from(osv):
            clear = [
                package for package, result in zip(batch, answer["results"], strict=True) if not any(result.values())
            ]
        cache.put_all(dict.fromkeys(map(key, clear), Advisories()), HOUR)

    # A batch gives only ids, so it serves to clear the many that have none.
    unknown = [package for package in packages if cache.get(Advisories, key(package)) is None]
    if len(unknown) > _ONE_BY_ONE:
        failures = await each(sift, [unknown[at : at + _BATCH] for at in range(0, len(unknown), _BATCH)])
        if (failure := next(filter(None, failures), None)) and len(unknown) > _WITHOUT_BATCHES:
            return [cache.get(Advisories, key(package)) or failure for package in packages]
    return await each(in_full, packages)


def _question(package: Package) -> dict[str, Any]:
    ecosystem = _NAMES.get(package.ecosystem) or name_of_cargos_registry()
    named = {"name": package.name, "ecosystem": ecosystem} if ecosystem else {"purl": f"pkg:cargo/{package.name}"}
    return {"package": named} | ({"version": package.version} if package.version else {})


async def _query(web: Web, osv: str, package: Package) -> Advisories:
    found, question = [], _question(package)
    for _ in range(_MAX_PAGES):
        answer = await web.post(f"{osv}/v1/query", question)
        with answer_from(osv):
            found += [describe(record) for record in answer.get("vulns", []) if not record.get("withdrawn")]
        if not answer.get("next_page_token"):
            return Advisories(tuple(one for one in found if package.version or is_malware(one[0])))
        question |= {"page_token": answer["next_page_token"]}
    raise CheckError(f"{address(osv)} has more than {_MAX_PAGES} pages about it")
