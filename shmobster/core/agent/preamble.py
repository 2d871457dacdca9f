"""The system prompt and the list of tools. A thread keeps those that it began with, and is told of later changes.

The system prompt holds the operator's words, and facts that code makes from the policy. Nobody else's words go there.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from shmobster.call import Call
from shmobster.core.agent.transcript import version_of
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.gate.describe import describe_policy
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.waterfall.history import ToolSpec

_REPLACES = "The operator has changed this part of your system prompt. It now reads:"
_SHARED = 64  # preambles kept in memory, since all the turns of a channel mostly have the same one


@dataclass(frozen=True)
class Preamble:
    """All that a request holds before its history."""

    sections: dict[str, str]  # of the system prompt, by topic
    tools: tuple[ToolSpec, ...]

    @classmethod
    def of(cls, call: Call, spine: str, tools: Sequence[ToolSpec]) -> "Preamble":
        """What a thread that began now would get."""
        facts = tuple(describe_policy(call.config, call.policy))
        return _composed(spine, facts, call.policy.instructions.strip(), tuple(tools))

    @classmethod
    def stored(cls, store: Store, digest: str) -> "Preamble":
        """The one that `save` gave this digest for."""
        row = store.query("SELECT preamble FROM preambles WHERE digest = ?", digest).fetchone()
        return _loaded(row["preamble"])

    def save(self, store: Store) -> str:
        """Store it, once for all the threads that share it. Returns its digest."""
        digest = self._digest
        if not store.query("SELECT 1 FROM preambles WHERE digest = ?", digest).fetchone():
            # As text, since the redactor would take a schema's property named `token` for a secret.
            store.query("INSERT INTO preambles VALUES (?, ?)", digest, store.redactor.redact(json.dumps(dump(self))))
        return digest

    @cached_property
    def _digest(self) -> str:
        return version_of(repr(self))

    @cached_property
    def system(self) -> str:
        """The system prompt."""
        return "\n\n".join(filter(None, self.sections.values()))

    @cached_property
    def references(self) -> tuple[Reference, ...]:
        """Each part as it is told to a thread that began with something else."""
        sections = [
            Reference(topic, text and labelled("facts", f"{_REPLACES}\n{text}"))
            for topic, text in self.sections.items()
        ]
        tools = [
            Reference(f"the tool {tool.name}", labelled("added_tool", json.loads(tool.as_json))) for tool in self.tools
        ]
        return (*sections, *tools)


@lru_cache(_SHARED)
def _composed(spine: str, facts: tuple[str, ...], instructions: str, tools: tuple[ToolSpec, ...]) -> Preamble:
    sections = {
        "who you are": spine,
        "this channel's policy": "\n".join(["# Facts about this channel", *(f"- {fact}" for fact in facts)]),
        "this channel's instructions": instructions and f"# The operator's instructions here\n{instructions}",
    }
    return Preamble(sections, tools)


@lru_cache(_SHARED)
def _loaded(stored: str) -> Preamble:
    return load(Preamble, json.loads(stored))
