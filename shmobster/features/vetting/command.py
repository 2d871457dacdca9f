"""Vets what a command names, before it runs. The proxy then checks each archive that it really fetches."""

import shlex
from dataclasses import replace

from shmobster.call import Call
from shmobster.conversation.message import Code, Part, Text
from shmobster.core.command_check import Review
from shmobster.features.vetting.channel import Channel
from shmobster.features.vetting.commands.downloads import Download
from shmobster.features.vetting.commands.find import Plan, plan_from
from shmobster.features.vetting.findings import Check, Level, worst
from shmobster.features.vetting.intake import Intake
from shmobster.features.vetting.kept import SCRIPTS, Kept, Script
from shmobster.features.vetting.popular import is_popular
from shmobster.features.vetting.project import Project, digest
from shmobster.features.vetting.report import Report
from shmobster.gate.verdict import Decision, Verdict
from shmobster.settings.registries import without_login
from shmobster.shell.analysis import Analysis, rewrite
from shmobster.shell.classification import Position
from shmobster.store.codec import dump

_UNREAD = "No download runs unread. Save it in one command, look at it, and run the saved file in another"


async def review_command(analysis: Analysis, verdict: Verdict, channel: Channel) -> Review | None:
    """What the findings make of the gate's verdict. None if the command brings nothing in."""
    plan = _plan(analysis, channel.call)
    if not (plan.installs or plan.downloads or plan.server_configs or plan.findings):
        return None
    intake, project = Intake(), Project(channel.read_file)
    intake.add_plan(plan)
    await project.extend(intake)
    scripts: dict[Download, Script] = {}
    if verdict.grant.stays_in_draft and (verdict.decision is Decision.RUN or verdict.is_firm):
        report = await _what_the_proxy_would_miss(intake, channel)
    else:
        report = await channel.vet(intake, installing=True)
        scripts = await _read_downloads(intake, report, channel)
    shown: list[Part] = list(report.parts(briefly=True))
    if report.level is Level.STOP:
        channel.memory.note(report.packages)
        notes = (*report.lines(briefly=True)[1:], *(f"Corrected command: {one}" for one in report.corrected))
        return Review(Verdict(Decision.REFUSE, report.headline, notes=notes), tuple(shown))
    if report.level is Level.ASK:
        verdict = replace(verdict, decision=Decision.PARK, reason=f"vetting found: {report.headline}", is_firm=True)
    copies = {download.position: download.served_from(f"{SCRIPTS}/{one.name}") for download, one in scripts.items()}
    runs = rewrite(analysis.command, _own_registries(plan) | copies)
    if runs != analysis.command:
        verdict = replace(verdict, notes=(*verdict.notes, f"So that it got what was vetted, it ran as: {runs}"))
    if scripts:
        as_asked = Code(analysis.command, "bash")
        shown += [Text("That runs the copy that was read, which Preview shows. It was asked for as:"), as_asked]
    accepted = (one for one in report.packages if one.version and (worst(one.findings) or not one.package.locked))
    named = (url for package in intake.packages for url in package.indexes)
    indexes = (*named, *(url for install in plan.installs for url in install.indexes))
    kept = Kept(
        tuple(one.doubted for one in accepted),
        tuple(project.digests.items()),
        tuple(scripts.values()),
        tuple(dict.fromkeys(without_login(url) for url in indexes if url)),
    )
    return Review(verdict, tuple(shown), runs, dump(kept))


async def changed_file(kept: Kept, channel: Channel) -> str | None:
    """Names a list of packages that is no longer the one that was vetted."""
    for path, known in kept.files:
        if digest(await channel.read_file(path)) != known:
            return f"{path} changed after it was vetted"
    return None


def _plan(analysis: Analysis, call: Call) -> Plan:
    # A registry whose address is itself a credential is known only by that name.
    return plan_from(analysis, call.policy.env | {name: f"${name}" for name in call.policy.credentials})


async def _what_the_proxy_would_miss(intake: Intake, channel: Channel) -> Report:
    """For a draft: the names that are invented, condemned or mistyped.

    Every other doubt is left to the proxy, so that one card holds them all.
    """
    named = [one for one in intake.packages if not one.locked and not is_popular(one.ecosystem, one.name)]
    report = await channel.vet(Intake(listed=named), scan=False)

    def counts(check: Check, level: Level, is_established: bool) -> bool:
        return level is Level.STOP or (check is Check.LOOKALIKE and is_established and level is Level.ASK)

    found = [one for one in report.packages if any(counts(f.check, f.level, one.established) for f in one.findings)]
    return Report(found, [], intake.plans)


async def _read_downloads(intake: Intake, report: Report, channel: Channel) -> dict[Download, Script]:
    """Fetch the scripts that the command would run, and add to the report what each does."""
    plan, *others = intake.plans
    scripts, findings = await channel.read_scripts(plan.downloads) if report.level < Level.STOP else ({}, [])
    if unread := {download.subject for download in plan.downloads if download not in scripts}:
        # An approval would cover whatever the server chose to send then.
        stopped = (finding for finding in findings if finding.subject in unread)
        findings = [replace(f, level=Level.STOP, message=f"{f.message}. {_UNREAD}") for f in stopped]
    report.others += [*findings, *(download.unread() for other in others for download in other.downloads)]
    return scripts


def _own_registries(plan: Plan) -> dict[Position, str]:
    """The edits that keep a project's own npm registry in force. The sandbox's variables would outrank its .npmrc."""
    edits = {}
    for install in (install for install in plan.installs if install.own_registry):
        names = ("npm_config_registry", *(["YARN_REGISTRY"] if "yarn" in install.program.text else []))
        settings = (f"{name}={without_login(install.own_registry)}" for name in names)
        edits[install.program.position] = shlex.join(["env", *settings, install.program.text])
    return edits
