"""Finds the installs and the downloaded scripts in an analysed command."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from shmobster.features.vetting.commands.downloads import Download, downloads_in
from shmobster.features.vetting.commands.install import Install
from shmobster.features.vetting.commands.node import node_install
from shmobster.features.vetting.commands.python import python_install
from shmobster.features.vetting.findings import Finding, unchecked
from shmobster.features.vetting.package import Ecosystem
from shmobster.shell.analysis import Analysis, analyse
from shmobster.shell.classification import Effect, Invocation

_READERS = {Ecosystem.PYPI.value: python_install, Ecosystem.NPM.value: node_install}
_MANIFEST_ENDINGS = (".txt", ".in", ".json", ".toml", ".lock", ".yaml", ".npmrc")
_EDITS_FILES = re.compile("git|gh|cp|mv|ln|sed|tee|patch|tar|unzip|rsync|curl|wget|pip-compile")
_INDEX_VARIABLES = {
    Ecosystem.PYPI: ("PIP_INDEX_URL|UV_INDEX_URL|UV_DEFAULT_INDEX", "PIP_EXTRA_INDEX_URL|UV_EXTRA_INDEX_URL|UV_INDEX"),
    Ecosystem.NPM: ("(?:NPM|BUN)_CONFIG_REGISTRY|YARN_REGISTRY|YARN_NPM_REGISTRY_SERVER", "NPM_CONFIG_@.*:REGISTRY"),
}


@dataclass
class Plan:
    """What one piece of shell would bring in."""

    script: str
    installs: list[Install] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    server_configs: list[str] = field(default_factory=list)  # JSON, handed to a coding agent
    findings: list[Finding] = field(default_factory=list)


def plan_of(script: str, env: Mapping[str, str] | None = None, *, is_server: bool = False) -> Plan:
    """The plan of shell text that was found in a message or a file."""
    return plan_from(analyse(script), env or {}, is_server=is_server)


def plan_from(analysis: Analysis, env: Mapping[str, str], *, is_server: bool = False) -> Plan:
    """The plan of a command that starts with these variables."""
    if analysis.classification.over_limit:
        why = f"its commands were not read: {analysis.classification.reason}"
        return Plan(analysis.command, findings=[unchecked("", why)])
    plan, changed = Plan(analysis.command, downloads=list(downloads_in(analysis.all_calls))), False
    for call, starts_server in _with_role(analysis.classification.calls, is_server):
        if call.is_("server"):
            plan.server_configs += [word.text for word in call.args if word.text.lstrip().startswith("{")]
        read = _READERS.get(call.traits.ecosystem) if call.traits.installs else None
        if read and (install := read(call)).brings_in:
            folder = call.arguments.last(*call.traits.chdir, default=".")
            install.directory = posixpath.normpath(posixpath.join(call.directory, folder))
            own = {name: word.text for name, word in call.env}
            install.indexes = install.indexes or indexes_in(install.ecosystem, {**env, **own})
            install.program, install.is_server, install.after_changes = call.head, starts_server, changed
            plan.installs.append(install)
        changed = changed or _may_edit_files(call)
    return plan


def _with_role(calls: Iterable[Invocation], is_server: bool) -> Iterator[tuple[Invocation, bool]]:
    """Every call, with whether it starts an MCP server."""
    for call in calls:
        yield call, is_server
        yield from _with_role(call.launched, is_server or call.is_("server"))


def indexes_in(ecosystem: Ecosystem, env: Mapping[str, str]) -> tuple[str, ...]:
    """The main registry that these variables name, empty for the usual one, and then any extra ones."""
    main, extra = (
        [url for name, value in env.items() if re.fullmatch(names, name.upper()) for url in value.split()]
        for names in _INDEX_VARIABLES[ecosystem]
    )
    return (*(main[-1:] or [""]), *extra) if main or extra else ()


def _may_edit_files(call: Invocation) -> bool:
    edits = call.effect is not Effect.READ and _EDITS_FILES.fullmatch(call.name)
    return bool(edits) or any(word.text.endswith(_MANIFEST_ENDINGS) for word in call.writes)
