"""Which credentials a command gets without a card.

A credential is in the environment of the whole command line. So it is given only when every program there is one of
its own or a plain filter, and no word can turn one of them on the environment or on a credential's file.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from shmobster.gate.exposure import exposing_word, is_plain, is_settled, runs_other_code
from shmobster.gate.facts import Facts
from shmobster.gate.scope.git import GitCall
from shmobster.gate.scope.targets import Local, Repo, Target
from shmobster.settings.policy import Policy
from shmobster.shell.classification import Classification, Effect, Word
from shmobster.shell.steps import Step, directories_of

AWS = "the AWS profile"
MAX_PATHS = 2000
_AWS_SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_KUBERNETES = ("kubectl", "helm", "oc", "stern", "flux")
_WELL_KNOWN = {
    "GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN": ("gh", "git"),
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
_HARMLESS_VARIABLE = re.compile(
    r"TZ|LANG|LC_\w+|NO_COLOR|CLICOLOR|COLUMNS|GH_REPO|GH_PROMPT_DISABLED|GIT_TERMINAL_PROMPT|AWS_(DEFAULT_)?"
    r"(REGION|PROFILE|OUTPUT)|PG(HOST|PORT|USER|DATABASE|CONNECT_TIMEOUT|APPNAME)"
)
_PLAIN_WRAPPERS = frozenset({"timeout", "time", "nice", "command", "env", "stdbuf"})
_GUARDED = re.compile(r"/(proc|sys|run|etc|dev(?!/null$))(/|$)")
_AUTH_HEADER = re.compile(r"(authorization|[\w-]*(?:token|key)): ?(?:\w+ )?\$(?:(\w+)|\{(\w+)\})", re.I)


def programs_for(name: str, policy: Policy) -> tuple[str, ...]:
    """The programs that get a credential without a card."""
    if name == AWS:
        # A kubeconfig for EKS calls aws for its token.
        return ("aws", *(_KUBERNETES if "KUBECONFIG" in policy.credentials else ()))
    known = (programs for names, programs in _WELL_KNOWN.items() if any(fnmatchcase(name, n) for n in names.split()))
    return policy.credentials[name].programs or next(known, ())


def credential_names(policy: Policy) -> tuple[str, ...]:
    return (*policy.credentials, *([AWS] if policy.aws_profile else []))


def paths_to_resolve(steps: Sequence[Step], reading: Classification, policy: Policy) -> tuple[str, ...]:
    """Whatever might be opened as a file while a credential is present."""
    holders = {program for name in credential_names(policy) for program in programs_for(name, policy)}
    if not any(step.call.program in holders and _may_use_credentials(step) for step in steps):
        return ()
    return _paths(steps, reading)[: MAX_PATHS + 1]


@dataclass(frozen=True)
class CredentialUse:
    """The credentials that a command needs, and why a person must agree first, if so."""

    names: tuple[str, ...] = ()
    objection: str | None = None


def credential_use(
    steps: Sequence[Step], targets: Sequence[Sequence[Target]], reading: Classification, policy: Policy, facts: Facts
) -> CredentialUse:
    held = [_held(step, found, policy) for step, found in zip(steps, targets, strict=True)]
    names = tuple(dict.fromkeys(name for own in held for name in own))
    expanded = sorted(reading.variables & {*policy.credentials, *(_AWS_SECRETS if policy.aws_profile else ())})
    if len(steps) == 1 and not reading.redirects and (sent := _sent_as_header(steps[0], names)):
        return CredentialUse((sent,))
    if expanded:
        return CredentialUse(names, f"it uses the credential {expanded[0]}, which it could print")
    if not names:
        return CredentialUse()
    risks = (_risk(step, own, names, reading) for step, own in zip(steps, held, strict=True))
    local = any(own and Local() in found for own, found in zip(held, targets, strict=True))
    risk = next(filter(None, risks), None) or _path_risk(steps, reading, facts)
    if risk := risk or ("a local repository's hooks would run" if local else None):
        return CredentialUse(names, f"it needs {' and '.join(names)}, which could leak because {risk}")
    return CredentialUse(names)


def _may_use_credentials(step: Step) -> bool:
    if git := GitCall.of(step):
        return not git.stays_local
    return step.words not in (["--version"], ["--help"])


def _held(step: Step, targets: Sequence[Target], policy: Policy) -> list[str]:
    if not _may_use_credentials(step) or (step.name == "git" and all(isinstance(t, Local) for t in targets)):
        return []
    names = [name for name in credential_names(policy) if step.call.program in programs_for(name, policy)]
    if step.name == "git" and not any(isinstance(target, Repo) for target in targets):
        return [name for name in names if name != AWS and policy.credentials[name].programs]
    # These use a variable only where the command spells it out.
    return [n for n in names if step.name not in ("curl", "wget") or any(n in word for word in step.words)]


def _sent_as_header(step: Step, names: Sequence[str]) -> str | None:
    """The credential, if a lone curl only sends it as a header. Its output then goes straight to the redactor."""
    if step.call.program != "curl" or step.call.env or step.call.wrappers or len(names) != 1:
        return None
    sent, words = False, iter(step.call.args)
    for word in words:
        if word.text in ("-H", "--header"):
            header = next(words, Word(""))
            found = _AUTH_HEADER.fullmatch(header.text)
            if found and names[0] in found.groups()[1:]:
                sent = True
            elif found or not re.fullmatch(r"[Aa]ccept: [\w/.+*-]+", header.text):
                return None
        elif not word.literal or not re.fullmatch(r"-[sSf]+|--(silent|show-error|fail)|https?://.*", word.text):
            return None
    return names[0] if sent else None


def _risk(step: Step, own: Sequence[str], names: Sequence[str], reading: Classification) -> str | None:
    call = step.call
    if not reading.understood:
        return "its syntax is not fully understood"
    if wrapper := next((name for name in call.wrappers if name not in _PLAIN_WRAPPERS), None):
        return f"{wrapper} would have it too"
    if call.is_wrapper and call.program in _PLAIN_WRAPPERS:
        return None
    if own and runs_other_code(step.name):
        return f"{step.name} runs other code"
    if len(own) < len(names) and (own or not is_plain(call)):
        return f"{call.program} would have it too (on its own, each program needs no card)"
    if not own and reading.effect is not Effect.READ and not _opens_nothing(step):
        return f"{call.program} could open a file that the same command makes"
    for name, value in call.env:
        pager = name.endswith("PAGER") and value.text in ("", "cat")
        if not value.literal or not (pager or _HARMLESS_VARIABLE.fullmatch(name)):
            return f"it sets {name}"
    if loose := next((word for word in (*call.args, *reading.redirects) if not is_settled(word)), None):
        return f"`{loose.text}` is only decided when it runs"
    if reading.variables or step.lost:
        return "part of it is only decided when it runs"
    if word := exposing_word(call):
        return f"{call.program} is given `{word}`"
    return None


def _opens_nothing(step: Step) -> bool:
    return step.name in ("cd", "echo", "true", "git") or all(word.startswith("-") for word in step.words)


def _path_risk(steps: Sequence[Step], reading: Classification, facts: Facts) -> str | None:
    paths = _paths(steps, reading)
    if len(paths) > MAX_PATHS:
        return "it has too many words to check"
    for path in paths:
        if path not in facts.real_paths or _GUARDED.match(facts.real_paths[path]):
            return f"`{path.removeprefix('./')}` may lead to where it is kept"
    return None


def _paths(steps: Sequence[Step], reading: Classification) -> tuple[str, ...]:
    words = {word.text for word in reading.redirects}
    words |= {word for step in steps if _takes_paths(step) for word in step.words}
    directories = directories_of(steps)
    pieces = sorted({piece for word in words for piece in _pieces(word) if 0 < len(piece) < 4096})[: MAX_PATHS + 1]
    return tuple(dict.fromkeys(posixpath.join(directory, piece) for directory in directories for piece in pieces))


def _takes_paths(step: Step) -> bool:
    """A parameter or a log group is often named like `/dev/db/host`. There, aws takes a file only as `file://`."""
    names_like_paths = step.name == "aws" and step.call.subcommand[:1] in (("ssm",), ("logs",))
    return step.name not in ("echo", "printf", "tr") and not names_like_paths


def _pieces(word: str) -> Iterator[str]:
    """Each part of a word that a program could take for a path: `-fFILE`, `--file=FILE`, `key=@FILE`, `A,B`."""
    yield word
    if len(word) < 8192:
        yield from (word[found.end() :] for found in list(re.finditer("[=@<]", word))[:4])
        yield from re.split("[=@,]", word)
        if cluster := re.match(r"-[A-Za-z0-9]{1,24}", word):
            yield from (word[start:] for start in range(2, cluster.end() + 1))
