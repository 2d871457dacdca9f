"""Rewrites the JSON Schemas in config/ from the settings models: .venv/bin/python scripts/schemas.py"""

import json
from pathlib import Path
from typing import Any

from shmobster.settings.config import Config
from shmobster.settings.policy import Policy

FOLDER = Path(__file__).resolve().parent.parent / "config"
MODELS = {"shmobster.schema.json": Config, "channel.schema.json": Policy}


def as_written(node: Any) -> Any:
    """Admit the short forms too: one value for a list, a bare value for a credential, a number as text."""
    if isinstance(node, list):
        return [as_written(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: as_written(value) for key, value in node.items()}
    if node.get("type") == "array":
        notes = {key: node.pop(key) for key in ("default", "description", "title") if key in node}
        return {"anyOf": [node, node["items"]], **notes}
    if node.get("additionalProperties") == {"type": "string"}:
        node["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    if node.get("$ref", "").endswith("/Credential"):
        return {"anyOf": [node, {"type": "string"}]}
    return node


def schemas() -> dict[str, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        name: json.dumps(dialect | as_written(model.model_json_schema()), indent=2) + "\n"
        for name, model in MODELS.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text)
