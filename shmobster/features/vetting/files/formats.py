"""Reads the structured formats that manifests and server configs come in."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shmobster.features.vetting.findings import CheckError
from shmobster.text import excerpt

JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')  # one that never closes ends with its line
_COMMENT = re.compile(rf"({JSON_STRING.pattern})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_FINAL_COMMA = re.compile(rf"({JSON_STRING.pattern})|,(?=\s*[\]}}])")


def read_json(text: str) -> Any:
    """JSON, or the kind with comments and final commas that editors and bun write."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return json.loads(_FINAL_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))


@contextmanager
def well_formed(what: str) -> Iterator[None]:
    """Someone else's data may have any shape. The wrong one is a check that could not be made."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise CheckError(f"{what} could not be understood ({excerpt(str(error), 80)})") from error
