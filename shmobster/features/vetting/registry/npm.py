"""Asks an npm registry."""

import base64
import contextlib
import re
from dataclasses import replace
from typing import Any

import anyio.to_thread
import nodesemver

from shmobster.features.vetting.package import Package
from shmobster.features.vetting.registry.release import Release, timestamp
from shmobster.features.vetting.registry.web import Web, answer_from
from shmobster.settings.registries import without_login
from shmobster.text import excerpt

_HOOKS = ("preinstall", "install", "postinstall")
_ABBREVIATED = "application/vnd.npm.install-v1+json, application/json;q=0.1"


async def look_up(web: Web, registry: str, package: Package, *, brief: bool) -> Release | None:
    """None if the registry has never heard of it. A `brief` answer is far smaller, and has no dates or scripts."""
    page = await web.get(
        f"{registry}/{package.name.replace('/', '%2f')}", _ABBREVIATED if brief else "application/json"
    )
    if page is None:
        return None
    document = await page.json()
    with answer_from(registry):
        return await anyio.to_thread.run_sync(_release, without_login(registry), document, package)


def _release(registry: str, document: Any, package: Package) -> Release | None:
    times, tags = document.get("time") or {}, document.get("dist-tags") or {}
    if "unpublished" in times and not document.get("versions"):
        return None
    versions, latest = document["versions"], tags.get("latest", "")
    dates = [date for key, date in times.items() if key == "created" or key in versions]
    is_holder = re.fullmatch(r"0\.0\.\d+-security(?:\.\d+)?", latest)
    release = Release(
        registry,
        latest=latest,
        removed="the registry took it down and left a security placeholder" if is_holder else "",
        created=timestamp(min(dates)) if dates else None,
        releases=len(versions),
    )
    version = package.version or _choose(list(versions), tags, package.wanted)
    if version not in versions:
        return release
    entry = versions[version]
    scripts = [f"{hook}: {excerpt(line)}" for hook, line in (entry.get("scripts") or {}).items() if hook in _HOOKS]
    unnamed = ["a build step"] if entry.get("hasInstallScript") or entry.get("gypfile") else []
    return replace(
        release,
        version=version,
        has_repository=bool(entry.get("repository") or document.get("repository")) if dates else None,
        deprecated=excerpt(str(entry.get("deprecated") or "")),
        install_scripts=tuple(scripts or unnamed),
        archive=entry.get("dist", {}).get("tarball", ""),
        digest=_digest(entry.get("dist", {})),
    )


def _choose(versions: list[str], tags: dict[str, str], wanted: str) -> str:
    """As npm does: a tag's version, the latest if it fits, or else the highest that does."""
    if (wanted or "latest") in tags:
        return tags[wanted or "latest"]
    if "latest" in tags and nodesemver.satisfies(tags["latest"], wanted, loose=True):
        return tags["latest"]
    return str(nodesemver.max_satisfying(versions, wanted or "*", loose=True) or "")


def _digest(dist: dict[str, Any]) -> tuple[str, str] | None:
    if found := re.match(r"(sha(?:1|256|384|512))-(\S+)", dist.get("integrity", "")):
        with contextlib.suppress(ValueError):
            return found[1], base64.b64decode(found[2]).hex()
    return ("sha1", dist["shasum"]) if dist.get("shasum") else None
