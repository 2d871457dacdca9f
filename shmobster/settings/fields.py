"""Building blocks of the settings models."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator

T = TypeVar("T")


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _anchor(path: Path, info: ValidationInfo) -> Path:
    home: Path = info.context["home"] if info.context else Path.cwd()
    try:
        return home / path.expanduser()
    except RuntimeError as error:
        raise ValueError(f"there is no account for {path.parts[0]}") from error


Many = Annotated[tuple[T, ...], BeforeValidator(_one_or_many)]
HomePath = Annotated[Path, AfterValidator(_anchor)]  # `~` is expanded; a relative path starts at the home
