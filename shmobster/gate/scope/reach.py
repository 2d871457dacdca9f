"""Everything that a command is aimed at, checked against the policy."""

import ipaddress
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from shmobster.gate.facts import Checkout, Facts, GitLocation
from shmobster.gate.scope.arguments import read
from shmobster.gate.scope.gh import GhCall
from shmobster.gate.scope.git import GitCall, git_targets, names_in_play
from shmobster.gate.scope.installs import installs, works_offline
from shmobster.gate.scope.targets import EVERY_REPO, Address, Host, Local, Repo, Target, Unclear, web_targets
from shmobster.settings.config import Config
from shmobster.settings.hosts import is_address, policy_line
from shmobster.settings.policy import Policy
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Effect
from shmobster.shell.steps import Step

_AWS_PROGRAMS = ("aws", "sam", "cdk", "eksctl", "serverless", "sls", "chalice", "eb", "s5cmd", "awslogs")


def git_locations(steps: Sequence[Step]) -> tuple[GitLocation, ...]:
    """Where a repo's config decides what the command reaches."""
    gits = [git for step in steps if (git := GitCall.of(step)) and not git.stays_local]
    calls: list[GitCall | GhCall] = [*gits, *filter(None, map(GhCall.of, steps))]
    return tuple(dict.fromkeys(spot for call in calls for spot in call.spots()))


class Reach:
    """The repos and hosts that one command is aimed at."""

    def __init__(self, analysis: Analysis, config: Config, policy: Policy, facts: Facts) -> None:
        steps = analysis.steps
        self._command, self._steps, self._facts = analysis.command, steps, facts
        self._github, self._policy, self._hosts = config.github, policy, config.hosts_for(policy)
        self._named = names_in_play(steps)
        runs_code = any(step.call.effect is Effect.UNKNOWN and not step.call.network for step in steps)
        self._serves = facts.has_jobs or (runs_code and analysis.classification.in_background)
        self.by_step = [list(dict.fromkeys(self._targets(step, facts))) for step in steps]

    @property
    def places(self) -> tuple[str, ...]:
        """The repos and hosts, as a card names them."""
        found = (target for targets in self.by_step for target in targets if isinstance(target, Repo | Host))
        return tuple(dict.fromkeys(map(str, found)))

    @property
    def online(self) -> list[Step]:
        """The calls that are known to need the network."""
        return [step for step, found in zip(self._steps, self.by_step, strict=True) if self._is_online(step, found)]

    def refusal(self) -> str | None:
        """Why the command is out of scope."""
        for step, targets in zip(self._steps, self.by_step, strict=True):
            reasons = (self._other_profile(step), *(self._outside(step, target) for target in targets))
            if reason := next(filter(None, (*reasons, self._unproved_push(step))), None):
                return reason
        return None

    def detour(self, step: Step) -> str | None:
        """Without a card the sandbox hides some of git's config, and the call may then go elsewhere."""
        if step.name not in ("git", "gh"):
            return None
        unapproved = Facts({spot: found.unapproved() for spot, found in self._facts.checkouts.items()})
        same = set(self._targets(step, unapproved)) == set(self._targets(step, self._facts))
        return None if same else "its remote depends on git settings that apply only to an approved command"

    def doubt(self, step: Step) -> str | None:
        """Why a call that is in scope, as far as can be told, should still be seen by a person."""
        if (gh := GhCall.of(step)) and gh.follows_links and not self._covers(EVERY_REPO):
            return "this GraphQL query can follow links to repos that it does not name"
        for word in () if step.name in ("git", "gh") else step.call.targets:
            address = Address.parse(word.text)
            if address is None:
                return f"{step.name} contacts `{word.text}`, and the text does not tell which host that is"
            host = address.host
            known = step.name in _AWS_PROGRAMS or web_targets(address, self._github) is not None
            if not known and not self._hosts.lists(host.name, host.port) and not self._own_server(host):
                return f"{step.name} contacts {host}, which this channel's `hosts` does not list"
        return None

    def _targets(self, step: Step, facts: Facts) -> Iterator[Target]:
        if git := GitCall.of(step):
            yield from git_targets(git, facts, self._github, self._named)
        elif gh := GhCall.of(step):
            yield from gh.targets(facts, self._github, self._command)
        else:
            for address in filter(None, (Address.parse(word.text) for word in step.call.targets)):
                repos = web_targets(address, self._github) if self._policy.github_repos else None
                if repos is not None:
                    yield from repos
                elif not installs(step) and not self._own_server(address.host):
                    yield address.host

    def _is_online(self, step: Step, targets: list[Target]) -> bool:
        remote = any(target != Local() for target in targets)
        if git := GitCall.of(step):
            return not git.stays_local and (remote or (step.call.network and not targets))
        addresses = [Address.parse(word.text) for word in step.call.targets]
        stays_inside = addresses and all(address and self._own_server(address.host) for address in addresses)
        offline = step.call.effect is not Effect.READ and works_offline(step, self._facts)
        return remote or ((step.call.network or installs(step)) and not stays_inside and not offline)

    def _own_server(self, host: Host) -> bool:
        """The sandbox has a loopback of its own, where the command or its thread's jobs may be serving."""
        local = host.name == "localhost" or (is_address(host.name) and ipaddress.ip_address(host.name).is_loopback)
        return self._serves and local and not self._hosts.admits(host.name, host.port)

    def _covers(self, repo: Repo) -> bool:
        return self._policy.covers_repo(repo.name)

    def _reaches_github(self) -> bool:
        return self._hosts.admits(urlsplit(self._github.url).hostname or "", None)

    def _outside(self, step: Step, target: Target) -> str | None:
        match target:
            case Repo(name) if not self._covers(target):
                return _out_of_scope(f"{step.name} would reach {_in_words(target)}", f'github_repos: ["{name}"]')
            case Host(name, port) if not self._hosts.admits(name, port):
                return _out_of_scope(f"{step.name} would contact {target}", policy_line(name, port))
            case Unclear(why) if not self._covers(EVERY_REPO) and (step.name == "gh" or self._reaches_github()):
                return f"{step.name}'s target cannot be checked against `github_repos`: {why}. Write the target out"
        return None

    def _other_profile(self, step: Step) -> str | None:
        names = [word for name, word in step.call.env if name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE")]
        if step.name in _AWS_PROGRAMS:
            # aws takes any unambiguous start of a flag; these shorter ones are not.
            args = read(step.call.args, "--profile= --aws-profile= --p --pr --a --aws", abbreviates=True)
            names += args.values("--profile", "--aws-profile")
        for word in names:
            if word.text and word.text not in (self._policy.aws_profile, "$AWS_PROFILE"):
                what = f"{step.name} would use the AWS profile {word.text}"
                if not word.literal:
                    return f"{what}, which cannot be checked against `aws_profile`. Leave the profile out"
                return _out_of_scope(what, f"aws_profile: {word.text}")
        return None

    def _unproved_push(self, step: Step) -> str | None:
        if not (self._policy.verify and self._policy.verify.required):
            return None
        git, gh = GitCall.of(step), GhCall.of(step)
        spelled = [git.expanded(self._facts.checkouts.get(spot, Checkout())) for spot in git.spots()] if git else []
        if (gh and gh.publishes) or any(call.pushes for call in spelled):
            return (
                "this channel requires a receipt (`verify.required`), so a command cannot push or open a pull "
                "request. Verify the fix, and have its receipt countersigned"
            )
        return None


def _in_words(repo: Repo) -> str:
    if repo == EVERY_REPO:
        return "repos of any owner"
    return f"all of {repo.name.removesuffix('/*')}'s repos" if repo.name.endswith("/*") else repo.name


def _out_of_scope(what: str, line: str) -> str:
    return f"{what}, which is outside this channel's scope. No approval widens it; this policy line would: {line}"
