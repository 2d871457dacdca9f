"""Turns a server's account of a tool, which is a stranger's text, into one that is fit for the model."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from shmobster.core.reference import VettedText
from shmobster.errors import ActionError
from shmobster.redaction.hidden import strip_hidden
from shmobster.text import clipped, excerpt

Json = dict[str, Any]
Vetter = Callable[[str, str], VettedText]

MAX_DESCRIPTION, MAX_SCHEMA = 4000, 40_000  # characters
_MAX_DEPTH, _MAX_NODES = 12, 2000  # of a schema, once its references are written out
_LEFT_OUT = "[Vetting left this description out.]"
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_COPIED = ("type", "enum", "const", "default", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


@dataclass(frozen=True)
class Definition:
    """One tool, after vetting."""

    digest: str  # of all that the server said about it
    description: str = ""
    parameters: Json = field(default_factory=dict)
    findings: tuple[str, ...] = ()
    fault: str = ""  # why it cannot be offered

    def check(self, arguments: Json) -> None:
        """Raises ActionError if the arguments do not fit. It blocks."""
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match

        if error := best_match(Draft202012Validator(self.parameters).iter_errors(arguments)):
            where = ".".join(map(str, error.absolute_path)) or "arguments"
            schema = clipped(json.dumps(self.parameters, ensure_ascii=False), 4000)
            raise ActionError(f"Bad arguments. {where}: {excerpt(error.message, 300)}. The tool takes: {schema}")


def digest_of(said: Json) -> str:
    """Changes whenever anything in a tool's definition does."""
    return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()


def define(said: Json, vetters: Sequence[Vetter], redact: Callable[[str], str]) -> Definition:
    """Vet a tool's definition. A description with a finding is left out; a finding elsewhere withholds the tool."""
    from jsonschema import Draft202012Validator, SchemaError

    findings: list[str] = []

    def is_clean(data: Json) -> bool:
        # As JSON, each string is judged by the rules for a tool's description.
        found = [one for vet in vetters for one in vet(f"{said['name']}.json", json.dumps(data)).findings]
        findings.extend(redact(one) for one in found)
        return not found

    def vetted(description: str) -> str:
        text = clipped(redact(description), MAX_DESCRIPTION)
        return strip_hidden(text) if is_clean({"description": text}) else _LEFT_OUT

    digest, schema = digest_of(said), said["inputSchema"]
    description = vetted(said.get("description") or said.get("title") or "")
    try:
        parameters = _Simplifier(schema, vetted).parameters()
        Draft202012Validator.check_schema(parameters)
    except (SchemaError, TypeError, AttributeError):
        return Definition(digest, fault="its schema is not valid JSON Schema")
    if len(json.dumps(parameters)) > MAX_SCHEMA:
        return Definition(digest, fault=f"its schema has more than {MAX_SCHEMA:,} characters")
    if not is_clean(parameters):
        return Definition(digest, fault=f"vetting objects to its schema: {findings[-1]}")
    return Definition(digest, description, parameters, tuple(dict.fromkeys(findings)))


class _Simplifier:
    """Keeps the part of JSON Schema that every vendor takes, since one refused tool would fail each request.

    The result admits at least what the original does. It has no references and no patterns, so it is safe to check by.
    """

    def __init__(self, root: Json, vetted: Callable[[str], str]) -> None:
        self._root, self._vetted, self._nodes = root, vetted, 0

    def parameters(self) -> Json:
        """The whole schema. Vendors take no alternatives at the top, so their properties become optional ones."""
        top = self._simple(self._root, ())
        properties: Json = {}
        for choice in top.get("anyOf", ()):
            for name, schema in choice.get("properties", {}).items():
                properties[name] = (
                    schema if properties.get(name, schema) == schema else {"anyOf": [properties[name], schema]}
                )
        properties |= top.get("properties", {})
        return {"type": "object", "properties": properties, "required": top.get("required", [])}

    def _simple(self, schema: Any, above: tuple[int, ...]) -> Json:
        self._nodes += 1
        if not isinstance(schema, dict) or id(schema) in above or len(above) > _MAX_DEPTH or self._nodes > _MAX_NODES:
            return {}
        above = (*above, id(schema))
        simple = {key: schema[key] for key in _COPIED if key in schema}
        if isinstance(description := schema.get("description"), str):
            simple["description"] = self._vetted(description)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            simple["anyOf"] = [self._simple(one, above) for one in choices]
        if "array" in simple.get("type", ()):
            simple["items"] = self._simple(None if "prefixItems" in schema else schema.get("items"), above)
        if isinstance(schema.get("additionalProperties"), dict) and "patternProperties" not in schema:
            simple["additionalProperties"] = self._simple(schema["additionalProperties"], above)
        if properties := schema.get("properties"):
            # Vendors refuse other names, but only at the top.
            names = [name for name in properties if len(above) > 1 or _PROPERTY.fullmatch(name)]
            simple["properties"] = {name: self._simple(properties[name], above) for name in names}
            required = schema.get("required")
            simple["required"] = [name for name in names if isinstance(required, list) and name in required]
        referred = [self._target(schema["$ref"])] if "$ref" in schema else []
        for part in (*referred, *schema.get("allOf", ())):
            simple = _merged(self._simple(part, above), simple)
        return simple

    def _target(self, reference: str) -> Any:
        """What a reference within the schema names. No other kind is followed."""
        found: Any = self._root if reference.startswith("#") else None
        for step in reference.split("/")[1:]:
            found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
        return found


def _merged(first: Json, second: Json) -> Json:
    both = first | second
    if "properties" in first and "properties" in second:
        both["properties"] = first["properties"] | second["properties"]
        both["required"] = list(dict.fromkeys([*first["required"], *second["required"]]))
    return both
