"""Names what a command acts on: the cluster and namespace, the account, the database. The rules' `aims` say how."""

import configparser
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import yaml

from shmobster.settings.policy import Policy
from shmobster.shell.classification import Effect, Word
from shmobster.shell.steps import Step
from shmobster.text import excerpt

_CALLS_TOLD = 6


@dataclass(frozen=True)
class ClientSettings:
    """The text of the files that decide where a client goes when the command does not say."""

    kubeconfig: str = field(default="", repr=False)
    aws_config: str = field(default="", repr=False)


def describe_aims(steps: Sequence[Step], policy: Policy, settings: ClientSettings) -> list[str]:
    """A sentence for each call that acts on a remote system. Beside a change, reads are left out."""
    aimed = [step for step in steps if step.call.traits.aims]
    changes = [step for step in aimed if step.call.effect is not Effect.READ]
    told = (
        f"`{step.call.label}` acts on {', '.join(found)}."
        for step in changes or aimed
        if (found := [f"{noun} {value}" for noun, value in _aims(step, policy, settings).items()])
    )
    sentences = list(dict.fromkeys(told))
    more = [f"So do {len(sentences) - _CALLS_TOLD} more calls."] if len(sentences) > _CALLS_TOLD else []
    return [*sentences[:_CALLS_TOLD], *more]


def _aims(step: Step, policy: Policy, settings: ClientSettings) -> dict[str, str]:
    aims = dict(step.call.traits.aims)
    given = {noun: word for noun, sources in aims.items() if (word := next(_given(step, policy, sources), None))}
    named = {noun: word.text for noun, word in given.items()}
    if "cluster" in aims and not step.call.arguments.has("--kubeconfig") and "KUBECONFIG" not in dict(step.call.env):
        context = _kube_context(settings.kubeconfig, named.get("cluster", ""))
        named = (
            {"namespace": context.get("namespace", "")} | named | {k: context[k] for k in {"cluster"} & set(context)}
        )
    if "profile" in aims and policy.aws_profile:
        named = _aws_profile(settings.aws_config, policy.aws_profile) | named
    if "database" in aims:
        named |= _connection(named.pop("database", ""))
    shown = {noun: f"`{excerpt(named[noun].replace('`', ''), 80)}`" for noun in (*aims, *named) if named.get(noun)}
    shown |= {noun: f"{shown[noun]} (decided when it runs)" for noun in shown if not given.get(noun, Word("")).literal}
    if "namespace" in aims and step.call.arguments.has("-A", "--all-namespaces"):
        shown = {"every": "namespace"} | {noun: value for noun, value in shown.items() if noun != "namespace"}
    return shown


def _given(step: Step, policy: Policy, sources: Sequence[str]) -> Iterator[Word]:
    """The values of these flags, operands and variables, in that order of rank."""
    arguments = step.call.arguments
    for source in sources:
        if source.startswith("-"):
            words = arguments.values(*(flag for flag in sources if flag.startswith("-")))[-1:]
        elif source == "first":
            words = arguments.operands[:1]
        else:
            words = [step.env.get(source) or Word(f"${source}", literal=False)] if _is_set(source, step, policy) else []
        yield from (_resolved(word, step.env, policy) for word in words)


def _is_set(name: str, step: Step, policy: Policy) -> bool:
    return name in step.env or name in policy.credentials


def _resolved(word: Word, env: Mapping[str, Word], policy: Policy) -> Word:
    """With the value of a channel's variable. Of a credential, only where it leads is ever told."""
    variable = None if word.literal else re.fullmatch(r"\$\{?(\w+)\}?", word.text)
    if not variable:
        return word
    if (credential := policy.credentials.get(variable[1])) and credential.value:
        value = credential.value.get_secret_value()
        return Word(value) if re.match(r"(postgres(ql)?|mysql|rediss?|mongodb(\+srv)?)://", value) else word
    return env.get(variable[1], word)


def _connection(text: str) -> dict[str, str]:
    """The database and host in a name, a URL or libpq's `key=value` form, and never the login."""
    if "://" in text:
        with suppress(ValueError):
            url = urlsplit(text)
            if "@" not in url.path + url.query + url.fragment:  # or part of a password stands there
                return {"database": unquote(url.path.lstrip("/")), "host": url.hostname or ""}
        return {}
    if "=" in text:
        settings = dict(re.findall(r"(?:^| )(dbname|host)=([\w.-]+)", text))
        return {"database": settings.get("dbname", "")} | {key: settings[key] for key in {"host"} & set(settings)}
    return {"database": text}


def _kube_context(kubeconfig: str, name: str) -> dict[str, str]:
    with suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
        config = yaml.safe_load(kubeconfig)
        for entry in config["contexts"]:
            if entry["name"] == (name or config.get("current-context")):
                context = entry["context"]
                return {"cluster": str(context["cluster"]), "namespace": str(context.get("namespace") or "default")}
    return {}


def _aws_profile(aws_config: str, profile: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(aws_config)
    section = next((parser[name] for name in (f"profile {profile}", profile) if name in parser), None)
    settings = dict(section or {})
    role = re.search(r"::(\d+):", settings.get("role_arn", ""))
    account = role[1] if role else settings.get("sso_account_id") or settings.get("aws_account_id", "")
    return {"account": account, "profile": profile, "region": settings.get("region", "")}
