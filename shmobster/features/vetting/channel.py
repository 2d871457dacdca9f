"""Vetting on a channel's behalf: its files and its downloads come through its own sandbox."""

import re
import shlex
from dataclasses import dataclass, replace

import anyio.to_thread

from shmobster.call import Call
from shmobster.errors import ActionError, SandboxError
from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.checks import Checks, open_client
from shmobster.features.vetting.commands.downloads import Download
from shmobster.features.vetting.files.behaviour import behaviours
from shmobster.features.vetting.files.characters import check_hidden
from shmobster.features.vetting.findings import Check, CheckError, Finding, Level
from shmobster.features.vetting.guarddog import Guarddog
from shmobster.features.vetting.intake import MAX_MANIFEST, MAX_TEXT, Intake
from shmobster.features.vetting.kept import Script
from shmobster.features.vetting.memory import Memory
from shmobster.features.vetting.package import Ecosystem
from shmobster.features.vetting.report import Report
from shmobster.features.vetting.services import VettingServices
from shmobster.grant import Grant
from shmobster.sandbox.job import Result
from shmobster.sandbox.workspace import NotAFileError
from shmobster.settings.registries import without_login
from shmobster.text import counted, excerpt

MAX_SCRIPTS = 3
_CURL_TOO_LARGE = 63


@dataclass(frozen=True)
class Channel:
    """Vets for one call."""

    call: Call
    services: VettingServices

    @property
    def memory(self) -> Memory:
        services = self.services
        return Memory(services.store, self.call.place.channel, services.outbox.door_name)

    async def vet(self, intake: Intake, *, scan: bool = True, installing: bool = False) -> Report:
        """The findings on all that the intake holds. `installing` is as in `Checks`."""
        report = Report([], list(intake.findings), intake.plans)
        if packages := intake.packages:
            config, services = self.call.config, self.services
            unpinned = any(package.ecosystem is Ecosystem.PYPI and not package.version for package in packages)
            python = await self._python() if unpinned else ""
            guarddog = Guarddog(services.workspace, config) if scan else None
            has_npm_login = any(re.search("NPM|NODE_AUTH", name.upper()) for name in self.call.policy.credentials)
            hosts = config.hosts_for(self.call.policy)
            async with open_client(config, hosts, Cache(services.store), python) as client:
                checks = Checks(client, guarddog, services.store.clock(), self.memory, has_npm_login, installing)
                report.packages, general = await checks.vet(packages)
            report.others += general
        return report

    async def read_file(self, path: str) -> bytes | None:
        """None if there is no such file."""
        try:
            return (await self.services.workspace.read(self.call, path, MAX_MANIFEST)).content
        except NotAFileError:
            return None
        except (ActionError, SandboxError) as error:
            raise CheckError(f"{excerpt(str(error), 300)}, so it was not vetted") from error

    async def read_scripts(self, downloads: list[Download]) -> tuple[dict[Download, Script], list[Finding]]:
        """The ones that could be fetched, and what each does or why it was not read."""
        scripts, findings = {}, []
        for at, download in enumerate(downloads):
            try:
                if at >= MAX_SCRIPTS or not download.is_plain:
                    raise CheckError(
                        "only three downloads are fetched, each of a fixed address with no headers or data"
                    )
                scripts[download] = await self._fetch(download.url)
                findings += await anyio.to_thread.run_sync(_findings, scripts[download])
            except CheckError as error:
                findings.append(download.unread(str(error)))
        return scripts, findings

    async def _fetch(self, url: str) -> Script:
        # With no credentials and no ~/.curlrc, nothing but the address leaves before anyone has approved.
        options = f"-q -fsSL --globoff --proto =http,https --max-time 20 --max-filesize {MAX_TEXT}"
        command = f"set -o pipefail; curl {options} --url {shlex.quote(url)} | head -c {MAX_TEXT + 1}"
        result = await self._run(command, Grant(network=True), fresh_home=True)
        if len(result.stdout) > MAX_TEXT or result.exit_code == _CURL_TOO_LARGE:
            raise CheckError(f"it is larger than {MAX_TEXT // 1_000_000} MB")
        if result.exit_code:
            raise CheckError(excerpt(" ".join(result.notes) or result.output, 300))
        try:
            return Script(without_login(url), result.stdout.decode())
        except UnicodeDecodeError as error:
            raise CheckError("it is not UTF-8 text") from error

    async def _python(self) -> str:
        try:
            found = re.search(rb"\d+\.\d+\.\d+", (await self._run("python3 --version")).stdout)
        except CheckError:
            return ""
        return found[0].decode() if found else ""

    async def _run(self, command: str, grant: Grant | None = None, *, fresh_home: bool = False) -> Result:
        job = self.services.workspace.job(self.call, command, grant)
        try:
            return await self.services.workspace.run(replace(job, raw=True, own_script=True, fresh_home=fresh_home))
        except SandboxError as error:
            raise CheckError(str(error)) from error


def _findings(script: Script) -> list[Finding]:
    lines = counted(len(script.text.splitlines()), "line")
    about = Finding(Level.OK, Check.SCRIPT, excerpt(script.url), f"fetched as text: {lines}, {script.name}")
    name = excerpt(script.url.partition("?")[0].rstrip("/").rpartition("/")[2])
    return [about, *behaviours(name, script.text), *check_hidden(name, script.text)]
