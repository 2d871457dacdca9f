"""Vets a command that is about to run, and rewrites it so that what was vetted is what runs."""

import shlex
from dataclasses import replace

from shmobster.call import Call
from shmobster.features.vetting.channel import Channel
from shmobster.features.vetting.commands.find import Plan, plan_from
from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.features.vetting.intake import Intake
from shmobster.features.vetting.package import Package
from shmobster.features.vetting.pinned import SCRIPTS, Covered, PinnedInstall
from shmobster.features.vetting.project import Project, digest
from shmobster.features.vetting.report import Report
from shmobster.features.vetting.services import VettingServices
from shmobster.settings.registries import without_login
from shmobster.shell.analysis import Analysis, rewrite
from shmobster.shell.classification import Position
from shmobster.text import counted


async def vet_command(analysis: Analysis, call: Call, services: VettingServices) -> tuple[Report, PinnedInstall] | None:
    """The report on a command, and how it must run. None if it brings nothing in."""
    channel = Channel(call, services)
    plan = _plan(analysis, call)
    if not (plan.installs or plan.downloads or plan.server_configs or plan.findings):
        return None
    intake, project = await _gather(plan, channel)
    report = await channel.vet(intake)
    scripts, findings = await channel.read_scripts(plan.downloads) if report.level < Level.STOP else ({}, [])
    if report.level < Level.STOP and len(scripts) < len(set(plan.downloads)):
        # An approval would cover whatever the server chose to send then.
        why = "No download runs unread. Save it in one command, look at it, and run the saved file in another"
        unread = {download.subject for download in plan.downloads if download not in scripts}
        findings = [
            replace(f, level=Level.STOP, message=f"{f.message}. {why}") for f in findings if f.subject in unread
        ]
    report.others += [*findings, *(download.unread() for other in intake.plans[1:] for download in other.downloads)]
    versions = {vetted.package: vetted.version for vetted in report.packages if vetted.version}
    edits, pinned = _pins(plan, versions)
    edits |= {d.position: d.served_from(f"{SCRIPTS}/{script.name}") for d, script in scripts.items()}
    floating = [v.exact for v in report.packages if v.version and not v.package.version and v.package not in pinned]
    if floating:
        note = f"{counted(len(floating), 'version')} could not be pinned, so each is looked up again on approval"
        report.others.append(Finding(Level.OK, Check.SOURCE, "", note))
    pinned_install = PinnedInstall(
        runs=rewrite(analysis.command, edits),
        versions=tuple(Covered(v.exact, v.source, tuple(v.advisories)) for v in report.packages if v.version),
        floating=tuple(floating),
        files=tuple(project.digests.items()),
        scripts=tuple(scripts.values()),
    )
    return report, pinned_install


async def changed_file(pinned_install: PinnedInstall, channel: Channel) -> str | None:
    for path, known in pinned_install.files:
        if digest(await channel.read_file(path)) != known:
            return f"{path} changed after it was vetted"
    return None


async def changed_since(pinned_install: PinnedInstall, call: Call, services: VettingServices) -> str | None:
    """Why what would be installed now is not what the card showed."""
    channel = Channel(call, services)
    if changed := await changed_file(pinned_install, channel):
        return changed
    if not pinned_install.versions:
        return None
    plan = _plan(services.gate.analyse(call, pinned_install.runs), call)
    intake, _ = await _gather(plan, channel)
    report = await channel.vet(intake, scan=False, fresh=bool(pinned_install.floating))
    if report.level is Level.STOP:
        return report.headline
    shown = {covered.package for covered in pinned_install.versions}
    names = {exact.rpartition("@")[0] for exact in pinned_install.floating}
    moved = (v for v in report.packages if v.version and v.exact not in shown and v.exact.rpartition("@")[0] in names)
    return next((f"it would now install {vetted.label}, which the card did not show" for vetted in moved), None)


def _plan(analysis: Analysis, call: Call) -> Plan:
    # A registry whose address is itself a credential is known only by that name.
    return plan_from(analysis, call.policy.env | {name: f"${name}" for name in call.policy.credentials})


async def _gather(plan: Plan, channel: Channel) -> tuple[Intake, Project]:
    intake, project = Intake(), Project(channel.read_file)
    intake.add_plan(plan)
    await project.extend(intake)
    return intake, project


def _pins(plan: Plan, versions: dict[Package, str]) -> tuple[dict[Position, str], set[Package]]:
    """The edits that hold each package to its vetted version, and the packages that they cover."""
    edits: dict[Position, str] = {}
    pinned: set[Package] = set()

    def open_to_pin(package: Package) -> bool:
        return package in versions and not package.version

    for install in plan.installs:
        if install.own_registry:
            # The sandbox's environment names the usual registry, and would outrank the project's file.
            names = ("npm_config_registry", *(["YARN_REGISTRY"] if "yarn" in install.program.text else []))
            settings = (f"{name}={without_login(install.own_registry)}" for name in names)
            edits[install.program.position] = shlex.join(["env", *settings, install.program.text])
        for named, package in zip(install.named, install.packages, strict=True):
            if open_to_pin(package) and named.word.position:
                edits |= named.edit(package.pinned(versions[package]))
                pinned.add(package)
        # pip meets a file's loose requirement and an exact one on its command line with one install.
        loose = [package for package in install.required if open_to_pin(package)]
        if install.takes_pins and loose and (file := install.requirements[-1]).position:
            words = [file.lead + file.text, *dict.fromkeys(package.pinned(versions[package]) for package in loose)]
            edits[file.position] = shlex.join(words)
            pinned.update(loose)
    return edits, pinned
