"""A learned skill, the authority that it was learned under, and its text."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import yaml

from shmobster.settings.hosts import WEB_PORTS, HostRule
from shmobster.settings.policy import Policy

_EXAMPLE = "These ran in the task that it was learned from. Names and values will differ in yours."


@dataclass(frozen=True)
class SkillScope:
    channel: str
    repos: tuple[str, ...]
    hosts: tuple[str, ...]

    @classmethod
    def of(cls, policy: Policy) -> "SkillScope":
        return cls(policy.id, policy.github_repos, policy.hosts)

    def uncovered(self, policy: Policy) -> list[str]:
        """What this holds that the policy does not allow."""
        return [
            *([f"channel {self.channel}"] if self.channel != policy.id else []),
            *(repo for repo in self.repos if not any(_covers_repo(wide, repo) for wide in policy.github_repos)),
            *(host for host in self.hosts if not any(_covers_host(wide, host) for wide in policy.hosts)),
        ]


def _covers_repo(wide: str, narrow: str) -> bool:
    wide, narrow = wide.lower(), narrow.lower()
    # Only `*` is sure to match all that another pattern does.
    comparable = not re.search(r"[*?\[]", narrow) or not re.search(r"[?\[]", wide)
    return wide == narrow or (comparable and fnmatchcase(narrow, wide))


def _covers_host(wide: str, narrow: str) -> bool:
    outer, inner = HostRule.parse(wide), HostRule.parse(narrow)
    if inner.is_pattern and not outer.is_pattern:
        return False
    ports = [inner.port] if inner.port else WEB_PORTS.values()
    return all(outer.admits(inner.host.replace("*", "any"), port) for port in ports)


@dataclass(frozen=True)
class Step:
    kind: str  # of action
    what: str
    changes: bool


@dataclass(frozen=True)
class Skill:
    name: str
    description: str  # by the model
    advice: str  # the general procedure, also by the model
    steps: tuple[Step, ...]  # the example, from the ledger
    envelope: SkillScope
    thread: str  # that it was learned from

    def text(self, promoted_by: str = "") -> str:
        """As a SKILL.md. The model's words are quoted, so they cannot pass for a step or for the envelope."""
        envelope = {
            "channel": self.envelope.channel,
            "repos": ", ".join(self.envelope.repos) or "none",
            "hosts": ", ".join(self.envelope.hosts) or "none",
            **({"promoted-by": promoted_by} if promoted_by else {}),
        }
        front = {"name": self.name, "description": self.description, "metadata": envelope}
        sections = [f"---\n{yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=1000)}---"]
        if self.advice:
            sections += ["## Procedure", "\n".join(f"> {line}".rstrip() for line in self.advice.splitlines())]
        sections += ["## Example", _EXAMPLE, *(_step_text(number, step) for number, step in enumerate(self.steps, 1))]
        return "\n\n".join(sections)


def _step_text(number: int, step: Step) -> str:
    label = "A change, which waits for approval every time" if step.changes else "A read"
    tool = "" if step.kind == "shell" else f" ({step.kind}, not a shell command)"
    fence = "~" * max([3, *(len(run) + 1 for run in re.findall("~+", step.what))])  # longer than any inside it
    return f"{number}. {label}{tool}:\n{fence}\n{step.what}\n{fence}"


@dataclass(frozen=True)
class Version:
    number: int
    skill: Skill
    promoted_by: str
    request: str
    at: float
