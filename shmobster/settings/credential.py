"""A secret that a channel's commands may be given."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, SecretStr, model_validator

from shmobster.settings.fields import HomePath, Many, Model, shaped
from shmobster.settings.hosts import valid_host

# Another program's way to name a variable.
_VARIABLE = re.compile(r"\$(\w+)|\$?\{\{ *(\w+) *\}\}|\$\{ +(\w+) *\}|\$\{(\w+)|%(\w+)%")
Program = Annotated[str, shaped(r"[^\s,;]+", "one program's name; several go in [a, b]")]


class Credential(Model):
    value: SecretStr | None = None
    file: HomePath | None = Field(
        default=None, description="A file, such as a kubeconfig. The variable holds its path."
    )
    programs: Many[Program] = Field(default=(), description="The programs that get it without a card.")
    hosts: Many[Annotated[str, AfterValidator(valid_host)]] = Field(
        default=(), description="Where it may be used. Commands then hold a placeholder, or for an ssh key an agent."
    )
    known_hosts: HomePath | None = Field(
        default=None, description="For an ssh key, the keys of its hosts. Default: ~/.ssh/known_hosts."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_value(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"value": data}

    @model_validator(mode="after")
    def _has_one_source(self) -> "Credential":
        if (self.value is None) == (self.file is None):
            raise ValueError("give either `value` or `file`")
        for value in self.secrets():
            if (found := _VARIABLE.fullmatch(value)) and found[found.lastindex or 0] in os.environ:
                raise ValueError("a variable is written ${NAME}, with one pair of braces")
            if value.startswith("~/"):
                raise ValueError("this looks like a path. Give a file as {file: PATH}")
        if self.known_hosts and not (self.file and self.hosts):
            raise ValueError("`known_hosts` goes with an ssh key's `file` and its `hosts`")
        return self

    def secrets(self) -> list[str]:
        """Its value, unless it is a file."""
        return [self.value.get_secret_value()] if self.value else []


def secret_in(env: Mapping[str, str], redact: Callable[[str], str], known: Collection[str]) -> str | None:
    """What is wrong with plain variables, if one of them is a secret. Nothing would hide its value."""
    for name, value in env.items():
        if redact(line := f"{name}={value}") != line or (value and value in known):
            return f"{name} looks like a secret. Move it to `credentials`"
    return None
