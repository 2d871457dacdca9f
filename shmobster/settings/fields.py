"""Building blocks of the settings models."""

import difflib
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError

T = TypeVar("T")


class Folded(str):
    """A value that was typed on several lines, which YAML has joined with spaces."""

    lines: tuple[str, ...] = ()  # as typed


class Unquoted(str):
    """A value that was typed with no quotes, so that it may be meant as a number or as true or false."""


class BeforeHash(Unquoted):
    """One that is followed by `#word`, which YAML has dropped as a comment."""


class Model(BaseModel):
    """A mapping in a settings file."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Name the key that was meant, and read a key with no value as its default."""
        if not isinstance(data, dict):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        known = list(fields)
        for key in data:
            if key not in known:
                meant = difflib.get_close_matches(str(key).lower(), known, n=1, cutoff=0.5)
                fix = f"Did you mean `{meant[0]}`?" if meant else f"The keys here are {', '.join(known)}."
                raise fault(str(key), f"unknown key. {fix}")
            if data[key] is None and fields[key].is_required():
                raise fault(key, 'this key needs a value. YAML reads a bare ~ as none, so write "~" if that is meant')
        return {key: value for key, value in data.items() if value is not None}


def fault(key: str, problem: str) -> PydanticCustomError:
    """For a validator of a whole mapping: an error that points at one key's line."""
    return PydanticCustomError("at_key", "{problem}", {"key": key, "problem": problem})


def shaped(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"expected {expected}")
        return value

    return AfterValidator(check)


def _one_or_many(value: Any) -> Any:
    if isinstance(value, str) and "\n" in value:  # a block, with an item on each line
        lines = (line.strip().removeprefix("- ").strip() for line in value.splitlines())
        return [line for line in lines if line and not line.startswith("#")]
    if isinstance(value, Folded):
        raise ValueError("YAML reads these lines as one value. Start each item with `- `")
    if isinstance(value, str) and "," in value:
        raise ValueError('write a list in brackets, as [a, b], or as ["a, b"] if the comma belongs to one value')
    return value if isinstance(value, list | tuple) else [value]


def _not_cut_short(value: Any) -> Any:
    if isinstance(value, BeforeHash):
        raise ValueError("`#` starts a comment, so the rest of this line is dropped. Put the text in quotes")
    return value


def _as_script(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    for before, line in pairwise(value.lines if isinstance(value, Folded) else ()):
        if not re.search(r"[&|;]$", before) and not re.match(r"[-&|;]", line):
            raise ValueError("YAML joins these lines into one command. Start each command with `- `")
    return value


def _has_a_host(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).hostname and parts.port != 0:
            return url
    raise ValueError("expected a host in this URL, and after any colon a port up to 65535")


def slack_spelling(channel: str) -> str:
    """A channel's id as Slack spells it. People copy the lower-case one from a policy file's name."""
    return channel.upper() if re.fullmatch(r"[cgd](?=(?:[a-z]*\d){2})[a-z\d]{8,11}", channel, re.I) else channel


def is_a_name(channel: str) -> bool:
    """Whether a setting gives a channel by something other than a door's id, so that no message will match it."""
    return not re.fullmatch(f"[CGD]{_AFTER_FIRST_LETTER}|{SWITCH_ROOM}", channel)


def _anchor(path: Path, info: ValidationInfo) -> Path:
    home: Path = info.context["home"] if info.context else Path.cwd()
    try:
        return home / path.expanduser()
    except RuntimeError as error:
        raise ValueError(f"there is no account for {path.parts[0]}") from error


def _not_blank(value: Any) -> Any:
    if value == "":
        raise ValueError("the path is empty")
    return value


Many = Annotated[tuple[T, ...], BeforeValidator(_one_or_many)]
# `~` is expanded, and a relative path starts at the home.
HomePath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(_anchor)]
Url = Annotated[str, shaped(r"https?://\S+", "a URL that starts with https:// or http://"), AfterValidator(_has_a_host)]
NotCutShort = BeforeValidator(_not_cut_short)  # for prose, in which #ops is a channel
Script = Annotated[str, BeforeValidator(_as_script)]  # one command, or a list of them
MEMBERS, EVERYONE = "members", "everyone"  # in `askers`
_AFTER_FIRST_LETTER = r"(?=.*\d|.{7})[A-Z0-9_]+"
SWITCH_ROOM = r"switch:[A-Za-z0-9_-]{1,100}"
SWITCH_SENDER = r"switch:[!-+\--~]+"  # no space, comma or hidden character
_OR_SWITCH = "or `switch:` and a Switch sender's id; several go in [a, b]"
SwitchSpelling = AfterValidator(lambda person: person.replace("switch:@", "switch:", 1))  # Switch itself shows an @
UserId = Annotated[
    str,
    shaped(
        f"[UW]{_AFTER_FIRST_LETTER}|{SWITCH_SENDER}",
        f"one Slack member id, such as U012ABCDEF (profile, Copy member ID), {_OR_SWITCH}",
    ),
    SwitchSpelling,
]
Approver = Annotated[
    str,
    shaped(
        f"[UWS]{_AFTER_FIRST_LETTER}|{SWITCH_SENDER}",
        f"one Slack member id or user group id, such as U012ABCDEF or S012ABCDEF, {_OR_SWITCH}",
    ),
    SwitchSpelling,
]
Asker = Annotated[
    str,
    shaped(
        f"{MEMBERS}|{EVERYONE}|[UWSBA]{_AFTER_FIRST_LETTER}|{SWITCH_SENDER}",
        f"`{MEMBERS}`, `{EVERYONE}`, or the id of one Slack member, user group or app, such as U012ABCDEF, "
        f"{_OR_SWITCH}",
    ),
    SwitchSpelling,
]
ChannelId = Annotated[
    str,
    shaped(
        f"[A-Za-z0-9_-]+|{SWITCH_ROOM}",
        "a Slack channel id, such as C012ABCDEF (channel details, About), or `switch:` and a Switch room's id",
    ),
    AfterValidator(slack_spelling),
]
WithoutDotGit = AfterValidator(lambda repo: repo.removesuffix(".git"))
Variable = Annotated[str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name: letters, digits and _")]
