"""Which credentials a command gets, with a card or without.

Most are placeholders, which only the command's own proxy can redeem, so it matters only which programs could use one.
A real value is in the environment of the whole command line, and `exposure` decides whether that needs a card.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from shmobster.gate.exposure import exposure, paths_at_risk, sent_as_header
from shmobster.gate.facts import Facts
from shmobster.gate.scope.git import GitCall
from shmobster.gate.scope.installs import installs
from shmobster.gate.scope.targets import Local, Repo, Target
from shmobster.grant import Grant
from shmobster.settings.delivery import AWS_KEYS, GITHUB_TOKENS, Delivery, delivery_of
from shmobster.settings.policy import Policy
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Classification, Effect, with_launched
from shmobster.shell.steps import Step

AWS = "AWS_PROFILE"  # the name that the policy's `aws_profile` goes by among its credentials
_KUBERNETES = ("kubectl", "helm", "oc", "stern", "flux")
_SSH = ("ssh", "scp", "sftp", "rsync")
_WELL_KNOWN = {
    " ".join(GITHUB_TOKENS): ("gh", "git"),
    "GITLAB_TOKEN": ("glab",),
    "PGPASSWORD PGPASSFILE PGSERVICEFILE PGSSL* PGUSER PGHOST PGPORT PGDATABASE": ("psql", "pg_dump", "pg_isready"),
    "MYSQL_PWD": ("mysql", "mariadb", "mysqladmin", "mysqldump"),
    "REDISCLI_AUTH": ("redis-cli", "valkey-cli"),
    "KUBECONFIG": _KUBERNETES,
    "AWS_*": ("aws",),
    "GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_*": ("gcloud", "gsutil", "bq"),
    "VAULT_TOKEN": ("vault",),
    "NOMAD_TOKEN": ("nomad",),
    "CONSUL_HTTP_TOKEN": ("consul",),
    "ARGOCD_AUTH_TOKEN": ("argocd",),
    "DIGITALOCEAN_ACCESS_TOKEN": ("doctl",),
    "FLY_API_TOKEN": ("fly", "flyctl"),
    "HEROKU_API_KEY": ("heroku",),
}
# A package manager's work that brings in no package, and that a login is for.
_USES_A_LOGIN = frozenset(
    {"publish", "unpublish", "push", "yank", "deprecate", "dist-tag", "owner", "access", "whoami"}
)
# The reads that reveal their own program's login, and no other secret.
_SHOWS_ITS_LOGIN = re.compile(
    r"gh (auth (token|status)|api)|kubectl config view|aws configure (get|export-credentials)"
)


def credential_names(policy: Policy) -> tuple[str, ...]:
    """Every credential of the channel."""
    return tuple(dict.fromkeys((*policy.credentials, *([AWS] if policy.aws_profile else []))))


def delivery(name: str, policy: Policy) -> Delivery:
    """How a credential reaches a command in the sandbox."""
    return delivery_of(name, policy.credentials) if name in policy.credentials else Delivery.AWS


def programs_for(name: str, policy: Policy) -> tuple[str, ...]:
    """The programs that get a credential without a card."""
    if name in policy.credentials and (listed := policy.credentials[name].programs):
        return listed
    if delivery(name, policy) is Delivery.SSH:
        return _SSH
    return next((these for names, these in _WELL_KNOWN.items() if any(fnmatchcase(name, n) for n in names.split())), ())


def granting(grant: Grant, names: Iterable[str], policy: Policy) -> Grant:
    """The grant, with these credentials too."""
    wanted = {*grant.credentials, *names}
    credentials = tuple(name for name in policy.credentials if name in wanted)
    return replace(grant, credentials=credentials, aws=grant.aws or (AWS in wanted and bool(policy.aws_profile)))


def is_install(steps: Sequence[Step]) -> bool:
    """Whether the command may run the code of packages that it fetches. Such a command gets no credential unasked."""
    return any(installs(step) and _USES_A_LOGIN.isdisjoint(step.words[:1]) for step in steps)


def shows_only_a_placeholder(step: Step, policy: Policy) -> bool:
    """Whether the login that the call would print is a placeholder. With one, its `$HOME` is empty of others."""
    if not _SHOWS_ITS_LOGIN.fullmatch(step.call.label):
        return False
    own = [name for name in credential_names(policy) if step.call.program in programs_for(name, policy)]
    return bool(own) and all(delivery(name, policy) is not Delivery.DIRECT for name in own)


def mentioned_in(text: str, policy: Policy) -> list[str]:
    """The credentials that a text names."""
    return [name for name in credential_names(policy) if re.search(rf"(?<!\w){name}(?!\w)", text)]


def when_approved(analysis: Analysis, policy: Policy, *, confined: bool) -> list[str]:
    """Every placeholder; and each other credential whose program the command starts, or that it mentions."""
    if is_install(analysis.steps):
        return []
    started = {call.program for call in with_launched((step.call for step in analysis.steps), remote=False)}
    mentioned = mentioned_in(analysis.command, policy)

    def gets(name: str) -> bool:
        how = delivery(name, policy)
        programs = {*programs_for(name, policy), *(["git"] if how is Delivery.SSH else [])}
        is_placeholder = confined and how not in (Delivery.DIRECT, Delivery.SSH)
        return is_placeholder or name in mentioned or not started.isdisjoint(programs)

    return list(filter(gets, credential_names(policy)))


def paths_to_resolve(steps: Sequence[Step], reading: Classification, policy: Policy) -> tuple[str, ...]:
    """Whatever might be opened as a file while a real value is present."""
    real = [name for name in policy.credentials if delivery(name, policy) is Delivery.DIRECT]
    holders = {program for name in real for program in programs_for(name, policy)}
    is_held = any(step.call.program in holders and _may_use_credentials(step) for step in steps)
    return paths_at_risk(steps, reading) if is_held else ()


@dataclass(frozen=True)
class CredentialUse:
    """The credentials that a command needs to run with no card, and why a person must agree first, if so."""

    names: tuple[str, ...] = ()
    is_for_a_program: bool = False  # one of its programs needs one, and it does not merely expand the variable
    has_real_values: bool = False
    objection: str | None = None


def credential_use(
    steps: Sequence[Step], targets: Sequence[Sequence[Target]], reading: Classification, policy: Policy, facts: Facts
) -> CredentialUse:
    """What each of the command's programs needs, and the placeholders that it expands."""
    if not (policy.credentials or policy.aws_profile) or is_install(steps):
        return CredentialUse()
    held = [_held(step, found, policy) for step, found in zip(steps, targets, strict=True)]
    expanded = sorted(reading.variables & {*policy.credentials})
    expanded += [AWS] if policy.aws_profile and not reading.variables.isdisjoint(AWS_KEYS) else []
    names = tuple(dict.fromkeys([*(name for own in held for name in own), *expanded]))
    real = [name for name in names if delivery(name, policy) is Delivery.DIRECT]
    use = CredentialUse(names, any(held), bool(real))
    for name in (name for name in names if name not in real):
        if objection := _other_user(name, steps, policy):
            return replace(use, objection=objection)
    if not real or (len(steps) == 1 and real == held[0] and sent_as_header(steps[0], reading, real)):
        return use
    if printable := next((name for name in expanded if name in real), None):
        fix = "Giving it `hosts` would make it a placeholder"
        return replace(use, objection=f"it uses the credential {printable}, which it could print. {fix}")
    risk = exposure(steps, [[name for name in own if name in real] for own in held], real, reading, facts)
    return replace(use, objection=risk and f"it needs {' and '.join(real)}, which could leak because {risk}")


def _other_user(name: str, steps: Sequence[Step], policy: Policy) -> str | None:
    """Why a placeholder could be used by a program that it is not meant for, past the rules for that program."""
    programs, is_github = programs_for(name, policy), delivery(name, policy) is Delivery.GITHUB
    for step in steps:
        call = step.call
        if call.program in programs or call.is_wrapper:
            continue
        if call.effect is not Effect.READ and (programs or not any(name in word for word in step.words)):
            return f"it needs {name}, which {call.program} could use too"
        if call.is_("downloader") and programs and not is_github:
            return f"it needs {name}, which is for {', '.join(programs)}, and {call.program} could use it too"
    return None


def _may_use_credentials(step: Step) -> bool:
    if git := GitCall.of(step):
        return not git.stays_local
    return step.words not in (["--version"], ["--help"])


def _held(step: Step, targets: Sequence[Target], policy: Policy) -> list[str]:
    if not _may_use_credentials(step) or (step.name == "git" and all(isinstance(t, Local) for t in targets)):
        return []
    names = [name for name in credential_names(policy) if step.call.program in programs_for(name, policy)]
    if step.name == "git" and not any(isinstance(target, Repo) for target in targets):
        return [name for name in names if name in policy.credentials and policy.credentials[name].programs]
    # These use a variable only where the command spells it out.
    return [n for n in names if step.name not in ("curl", "wget") or any(n in word for word in step.words)]
