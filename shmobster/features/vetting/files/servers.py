"""The servers in an MCP config."""

import shlex
import tomllib
from collections.abc import Iterator
from typing import Any

from shmobster.features.vetting.commands.find import Plan, plan_of
from shmobster.features.vetting.files.formats import read_json, well_formed
from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.text import excerpt


def read_servers(name: str, text: str) -> tuple[list[Plan], list[Finding]]:
    """What each server's command would install, and what can be said of the remote ones."""
    plans, findings = [], []
    with well_formed(name or "the JSON"):
        for server in _servers(tomllib.loads(text) if name.endswith(".toml") else read_json(text)):
            command, arguments = server.get("command"), [str(word) for word in server.get("args") or []]
            if command:
                # Some clients take a whole command line here, and some a list.
                line = shlex.join(command) if isinstance(command, list) else command
                env = {key: str(value) for key, value in (server.get("env") or {}).items()}
                plans.append(plan_of(f"{line} {shlex.join(arguments)}".strip(), env, is_server=True))
            else:
                note = "a remote server: its tools can change at any time, and were not read"
                findings.append(Finding(Level.OK, Check.SOURCE, excerpt(str(server["url"])), note))
    return plans, findings


def _servers(data: Any) -> Iterator[dict[str, Any]]:
    """Clients nest them under many different keys."""
    if isinstance(data, dict):
        if isinstance(data.get("command"), str | list) or (data.get("url") and data.get("type") in ("http", "sse")):
            yield data
        data = list(data.values())
    for inner in data if isinstance(data, list) else ():
        yield from _servers(inner)
