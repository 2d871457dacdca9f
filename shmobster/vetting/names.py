"""What a package's name alone says about it."""

from shmobster.vetting.findings import Check, Finding, Level
from shmobster.vetting.intake import Intake
from shmobster.vetting.package import Package
from shmobster.vetting.popular import is_popular, lookalike
from shmobster.vetting.report import Report, Vetted


def vet_name(package: Package) -> Vetted:
    vetted = Vetted(package, package.version, popular=is_popular(package.ecosystem, package.name))
    if other := lookalike(package.ecosystem, package.name):
        message = f"its name is a lookalike of the popular {other}"
        vetted.findings.append(Finding(Level.ASK, Check.LOOKALIKE, package.name, message))
    return vetted


def vet_offline(intake: Intake) -> Report:
    return Report([vet_name(package) for package in intake.packages], intake.all_findings, intake.plans)
