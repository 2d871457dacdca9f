"""All that can be learned from a text alone, with nothing asked of anyone."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain

from shmobster.features.vetting.commands.downloads import Download
from shmobster.features.vetting.commands.find import Plan, plan_of
from shmobster.features.vetting.commands.install import foreign
from shmobster.features.vetting.commands.others import other_installs
from shmobster.features.vetting.commands.prose import plans_in
from shmobster.features.vetting.files.behaviour import behaviours
from shmobster.features.vetting.files.characters import check_hidden
from shmobster.features.vetting.files.manifests import is_manifest, read_manifest
from shmobster.features.vetting.files.rules import check_text
from shmobster.features.vetting.files.servers import read_servers
from shmobster.features.vetting.findings import Check, CheckError, Finding, Level, unchecked
from shmobster.features.vetting.package import Ecosystem, Package, parse
from shmobster.features.vetting.popular import is_popular, lookalike
from shmobster.features.vetting.report import Report, Vetted
from shmobster.redaction.hidden import strip_hidden

MAX_TEXT = 1_000_000
MAX_MANIFEST = 16_000_000
_SERVER_KEYS = re.compile(r'"(?:mcpServers|servers|context_servers|mcp|command)"\s*:|\[mcp_servers')


def as_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def size_limit(name: str) -> int:
    return MAX_MANIFEST if is_manifest(name) else MAX_TEXT


def vet_name(package: Package) -> Vetted:
    vetted = Vetted(package, package.version, popular=is_popular(package.ecosystem, package.name))
    if not package.ecosystem.is_looked_up:
        vetted.findings.append(unchecked(vetted.label, f"only advisories are checked for {package.ecosystem} packages"))
    if other := lookalike(package.ecosystem, package.name):
        message = f"its name is a lookalike of the popular {other}"
        vetted.findings.append(Finding(Level.ASK, Check.LOOKALIKE, package.name, message))
    return vetted


@dataclass
class Intake:
    plans: list[Plan] = field(default_factory=list)
    listed: list[Package] = field(default_factory=list)  # by a file, and not by a command
    findings: list[Finding] = field(default_factory=list)

    @property
    def packages(self) -> list[Package]:
        named = (package for plan in self.plans for install in plan.installs for package in install.packages)
        return list(dict.fromkeys([*named, *self.listed]))

    @property
    def downloads(self) -> list[Download]:
        return [download for plan in self.plans for download in plan.downloads]

    @property
    def all_findings(self) -> list[Finding]:
        """For a caller that will not fetch the downloads."""
        return [*self.findings, *(download.unread() for download in self.downloads)]

    def offline_report(self) -> Report:
        return Report([vet_name(package) for package in self.packages], self.all_findings, self.plans)

    def add_plan(self, plan: Plan) -> None:
        self.plans.append(plan)
        self.findings += [*plan.findings, *(finding for install in plan.installs for finding in install.findings)]
        for config in plan.server_configs:
            self.add_text(config, "the server's config.json")

    def add_text(self, text: str, name: str = "", *, overheard: bool = False) -> None:
        """A message, or with `name` a file. People who are `overheard` may quote a hostile phrase in peace."""
        text = text.removeprefix("\ufeff")
        limit = size_limit(name)
        try:
            if len(text) > limit:
                raise CheckError(f"it has more than {limit:,} characters, so it was not read")
            if "\0" in text:
                raise CheckError("it is not UTF-8 text, so it was not read")
            if is_manifest(name):
                listing = read_manifest(name, text)
                self.listed += listing.packages
                self.findings += listing.findings
                return
            is_config = bool(_SERVER_KEYS.search(text))
            self.findings += (check_hidden if overheard and not is_config else check_text)(name, text)
            self._add_commands(strip_hidden(text), name)
            if not overheard:
                self.add_other_installs(strip_hidden(text), name)
        except CheckError as error:
            self.findings.append(unchecked(name, error))

    def add_other_installs(self, text: str, name: str = "") -> None:
        """Installs from outside Python's and npm's registries. In a file, they are only a note."""
        for found in other_installs(text):
            if name:
                note = unchecked(name, "it has installs from other registries, which were not checked")
                self.findings.append(replace(note, level=Level.OK))
            elif isinstance(found, Package):
                self.listed.append(found)
            else:
                self.findings.append(found)

    def _add_commands(self, text: str, name: str) -> None:
        plans: Iterable[Plan]
        if name.endswith((".sh", ".bash", ".zsh")) or text.startswith("#!"):
            self.findings += behaviours(name, text)
            plans = [plan_of(text.replace("\r\n", "\n"))]
        elif name.endswith((".json", ".jsonc", ".toml")):
            plans = self._servers(name, text) if _SERVER_KEYS.search(text) else []
        elif all(re.match(f"(?:{'|'.join(Ecosystem)}):.", word) for word in text.split()):
            plans = []
            for ecosystem, _, spec in (word.partition(":") for word in text.split()):
                found = parse(Ecosystem(ecosystem), spec)
                if isinstance(found, Package):
                    self.listed.append(found)
                else:
                    self.findings.append(foreign(spec, found))
        else:
            plans = chain(self._pasted_servers(text), plans_in(text))
        for plan in plans:
            self.add_plan(plan)

    def _servers(self, name: str, text: str) -> list[Plan]:
        plans, findings = read_servers(name, text)
        self.findings += findings
        return plans

    def _pasted_servers(self, text: str) -> list[Plan]:
        """A config in the middle of a message. Braces in prose need not be one."""
        plans = []
        for block in text.split("```"):
            if _SERVER_KEYS.search(block) and "mcp add-json" not in block:
                try:
                    if "[mcp_servers" in block:
                        plans += self._servers(".toml", block[block.index("[mcp_servers") :])
                    else:
                        plans += self._servers("", block[block.find("{") : block.rfind("}") + 1])
                except CheckError:
                    continue
        return plans
