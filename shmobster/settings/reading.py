"""Turns a YAML file into a settings model, or into an error with the file, the line and the fix."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from shmobster.errors import SettingsError
from shmobster.settings.fields import Model

M = TypeVar("M", bound=Model)


def read_model(model: type[M], path: Path, home: Path) -> M:
    try:
        return parse_model(model, path.read_bytes(), path, home)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error


def parse_model(model: type[M], content: bytes, path: Path, home: Path) -> M:
    try:
        return model.model_validate(_expand(yaml.safe_load(content) or {}), context={"home": home})
    except (yaml.YAMLError, ValidationError, KeyError) as error:
        raise SettingsError(f"{path}: {error}") from error


def _expand(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], value)
    if isinstance(value, dict):
        return {key: _expand(item) for key, item in value.items()}
    return [_expand(item) for item in value] if isinstance(value, list) else value
