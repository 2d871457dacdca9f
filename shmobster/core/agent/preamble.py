"""The system prompt and the list of tools. A thread keeps those that it began with, and is told of later changes.

The system prompt holds the operator's words, and facts that code makes from the policy. Nobody else's words go there.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from shmobster.call import Call
from shmobster.core.agent.transcript import version_of
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.gate.describe import describe_policy
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.waterfall.history import ToolSpec

_REPLACES = "The operator has changed this part of your system prompt. It now reads:"


@dataclass(frozen=True)
class Preamble:
    """All that a request holds before its history."""

    sections: dict[str, str]  # of the system prompt, by topic
    tools: tuple[ToolSpec, ...]

    @classmethod
    def of(cls, call: Call, spine: str, tools: Sequence[ToolSpec]) -> "Preamble":
        """What a thread that began now would get."""
        facts = "\n".join(f"- {fact}" for fact in describe_policy(call.config, call.policy))
        instructions = call.policy.instructions.strip()
        sections = {
            "who you are": spine,
            "this channel's policy": f"# Facts about this channel\n{facts}",
            "this channel's instructions": instructions and f"# The operator's instructions here\n{instructions}",
        }
        return cls(sections, tuple(tools))

    @classmethod
    def stored(cls, store: Store, digest: str) -> "Preamble":
        """The one that `save` gave this digest for."""
        row = store.query("SELECT preamble FROM preambles WHERE digest = ?", digest).fetchone()
        return load(cls, json.loads(row["preamble"]))

    def save(self, store: Store) -> str:
        """Store it, once for all the threads that share it. Returns its digest."""
        digest = version_of(repr(self))
        if not store.query("SELECT 1 FROM preambles WHERE digest = ?", digest).fetchone():
            # As text, since the redactor would take a schema's property named `token` for a secret.
            store.query("INSERT INTO preambles VALUES (?, ?)", digest, store.redactor.redact(json.dumps(dump(self))))
        return digest

    @property
    def system(self) -> str:
        """The system prompt."""
        return "\n\n".join(filter(None, self.sections.values()))

    def as_references(self) -> list[Reference]:
        """Each part as it is told to a thread that began with something else."""
        sections = [
            Reference(topic, text and labelled("facts", f"{_REPLACES}\n{text}"))
            for topic, text in self.sections.items()
        ]
        tools = [Reference(f"the tool {tool.name}", _as_added(tool.as_json)) for tool in self.tools]
        return [*sections, *tools]


@lru_cache(1024)
def _as_added(tool: str) -> str:
    return labelled("added_tool", json.loads(tool))
