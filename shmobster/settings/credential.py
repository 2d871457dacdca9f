"""A secret that a channel's commands may be given."""

from typing import Any

from pydantic import Field, SecretStr, model_validator

from shmobster.settings.fields import HomePath, Many, Model


class Credential(Model):
    value: SecretStr | None = None
    file: HomePath | None = Field(
        default=None, description="A file, such as a kubeconfig. The variable holds its path."
    )
    programs: Many[str] = Field(default=(), description="The programs that get it without a card.")

    @model_validator(mode="before")
    @classmethod
    def _bare_value(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"value": data}

    @model_validator(mode="after")
    def _has_one_source(self) -> "Credential":
        if (self.value is None) == (self.file is None):
            raise ValueError("give either `value` or `file`")
        return self

    def secrets(self) -> list[str]:
        return [self.value.get_secret_value()] if self.value else []
