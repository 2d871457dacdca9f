"""Has guarddog read packages' files, inside the sandbox. Its score is advice: plenty of honest code scores high."""

import json
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.features.vetting.archive import pack
from shmobster.features.vetting.files.formats import well_formed
from shmobster.features.vetting.findings import Check, CheckError, Finding, Level, unchecked
from shmobster.features.vetting.package import Ecosystem
from shmobster.features.vetting.popular import package_data
from shmobster.sandbox.job import Job, Mount, python_env
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.text import excerpt

SECONDS = 90
SUSPICIOUS = 5.0  # of 10: where guarddog's own "suspicious" begins
_SHOWN = 5
# Importing guarddog refreshes its lists of names unless they look new, so it gets stand-ins that do.
_PROGRAM = """
import json, os, pathlib, sys, tarfile, tempfile, time
with tempfile.TemporaryDirectory() as root:
    for name in sys.argv[1].split():
        pathlib.Path(root, name).write_text(json.dumps({"downloaded_timestamp": time.time(), "packages": ["none"]}))
    os.environ["GUARDDOG_TOP_PACKAGES_CACHE_LOCATION"] = root
    tarfile.open(fileobj=sys.stdin.buffer, mode="r|").extractall(root)
    from guarddog import NPMPackageScanner, PypiPackageScanner
    scanners = {"npm": NPMPackageScanner(), "pypi": PypiPackageScanner()}
    results = [scanners[kind].scan_local(f"{root}/{at}") for at, kind in enumerate(sys.argv[2:])]
json.dump([{key: result.get(key) for key in ("risk_score", "risks", "errors")} for result in results], sys.stdout)
"""


@dataclass(frozen=True)
class Guarddog:
    workspace: Workspace
    config: Config

    async def scan(self, packages: Sequence[tuple[Ecosystem, Mapping[str, bytes]]]) -> list[list[Finding]]:
        """One run for all of them, since starting it takes longer than a scan. A finding's subject is its file."""
        files = {f"{at}/{name}": data for at, (_, tree) in enumerate(packages) for name, data in tree.items()}
        lists = " ".join(path.name for path in package_data("").glob("top_*.json"))
        kinds = " ".join(ecosystem for ecosystem, _ in packages)
        libraries = package_data("").parents[3]
        homes = {Path(sys.prefix), Path(sys.base_prefix), libraries}
        with tempfile.TemporaryDirectory() as empty:
            job = Job(
                f'exec "$PYTHON" -c "$PROGRAM" "{lists}" {kinds}',
                self.config,
                Policy(id="vetting", cwd=Path(empty), timeout=SECONDS),
                stdin=await anyio.to_thread.run_sync(pack, files),
                env={"PYTHON": sys.executable, "PROGRAM": _PROGRAM, "PYTHONPATH": str(libraries), **python_env()},
                mounts=tuple(Mount(home, str(home)) for home in sorted(homes) if home != Path("/usr")),
                fresh_home=True,
                raw=True,
                own_script=True,
            )
            try:
                result = await self.workspace.run(job)
            except SandboxError as error:
                raise CheckError(f"guarddog could not start: {error}") from error
        if result.exit_code:
            cause = result.notes or result.output.strip().splitlines()[-1:]
            raise CheckError(f"guarddog failed: {excerpt(' '.join(cause))}")
        with well_formed("guarddog's answer"):
            return [_findings(scan) for scan in json.loads(result.stdout)]


def _findings(scan: dict[str, Any]) -> list[Finding]:
    score = scan["risk_score"]["score"]
    level = Level.ASK if score >= SUSPICIOUS else Level.OK
    findings = [Finding(level, Check.CODE, "", f"guarddog scores its code {score:g} of 10 for risk")]
    if scan["errors"]:
        findings.append(unchecked("", f"guarddog's scan failed: {excerpt(str(scan['errors']))}"))
    for risk in scan["risks"]:
        location = re.fullmatch(r"(.*?)(?::(\d+))?", risk["threat_location"], re.DOTALL)
        path, line = location.groups("0") if location else ("", "0")
        message = excerpt(risk["threat_description"] or risk["threat_rule"])
        findings.append(Finding(level, Check.CODE, excerpt(path), message, int(line)))
    return list(dict.fromkeys(findings))[: _SHOWN + 1]
