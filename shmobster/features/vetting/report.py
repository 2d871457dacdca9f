"""The outcome of a vetting, and how it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from shmobster.conversation.message import Code, Part, People, Text
from shmobster.features.vetting.commands.find import Plan
from shmobster.features.vetting.findings import Finding, Level, worst
from shmobster.features.vetting.package import Package
from shmobster.shell.analysis import rewrite
from shmobster.shell.classification import Position
from shmobster.text import counted

MAX_FINDINGS, MAX_PACKAGES = 30, 10
_LABELS = {Level.STOP: "Stop", Level.ASK: "Ask", Level.OK: "Note"}


@dataclass(frozen=True)
class Approval:
    approver: str
    when: str
    advisories: tuple[str, ...] = ()


@dataclass
class Vetted:
    package: Package
    version: str = ""  # what would be installed; empty if that is not known
    source: str = ""  # the registry that would serve it
    popular: bool = False
    invented: bool = False  # the usual registry has no such name
    meant: str | None = None  # the popular name that it is probably a slip for
    facts: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    advisories: list[str] = field(default_factory=list)
    approval: Approval | None = None

    @property
    def label(self) -> str:
        return f"{self.package.name} {self.version or self.package.version}".strip()

    @property
    def exact(self) -> str:
        return f"{self.package.ecosystem}:{self.package.name}@{self.version}"


@dataclass
class Report:
    packages: list[Vetted] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)  # about anything but a package
    plans: list[Plan] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """The worst first."""
        every = [*self.others, *(finding for vetted in self.packages for finding in vetted.findings)]
        return sorted(dict.fromkeys(every), key=lambda finding: -finding.level)

    @property
    def level(self) -> Level:
        return worst(self.findings)

    @property
    def headline(self) -> str:
        findings = self.findings
        serious = [finding for finding in findings if finding.level is findings[0].level]
        return f"{serious[0]}" + (f" (and {counted(len(serious) - 1, 'more finding')})" if serious[1:] else "")

    @property
    def corrected(self) -> list[str]:
        """Each command that names a package which does not exist, with the name that was probably meant."""
        meant = {vetted.package: vetted.meant for vetted in self.packages if vetted.invented and vetted.meant}
        commands = []
        for plan in self.plans:
            edits: dict[Position, str] = {}
            for install in plan.installs:
                for named, package in zip(install.named, install.packages, strict=True):
                    edits |= named.edit(named.renamed(meant[package])) if package in meant else {}
            commands += [rewrite(plan.script, edits)] if edits else []
        return list(dict.fromkeys(commands))

    def lines(self) -> list[str]:
        findings = self.findings
        lines = [f"{_LABELS[finding.level]}: {finding}" for finding in findings[:MAX_FINDINGS]]
        lines += [f"… and {counted(len(findings) - MAX_FINDINGS, 'more finding')}"] if findings[MAX_FINDINGS:] else []
        known = sorted((v for v in self.packages if v.facts), key=lambda vetted: -worst(vetted.findings))
        lines += [f"{vetted.label}: {', '.join(vetted.facts)}" for vetted in known[:MAX_PACKAGES]]
        rest = len(self.packages) - min(len(known), MAX_PACKAGES)
        return lines + ([f"… and {counted(rest, 'more package')}"] if len(self.packages) > MAX_PACKAGES else [])

    def parts(self) -> Iterator[Part]:
        if lines := self.lines():
            yield Text("\n".join(f"• {line}" for line in lines))
        for vetted, approval in [(v, v.approval) for v in self.packages if v.approval][:MAX_PACKAGES]:
            yield People(f"{vetted.label} was approved here on {approval.when} by", (approval.approver,))
        for command in self.corrected[:MAX_PACKAGES]:
            yield from (Text("Corrected command:"), Code(command, "bash"))
