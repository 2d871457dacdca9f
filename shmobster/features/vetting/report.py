"""The outcome of a vetting, and how it is shown."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from shmobster.conversation.message import Code, Part, People, Text
from shmobster.features.vetting.commands.find import Plan
from shmobster.features.vetting.findings import Check, Finding, Level, worst
from shmobster.features.vetting.package import Package
from shmobster.sandbox.job import Doubted
from shmobster.shell.analysis import rewrite
from shmobster.shell.classification import Position
from shmobster.text import counted

MAX_FINDINGS, MAX_PACKAGES = 30, 10
_LABELS = {Level.STOP: "Stop", Level.ASK: "Ask", Level.OK: "Note"}
_COUNTED = {Check.ADVISORY: "with known advisories", Check.UNCHECKED: "not fully checked"}


@dataclass(frozen=True)
class Approval:
    """Who accepted a version in a channel, and knowing of which advisories."""

    approver: str
    when: str
    advisories: tuple[str, ...] = ()


@dataclass
class Vetted:
    """One package, and what was found out about it."""

    package: Package
    version: str = ""  # what would be installed; empty if that is not known
    source: str = ""  # the registry that would serve it
    popular: bool = False
    established: bool = False  # it has been maintained for too long to be taken for a trap
    was_screened: bool = False  # the advisory service has answered about it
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
        return str(replace(self.package, version=self.version))

    @property
    def doubted(self) -> Doubted:
        """What an approval of it accepts."""
        findings = (str(finding) for finding in sorted(self.findings, key=lambda finding: -finding.level))
        return Doubted(self.exact, self.source, tuple(self.advisories), tuple(findings))


@dataclass
class Report:
    """The findings on packages and on everything else."""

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

    def lines(self, *, briefly: bool = False) -> list[str]:
        """The findings, then the facts. `briefly` is for a card, which counts the remarks on ordinary dependencies."""
        ordinary = [v for v in self.packages if briefly and v.package.locked and not worst(v.findings)]
        left_out = {finding for vetted in ordinary for finding in vetted.findings}
        findings = [finding for finding in self.findings if finding not in left_out]
        lines = [f"{_LABELS[finding.level]}: {finding}" for finding in findings[:MAX_FINDINGS]]
        lines += [f"… and {counted(len(findings) - MAX_FINDINGS, 'more finding')}"] if findings[MAX_FINDINGS:] else []
        if briefly:
            for check, label in _COUNTED.items():
                if some := [v.label for v in ordinary if any(finding.check is check for finding in v.findings)]:
                    lines.append(f"Note: {counted(len(some), 'locked package')} {label}, such as {some[0]}")
            return lines
        known = sorted((v for v in self.packages if v.facts), key=lambda vetted: -worst(vetted.findings))
        lines += [f"{vetted.label}: {', '.join(vetted.facts)}" for vetted in known[:MAX_PACKAGES]]
        rest = len(self.packages) - min(len(known), MAX_PACKAGES)
        return lines + ([f"… and {counted(rest, 'more package')}"] if len(self.packages) > MAX_PACKAGES else [])

    def parts(self, *, briefly: bool = False) -> Iterator[Part]:
        """The lines, earlier approvals and corrected commands, as a message."""
        if lines := self.lines(briefly=briefly):
            yield Text("\n".join(f"• {line}" for line in lines))
        approved = [(v, v.approval) for v in self.packages if v.approval and (v.findings or not briefly)]
        for vetted, approval in approved[:MAX_PACKAGES]:
            yield People(f"{vetted.label} was approved here on {approval.when} by", (approval.approver,))
        for command in self.corrected[:MAX_PACKAGES]:
            yield from (Text("Corrected command:"), Code(command, "bash"))
