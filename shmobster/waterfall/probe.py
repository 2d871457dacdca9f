"""Checks vendors by asking each for a real tool call."""

import asyncio
import time
from collections.abc import Sequence

import anyio

from shmobster.redaction import Redactor
from shmobster.settings.vendor import Vendor
from shmobster.waterfall.faults import Fault
from shmobster.waterfall.history import Prompt, Question, ToolSpec
from shmobster.waterfall.library import load_library
from shmobster.waterfall.line import Line

_TOOL = ToolSpec(
    "run_shell",
    "Run a shell command.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)
_QUESTION = Question("You test tools.", (Prompt("Call run_shell with the command `true`."),), "", "", (_TOOL,))


async def probe_all(vendors: Sequence[Vendor], redactor: Redactor) -> dict[str, str | None]:
    """For each vendor's name, None if it works, else the problem and its fix. Nothing is run."""
    if not vendors:
        return {}
    library = await anyio.to_thread.run_sync(load_library)
    try:
        problems = await asyncio.gather(*(_probe(vendor, redactor) for vendor in vendors))
    finally:
        await library.close_connections()
    return {vendor.name: problem for vendor, problem in zip(vendors, problems, strict=True)}


async def _probe(vendor: Vendor, redactor: Redactor) -> str | None:
    redactor.learn([vendor.key])
    try:
        reply = await Line(vendor, redactor, time.time).ask(_QUESTION, lambda usage: None)
    except Fault as fault:
        said = f" ({fault.excerpt(redactor)})" if fault.detail else ""
        return f"{fault.trouble.words.capitalize()}{said}. {fault.trouble.fix}"
    if not any(call.name == _TOOL.name for call in reply.calls):
        return "It answered without the tool call that it was asked for. Choose a model that supports tool calls."
    return None
