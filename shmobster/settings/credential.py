"""A secret that a channel's commands may be given."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, SecretStr, model_validator

from shmobster.settings.fields import HomePath, Many, Model
from shmobster.settings.hosts import valid_host


class Credential(Model):
    value: SecretStr | None = None
    file: HomePath | None = Field(
        default=None, description="A file, such as a kubeconfig. The variable holds its path."
    )
    programs: Many[str] = Field(default=(), description="The programs that get it without a card.")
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
        if self.known_hosts and not (self.file and self.hosts):
            raise ValueError("`known_hosts` goes with an ssh key's `file` and its `hosts`")
        return self

    def secrets(self) -> list[str]:
        """Its value, unless it is a file."""
        return [self.value.get_secret_value()] if self.value else []
