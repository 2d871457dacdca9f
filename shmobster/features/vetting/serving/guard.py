"""Runs a job with an inspector on its requests to the registries."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from shmobster.errors import SandboxError
from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.checks import Checks, open_client
from shmobster.features.vetting.commands.find import indexes_in
from shmobster.features.vetting.guarddog import Guarddog
from shmobster.features.vetting.memory import Memory
from shmobster.features.vetting.package import Ecosystem
from shmobster.features.vetting.services import VettingServices
from shmobster.features.vetting.serving.inspection import Inspection
from shmobster.sandbox.backend import Backend
from shmobster.sandbox.job import HOME, Job, Result
from shmobster.settings.hosts import HostRule
from shmobster.settings.registries import address, without_login

# An archive waits while it is checked, which may take longer than these tools wait by default.
_PATIENCE = {"PIP_DEFAULT_TIMEOUT": "150", "UV_HTTP_TIMEOUT": "150", "POETRY_REQUESTS_TIMEOUT": "150"}
_FILES_ELSEWHERE = (
    "If a package registry keeps its files on that host, list it under the config's `registries.files` instead, "
    "so that drafts reach it and what it serves is vetted."
)
_CACHES = (
    *("PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "PDM_CACHE_DIR", "npm_config_cache", "npm_config_store_dir"),
    *("pnpm_config_store_dir", "YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "BUN_INSTALL_CACHE_DIR"),
)


async def run_inspected(services: VettingServices, job: Job, backend: Backend) -> Result:
    """The job's result, with what vetting has to say, and with the packages that wait for a person."""
    store, config = services.store, job.config
    memory, own = Memory(store, job.policy.id, services.outbox.door_name), list(_own_registries(job))
    async with open_client(config, config.hosts_for(job.policy), Cache(store)) as client:
        guarddog = Guarddog(services.workspace, config)
        checks = Checks(client, guarddog, store.clock(), memory, installing=True, at_the_proxy=True)
        inspection = Inspection(checks, memory, own)
        job = replace(job, inspector=inspection.inspect, own_registries=tuple(own), env=_variables(job, memory))
        try:
            result = await backend.run(job)
            if inspection.has_held_a_wheel and inspection.held and job.grant.writable and not job.stream:
                await _find_the_rest(job, inspection, backend)
        finally:
            inspection.record()
    notes = [backend.conceal(note, job.policy) for note in inspection.notes()]
    if result.exit_code and inspection.was_asked and any("policy needs hosts" in note for note in result.notes):
        notes.append(_FILES_ELSEWHERE)
    return replace(result, notes=(*result.notes, *notes), held=inspection.held, served=inspection.served)


def _own_registries(job: Job) -> Iterator[str]:
    """Those that the command or the policy's variables name."""
    named = (url for ecosystem in (Ecosystem.PYPI, Ecosystem.NPM) for url in indexes_in(ecosystem, job.policy.env))
    for url in dict.fromkeys((*job.own_registries, *named)):
        with contextlib.suppress(ValueError):
            if url.startswith(("http://", "https://")) and not HostRule.parse(address(url)).is_pattern:
                yield without_login(url).rstrip("/")


def _variables(job: Job, memory: Memory) -> dict[str, str]:
    """What a cache holds never passes the proxy again. So each recall of a package starts the channel on new caches."""
    env = {name: value for name, value in _PATIENCE.items() if name not in job.policy.env}
    if job.grant.writable and (recalls := len(memory.recalled())):
        env |= {name: f"{HOME}/.cache/after-recall-{recalls}/{name.lower()}" for name in _CACHES}
    return {**job.env, **env}


async def _find_the_rest(job: Job, inspection: Inspection, backend: Backend) -> None:
    """pip asks for one wheel at a time and gives up at the first refusal, which would make a card for each.

    So the job is rehearsed on a copy that is thrown away, where a held wheel arrives with none of its code.
    """
    copy = replace(job, inspector=inspection.rehearse, approved=False, background=False, thread="", watch=None)
    with contextlib.suppress(SandboxError):  # there are no overlays here, so it takes more cards
        await backend.preview(copy)
